import { afterEach, describe, expect, it, vi } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { checkTrajectory } from '../../src/testing.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { runSteps } from './support.js';

afterEach(() => vi.useRealTimers());

const USER = { role: 'user', content: 'Go on.' };
const DONE = { type: 'json', value: 'done' };
const ERROR = { type: 'error-text', value: 'no' };
const RUNNING = { providerOptions: { host: { status: 'running' } } };

const createCallPart = (toolName, more = {}) => ({
  type: 'tool-call',
  toolName,
  toolCallId: toolName,
  input: {},
  ...more,
});
const createResultPart = (toolName, output: any = DONE, more = {}) => ({
  type: 'tool-result',
  toolName,
  toolCallId: toolName,
  output,
  ...more,
});
const createAssistantMessage = (...content) => ({ role: 'assistant', content });
const createToolMessage = (...content) => ({ role: 'tool', content });
const createExchange = (tool, output = DONE, more = {}) => [
  createAssistantMessage(createCallPart(tool)),
  createToolMessage(createResultPart(tool, output, more)),
];

/** A run that has read these messages. `options` of `{ state: undefined }` make it persistent. */
const createRunFromMessages = (tools, messages, options = {}) =>
  buildRouter(tools).router.createRun({ messages: [USER, ...messages.flat()], ...options });

const findViolations = (tools, ...messages) =>
  checkTrajectory(buildRouter(tools).router, messages.flat()).violations.map(({ next, reason }) => `${next}:${reason}`);

const SEEN_TABLE = defineFacts('seen');
const SHOP = { read: {}, pay: { maxCalls: 1 }, ship: { requires: ['pay'] } };

describe('a result in the messages', () => {
  it('belongs to the latest call with its id', async () => {
    const tools = { read: {}, ship: { requires: [{ tool: 'read', same: 'n' }] } };
    const createReadMessage = (n) => createAssistantMessage(createCallPart('read', { input: { n } }));
    const run = createRunFromMessages(tools, [
      createReadMessage(1),
      createReadMessage(2),
      createToolMessage(createResultPart('read')),
    ]);
    expect(await runSteps(run, { tool: 'ship', n: 1 }, { tool: 'ship', n: 2 })).toBe('requires ok');
  });

  it('belongs to the call of its tool, where a step repeats an id', () => {
    const id = { toolCallId: 'same' };
    const step = [
      createAssistantMessage(createCallPart('read', id), createCallPart('pay', id)),
      createToolMessage(createResultPart('pay', DONE, id), createResultPart('read', ERROR, id)),
    ];
    expect(findViolations(SHOP, step, createExchange('ship'))).toEqual([]);
  });

  it('unlocks nothing if it has no call', async () => {
    expect(await runSteps(createRunFromMessages(SHOP, [createToolMessage(createResultPart('pay'))]), 'ship')).toBe(
      'requires',
    );
  });

  it('unlocks only the calls that were made after it came', () => {
    expect(
      findViolations(
        SHOP,
        createAssistantMessage(createCallPart('pay')),
        createExchange('ship'),
        createToolMessage(createResultPart('pay')),
        createExchange('ship'),
      ),
    ).toEqual(['ship:requires']);
  });

  it('of a provider is seen by the calls that follow it in its response', () => {
    const search = [createCallPart('search', { providerExecuted: true }), createResultPart('search')];
    expect(
      findViolations(
        PIPELINE,
        createAssistantMessage(...search, createCallPart('review')),
        createToolMessage(createResultPart('review')),
      ),
    ).toEqual([]);
  });

  it('of a provider is not seen if it comes in the next response', () => {
    const first = createAssistantMessage(
      createCallPart('search', { providerExecuted: true }),
      createCallPart('review'),
    );
    expect(
      findViolations(
        PIPELINE,
        first,
        createToolMessage(createResultPart('review')),
        createAssistantMessage(createResultPart('search')),
      ),
    ).toEqual(['review:order']);
  });

  it.each([
    ['succeeded', 'ok maxCalls'],
    ['success', 'ok maxCalls'],
    ['failed', 'requires ok'],
    ['failure', 'requires ok'],
    ['threw', 'requires maxCalls'],
    ['constructor', 'requires maxCalls'],
  ])("uses the guard's note that says %s", async (status, expected) => {
    const run = createRunFromMessages(
      SHOP,
      createExchange('pay', { ...DONE, providerOptions: { toolroute: { status } } }),
    );
    expect(await runSteps(run, 'ship', { tool: 'pay', n: 2 })).toBe(expected);
  });

  it('leaves its call in doubt if the note is none that the guard writes', () => {
    const run = createRunFromMessages(
      SHOP,
      createExchange('pay', { ...DONE, providerOptions: { toolroute: { status: 'toString' } } }),
    );
    expect(run.inDoubt).toMatchObject([{ tool: 'pay' }]);
  });

  it.each([
    ['remember', (output, facts) => facts(SEEN_TABLE).set('next', output.next)],
    ['nextWhen', (output) => [output.next]],
  ])('that is JSON text is read by %s as a value', (field, read) => {
    const checks = [(_, facts) => field === 'nextWhen' || facts(SEEN_TABLE).get('next') === 'pay'];
    const tools = {
      read: { nextAllowed: ['pay', 'ship'], [field]: read },
      pay: { nextAllowed: [], checks },
      ship: { nextAllowed: [], checks: [(_, facts) => facts(SEEN_TABLE).size === 0] },
    };
    const createChatMessages = (...names) =>
      names.flatMap((name) => [
        { role: 'assistant', tool_calls: [{ id: name, type: 'function', function: { name, arguments: '{}' } }] },
        { role: 'tool', tool_call_id: name, content: '{"next":"pay"}' },
      ]);
    expect([
      findViolations(tools, createChatMessages('read', 'pay')).length,
      findViolations(tools, createChatMessages('read', 'ship')).length,
    ]).toEqual([0, 1]);
  });

  it('counts toward a limit on identical input', async () => {
    const run = createRunFromMessages({ pay: { limits: [{ max: 1, same: '*' }] } }, createExchange('pay'));
    expect(await runSteps(run, 'pay', { tool: 'pay', n: 2 })).toBe('limit ok');
  });
});

