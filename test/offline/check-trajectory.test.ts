import { describe, expect, it } from 'vitest';
import { ToolRouteViolation } from '../../src/index.js';
import { checkTrajectory } from '../../src/testing.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { FORMATS } from './formats.js';

const listViolations = (tools, trajectory) =>
  checkTrajectory(buildRouter(tools).router, trajectory).violations.map((it) => `${it.index}:${it.next}:${it.reason}`);

const createOrderCall = (tool, orderId, more = {}) => ({ tool, input: { orderId }, ...more });

/** A run may start at the review too. */
const FROM_REVIEW = { ...PIPELINE, review: { ...PIPELINE.review, entry: true } };

describe('tool names', () => {
  it('gives whole violations, and calls no tool and no sink', () => {
    const { router, ran, violations: reported, warnings } = buildRouter(PIPELINE);
    const { ok, calls, violations } = checkTrajectory(router, ['other', 'search', 'commit']);
    expect({ ok, calls }).toEqual({ ok: false, calls: 3 });
    expect(ToolRouteViolation.isInstance(violations[0])).toBe(true);
    expect(JSON.parse(JSON.stringify(violations))).toMatchObject([
      { index: 2, prev: 'search', next: 'commit', legalNext: ['review'], reason: 'order', blocked: false },
    ]);
    expect([ran, reported, warnings]).toEqual([[], [], []]);
  });

  it('passes a legal route, and an empty one', () => {
    const { router } = buildRouter(PIPELINE);
    expect(checkTrajectory(router, ['search', 'review', 'commit'])).toEqual({ ok: true, calls: 3, violations: [] });
    expect(checkTrajectory(router, [])).toEqual({ ok: true, calls: 0, violations: [] });
  });

  it('requires no inputs or results', () => {
    expect(listViolations(REFUNDS, ['refund', 'lookup', 'refund', 'refund'])).toEqual(['0:refund:requires']);
    const search = { nextAllowed: ['review'], succeeded: (out) => out.ok, nextWhen: () => [] };
    expect(listViolations({ ...PIPELINE, search }, ['search', 'review', 'commit'])).toEqual([]);
  });

  it('puts a required tool that never succeeded after the last call', () => {
    const tools = { ...PIPELINE, commit: { nextAllowed: [], required: true } };
    expect(listViolations(tools, ['search', 'other'])).toEqual(['2:commit:incomplete']);
  });
});

describe.each(Object.keys(FORMATS))('%s', (format) => {
  const checkScript = (tools, script) => listViolations(tools, FORMATS[format](script));

  it('counts only successes, though ids repeat', () => {
    expect(checkScript(PIPELINE, ['user', 'search', { tool: 'review', fails: true }, 'commit'])).toEqual([
      '2:commit:order',
    ]);
  });

  it('evaluates the calls of a step together', () => {
    expect(checkScript(PIPELINE, ['search', 'review', ['commit', 'other', 'commit']])).toEqual(['4:commit:parallel']);
  });

  it('reopens the start for the user, and not for a result', () => {
    expect(checkScript(PIPELINE, ['search', 'user', 'search', 'search'])).toEqual(['2:search:order']);
  });

  it('binds calls by their input', () => {
    const script = [
      createOrderCall('lookup', 1),
      createOrderCall('refund', 2),
      createOrderCall('refund', 1),
      createOrderCall('refund', 1),
    ];
    expect(checkScript(REFUNDS, script)).toEqual(['1:refund:requires', '3:refund:notAfter']);
  });

  it('gives rules the value that the tool returned', () => {
    const tools = {
      draft: { succeeded: (out) => out.ok },
      send: { requires: [{ tool: 'draft', same: { id: 'output.id' } }] },
    };
    const script = [
      { tool: 'draft', output: { ok: true, id: 1 } },
      { tool: 'draft', output: { ok: false, id: 2 } },
      ...[1, 2].map((id) => ({ tool: 'send', input: { id } })),
    ];
    expect(checkScript(tools, script)).toEqual(['3:send:requires']);
  });

  it('gives rules the text of a tool that returns JSON as text', () => {
    const search = { nextAllowed: ['review'], succeeded: (out) => !out.startsWith('Error') };
    expect(
      checkScript({ ...PIPELINE, search }, [{ tool: 'search', output: '{"hits":1}' }, 'review', 'commit']),
    ).toEqual([]);
  });

  it('treats isError as a failure', () => {
    expect(checkScript(FROM_REVIEW, [{ tool: 'review', output: { isError: true } }, 'commit'])).toEqual([
      '1:commit:order',
    ]);
  });
});