describe('a call in the messages', () => {
  it.each([
    ['threw', [ERROR]],
    ['was still running', [DONE, RUNNING]],
  ])('that %s is in doubt, unless its tool is retryable', async (_, resultArguments) => {
    const retryCall = (more) =>
      runSteps(
        createRunFromMessages({ pay: { maxCalls: 1, ...more } }, [createExchange('pay', ...resultArguments), USER]),
        'pay',
      );
    expect([await retryCall({}), await retryCall({ retryable: true })]).toEqual(['maxCalls', 'ok']);
  });

  it('that runs in the background stays reserved until its last result', () => {
    const started = createExchange('pay', DONE, RUNNING);
    expect(findViolations(SHOP, started, createExchange('pay', ERROR, { toolCallId: 'other' }))).toEqual([
      'pay:parallel',
    ]);
    expect(findViolations(SHOP, started, createToolMessage(createResultPart('pay')), createExchange('ship'))).toEqual(
      [],
    );
  });

  it('that was illegal and has an error did not run', () => {
    expect(createRunFromMessages(SHOP, createExchange('ship', ERROR)).inDoubt).toEqual([]);
    const twice = [
      createAssistantMessage(createCallPart('pay'), createCallPart('pay', { toolCallId: 'b' })),
      createToolMessage(createResultPart('pay'), createResultPart('pay', ERROR, { toolCallId: 'b' })),
    ];
    expect(createRunFromMessages(SHOP, twice).inDoubt).toEqual([]);
  });

  it('that was illegal and has an error may have run, if the client or the provider ran it', () => {
    const ship = { ...SHOP.ship, maxCalls: 1 };
    const byClient = createRunFromMessages(
      { ...SHOP, ship: { ...ship, execute: undefined } },
      createExchange('ship', ERROR),
    );
    const byProvider = createRunFromMessages({ ...SHOP, ship }, [
      createAssistantMessage(createCallPart('ship', { providerExecuted: true }), createResultPart('ship', ERROR)),
    ]);
    expect([byClient.inDoubt.length, byProvider.inDoubt.length]).toEqual([1, 1]);
  });

  it('that has no result is dropped at the next response, unless the provider runs it', () => {
    const run = createRunFromMessages(SHOP, [
      createAssistantMessage(createCallPart('pay'), createCallPart('read', { providerExecuted: true })),
      createExchange('ship'),
    ]);
    expect(run.snapshot().open).toMatchObject([{ tool: 'read', status: 'waiting' }]);
  });

  it('could not wait for one of the client', () => {
    const tools = {
      ask: { execute: undefined, remember() {} },
      pay: { checks: [() => true], maxCalls: 1 },
    };
    const step = [
      createAssistantMessage(createCallPart('ask'), createCallPart('pay')),
      createToolMessage(createResultPart('ask'), createResultPart('pay', ERROR)),
    ];
    expect(createRunFromMessages(tools, step).inDoubt).toEqual([]);
    expect(createRunFromMessages(tools, [createExchange('ask'), createExchange('pay', ERROR)]).inDoubt).toHaveLength(1);
  });

  it('is evaluated again after the calls that it waited for', () => {
    const tools = { test: {}, edit: {}, commit: { requires: [{ tool: 'test', since: ['edit'] }] } };
    const names = ['test', 'edit', 'commit'];
    const step = [
      createAssistantMessage(...names.map((name) => createCallPart(name))),
      createToolMessage(...names.map((name) => createResultPart(name))),
    ];
    expect(findViolations(tools, createExchange('test'), step)).toEqual(['commit:requires']);
  });

  it('is an error in a step of more than 1,000', () => {
    const calls = Array.from({ length: 1001 }, (_, n) => ({ toolCallId: `${n}` }));
    const step = [
      createAssistantMessage(...calls.map((id) => createCallPart('read', id))),
      createToolMessage(...calls.map((id) => createResultPart('read', DONE, id))),
    ];
    expect(() => createRunFromMessages(SHOP, step)).toThrow('more than 1000 calls');
  });
});

describe('a rule that the messages cannot decide', () => {
  const hidden = { ...DONE, providerOptions: { toolroute: { status: 'succeeded', hidden: true } } };

  it.each([
    ['times', { requires: [{ tool: 'read', withinMs: 60_000 }] }],
    ['times', { notAfter: [{ tool: 'read', withinMs: 60_000 }] }],
    ['results', { checks: [(_, facts) => facts(SEEN_TABLE).size === 0] }],
  ])('for lack of %s is an error that names the fix, and in warn mode no violation', async (lacks, pay) => {
    const tools = { read: { remember() {} }, pay };
    const messages = [USER, ...createExchange('read', hidden)];
    const message = `needs ${lacks} that the messages don't have`;
    expect(await runSteps(buildRouter(tools).router.createRun({ messages }), 'pay')).toContain(message);

    const { router, violations, warnings } = buildRouter(tools, { strictMode: false });
    expect(await runSteps(router.createRun({ messages }), 'pay')).toBe('ok');
    expect([violations, warnings]).toEqual([[], [expect.stringContaining(message)]]);
  });
});

it('a limit that undated calls may have exhausted is undecided, and one that is certainly exhausted is broken', async () => {
  const run = createRunFromMessages({ pay: { limits: [{ max: 2, withinMs: 60_000 }] } }, createExchange('pay'));
  expect(await runSteps(run, 'pay', 'pay')).toMatch(/^ok .* needs times/);
  const certainRun = createRunFromMessages(
    { read: {}, pay: { notAfter: [{ tool: 'read', withinMs: 60_000 }] } },
    createExchange('read'),
  );
  expect(await runSteps(certainRun, 'read', 'pay')).toBe('ok notAfter');
});

describe('a persistent run that starts from messages', () => {
  const PERSISTENT = { state: undefined };

  it('counts a call in doubt toward a limit, and no call that failed or has no result', async () => {
    const payAfter = (...messages) => runSteps(createRunFromMessages(SHOP, messages, PERSISTENT), 'pay');
    expect(await payAfter(createExchange('pay', ERROR))).toBe('maxCalls');
    expect(await payAfter(createExchange('pay', DONE, RUNNING))).toBe('maxCalls');
    expect(await payAfter(createExchange('pay', { type: 'json', value: { isError: true } }))).toBe('maxCalls');
    expect(
      await payAfter(createExchange('pay', { ...DONE, providerOptions: { toolroute: { status: 'failed' } } })),
    ).toBe('ok');
    expect(
      createRunFromMessages(SHOP, [createAssistantMessage(createCallPart('pay'))], PERSISTENT).snapshot().open,
    ).toEqual([]);
  });

  it('counts only the latest turn toward a limit per turn', async () => {
    const tools = { pay: { limits: [{ max: 1, since: ['<user>'] }] } };
    expect(
      await runSteps(
        createRunFromMessages(tools, [createExchange('pay'), USER, createExchange('read')], PERSISTENT),
        'pay',
        'pay',
      ),
    ).toBe('ok limit');
  });

  it('restricts by time from when it first saw them', async () => {
    vi.setSystemTime(5000);
    const run = createRunFromMessages(
      { pay: { limits: [{ max: 1, withinMs: 1000 }] } },
      createExchange('pay'),
      PERSISTENT,
    );
    expect(await runSteps(run, 'pay')).toBe('limit');
    vi.setSystemTime(6001);
    expect(await runSteps(run, 'pay')).toBe('ok');
  });
});