describe('OpenAI messages', () => {
  it('skips a call whose arguments are not JSON', () => {
    const messages = FORMATS.openai(['review', ['commit', 'commit']]);
    messages[2].tool_calls[0].function.arguments = '{"cut';
    expect(listViolations(FROM_REVIEW, messages)).toEqual([]);
  });

  it('recognizes a blocked call by its text, with no error flag', () => {
    const blocked = { tool: 'commit', output: "ToolRouteViolation: 'commit' called after 'search'" };
    expect(listViolations(PIPELINE, FORMATS.openai(['search', blocked, 'review']))).toEqual(['1:commit:order']);
  });

  it('reads messages that were saved with every field', () => {
    const blank = { tool_calls: [], tool_call_id: null, function_call: null, name: null };
    const messages = FORMATS.openai(['search', 'user', 'search', 'commit']).map((it) => ({ ...blank, ...it }));
    expect(listViolations(PIPELINE, messages)).toEqual(['2:commit:order']);
  });

  it('reads function_call and custom tools', () => {
    const messages = [
      { role: 'assistant', function_call: { name: 'search', arguments: '' } },
      { role: 'function', name: 'search', content: 'ok' },
      { role: 'assistant', tool_calls: [{ id: 'a', type: 'custom', custom: { name: 'search', input: 'x' } }] },
    ];
    expect(listViolations(PIPELINE, messages)).toEqual(['1:search:order']);
  });
});

describe('Anthropic messages', () => {
  it('reopens the start for text that comes with the results', () => {
    const messages = FORMATS.anthropic(['search', 'search']);
    messages[1].content.push({ type: 'text', text: 'again' });
    expect(listViolations(PIPELINE, messages)).toEqual([]);
  });

  it('does not treat a result whose status is running as a success', () => {
    const messages = FORMATS.anthropic(['review', 'commit']);
    messages[1].content[0].status = 'running';
    expect(listViolations(FROM_REVIEW, messages)).toEqual(['1:commit:order']);
  });

  it('joins a response that is split over messages', () => {
    const [response, results] = FORMATS.anthropic([['search', 'search']]);
    const split = response.content.map((block) => ({ role: 'assistant', content: [block] }));
    expect(listViolations(PIPELINE, [...split, results])).toEqual(['1:search:parallel']);
  });

  it.each([
    [[], []],
    [{ type: 'web_search_tool_result_error' }, ['1:commit:order']],
  ])("reads the provider's own tools", (content, expected) => {
    const blocks = [
      { type: 'server_tool_use', id: 's', name: 'review', input: {} },
      { type: 'web_search_tool_result', tool_use_id: 's', content },
    ];
    expect(
      listViolations(FROM_REVIEW, [{ role: 'assistant', content: blocks }, ...FORMATS.anthropic(['commit'])]),
    ).toEqual(expected);
  });
});

it("pairs Gemini's results by name, though its calls have ids", () => {
  const contents = FORMATS.gemini(['search', 'review']);
  contents[0].parts[0].functionCall.id = 'a';
  expect(listViolations(PIPELINE, contents)).toEqual([]);
});

it("treats an error's text as a throw, unless the tool's own rule says that it failed", () => {
  const log = FORMATS.openai([{ tool: 'pay', output: 'Error: declined' }, 'pay']);
  const pay = { maxCalls: 1 };
  expect(listViolations({ pay }, log)).toEqual(['1:pay:maxCalls']);
  expect(listViolations({ pay: { ...pay, succeeded: (text) => text === 'ok' } }, log)).toEqual([]);
});

it('names the rules that it could not check', () => {
  const { router } = buildRouter({ ...REFUNDS, lookup: { succeeded: (order) => order.listViolations } });
  const { ok, unchecked = [] } = checkTrajectory(router, ['lookup', 'refund']);
  expect([ok, unchecked.map(({ id }) => id).sort()]).toEqual([
    true,
    ['lookup.succeeded', 'refund.notAfter.refund', 'refund.requires.lookup'],
  ]);
});

describe('the cases of a tool', () => {
  const cases = {
    test: { when: ({ command }) => command === 'test', succeeded: ({ code }) => code === 0 },
    commit: { when: ({ command }) => command === 'commit', requires: ['shell.test'] },
  };
  const { router } = buildRouter({ shell: { cases }, ship: { requires: ['shell.test'] } });
  const summarizeCheck = (trajectory) => {
    const { violations, unchecked = [] } = checkTrajectory(router, trajectory);
    return [violations.map(({ next }) => next), unchecked.map(({ id }) => id).sort()];
  };

  it('are not checked without inputs, once the tool has been called', () => {
    expect(summarizeCheck(['shell', 'ship'])).toEqual([
      [],
      ['shell.commit.requires.shell.test', 'shell.test.succeeded', 'ship.requires.shell.test'],
    ]);
    expect(summarizeCheck(['ship'])).toEqual([['ship'], []]);
  });

  it("are not checked without inputs in a limit's `since`, or where they share its id", () => {
    const budget = { id: 'budget', max: 1 };
    const { router } = buildRouter({
      shell: { cases: { test: { ...cases.test, limits: [budget] } } },
      edit: { limits: [{ id: 'edits', max: 1, since: ['shell.test'] }] },
      ship: { limits: [budget] },
    });
    const { violations, unchecked } = checkTrajectory(router, ['edit', 'shell', 'edit', 'ship']);
    expect([violations, unchecked?.map(({ id }) => id)]).toEqual([[], expect.arrayContaining(['budget', 'edits'])]);
  });

  it('are checked without results, but for their `succeeded`', () => {
    const script = ['commit', 'test'].map((command) => ({ tool: 'shell', input: { command } }));
    const log = FORMATS.openai(script).filter(({ role }) => role !== 'tool');
    expect(summarizeCheck(log)).toEqual([['shell'], ['shell.test.succeeded']]);
  });
});

it('is not ok where a result answers a call that is not there', () => {
  const pruned = FORMATS.openai(['commit']).slice(1);
  expect(checkTrajectory(buildRouter(PIPELINE).router, pruned)).toMatchObject({
    ok: false,
    missing: 1,
    violations: [],
  });
});

it("reads a call in a message's content that its tool_calls lack, though they name its tool", () => {
  const [{ content }] = FORMATS.anthropic([['search', 'search']]);
  expect(listViolations(PIPELINE, [{ ...FORMATS.openai(['search'])[0], content }])).toEqual(['1:search:parallel']);
});

it('treats JSON that the model wrote as text', () => {
  const content = JSON.stringify(FORMATS.openai(['commit'])[0]);
  expect(listViolations(PIPELINE, [{ role: 'assistant', content }])).toEqual([]);
});

describe('steering and background tools', () => {
  const steeringMessage = { role: 'user', content: 'again' };
  const tools = { ...REFUNDS, wait: {} };

  it('reopens the start for a steering message', () => {
    const [first, second] = FORMATS.steps(['search', 'search']);
    expect(listViolations(PIPELINE, [first, { ...second, experimental_steeringMessages: [steeringMessage] }])).toEqual(
      [],
    );

    const [{ parts }] = FORMATS.ui(['search']);
    const checkWithPart = (part) =>
      listViolations(PIPELINE, [{ role: 'assistant', parts: [...parts, part, ...parts] }]);
    expect(checkWithPart({ type: 'steering-message', parts: [] })).toEqual([]);
    expect(checkWithPart({ type: 'step-start' })).toEqual(['1:search:order']);
  });

  it('counts a late result from the step that it came in', () => {
    const script = [
      createOrderCall('lookup', 1, { id: 'slow' }),
      createOrderCall('refund', 1, { fails: true }),
      createOrderCall('refund', 1),
    ];
    const steps = FORMATS.steps(script);
    steps[1].content.unshift(steps[0].content.pop());
    expect(listViolations(tools, steps)).toEqual(['1:refund:requires']);

    const starts = [
      { runningToolResults: [{ toolCallId: 'slow', providerOptions: { any: { status: 'running' } } }] },
      { lateToolCallIds: ['slow'] },
    ];
    const parts = FORMATS.ui(script).flatMap(({ parts }, index) => [
      { type: 'step-start', ...starts[index] },
      ...parts,
    ]);
    expect(listViolations(tools, [{ role: 'assistant', parts }])).toEqual(['1:refund:requires']);
  });

  it('treats no preliminary output as a result', () => {
    const messages = FORMATS.ui(['review', 'commit']);
    messages[0].parts[0].preliminary = true;
    expect(listViolations(FROM_REVIEW, messages)).toEqual(['1:commit:order']);
  });
});

it.each([
  [Promise.resolve([]), 'Await it first'],
  [{ steps: [] }, 'Pass its `steps`'],
  [{}, 'should be a list'],
  [[{ toolCalls: [{ type: 'tool-call', toolName: 'search', args: {} }] }], 'AI SDK 4'],
  [['search', 3], 'Item 1 of the trajectory'],
  [[{ type: 'action', name: 'commit' }], 'with a role, or a step'],
  [[{ role: 'agent', parts: [] }], 'Unknown role "agent"'],
  [[{ role: 'assistant', content: [{ unknownBlock: {} }] }], "A part's type"],
  [[{ role: 'assistant', content: [{ type: 'tool_call' }] }], "type 'tool_call'"],
  [[{ role: 'assistant', parts: [{ type: 'tool-invocation' }] }], "type 'tool-invocation'"],
  [[{ role: 'assistant', content: '', toolCalls: [{}] }], 'with toolCalls'],
  [[{ role: 'assistant', tool_calls: [{ name: 'commit' }] }], "A tool call's function"],
  [[{ role: 'tool', content: [{ type: 'tool-result', result: 1 }] }], "A tool result's output"],
  [[{ role: 'tool', content: 'ok' }], 'which call it answers'],
])('refuses %j', (trajectory, message) => {
  expect(() => listViolations(PIPELINE, trajectory)).toThrow(message);
});

it('takes 1,000 calls in a step and 100,000 in all, and refuses more', () => {
  const createLookups = (length) => Array(length).fill('lookup');
  expect([
    listViolations(REFUNDS, FORMATS.model([createLookups(1000)])),
    listViolations(REFUNDS, createLookups(100_000)),
  ]).toEqual([[], []]);
  expect(() => listViolations(REFUNDS, FORMATS.model([createLookups(1001)]))).toThrow('over the limit of 1,000 calls');
  expect(() => listViolations(REFUNDS, createLookups(100_001))).toThrow('over the limit of 100,000 calls');
});

it('lists the tools outside the policy', () => {
  const { router } = buildRouter({ edit: {}, commit: {} });
  expect(checkTrajectory(router, ['edit', 'comit', 'comit'])).toMatchObject({ ok: true, unrouted: ['comit'] });
  expect(checkTrajectory(router, ['edit', 'commit'])).toEqual({ ok: true, calls: 2, violations: [] });
});

describe('an obligation', () => {
  const user = { user: 'Go on.' };
  const listUnmet = (required, trajectory) =>
    checkTrajectory(buildRouter({ read: {}, edit: {}, test: { required } }).router, trajectory).violations.map(
      ({ index }) => index,
    );

  it.each([
    [['edit'], [user, 'read', user, 'edit', 'test'], []],
    [['edit'], [user, 'edit', 'test', 'edit', user, 'read', user, 'test'], [3, 4]],
    [['edit'], [user, 'edit', 'test', { tool: 'test', error: 'Failed.' }], [3]],
    [['<user>'], [user, 'test', user, 'read', user, 'test'], [2]],
  ])('after %j is checked at the end of each turn: %#', (after, trajectory, indexes) => {
    expect(listUnmet({ after }, trajectory)).toEqual(indexes);
  });

  it('of `required: true` is checked only at the end', () => {
    expect(listUnmet(true, [user, 'read', user, 'test'])).toEqual([]);
    expect(listUnmet(true, [user, 'read', user, 'read'])).toEqual([2]);
  });
});
