import { describe, expect, it } from 'vitest';
import { createRouterFromTools, nextTools } from '../../src/index.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUiUserMessage } from '../support/sdk.js';

/** Expects the package's own error, whose message contains each of `substrings`. */
function expectError(action, ...substrings) {
  expect(action).toThrow(/^\[ToolRoute\] /);
  for (const substring of substrings) expect(action).toThrow(substring);
}

const create: any = createRouterFromTools;
const ok = { name: 'a', anytime: true };

describe('a bad definition is an error that names its cause', () => {
  it.each([
    ['nextAllowed', ['gone']],
    ['requires', ['gone']],
    ['notAfter', [{ anyOf: ['review', { tool: 'gone', same: 'id' }] }]],
  ])('an unknown tool in %s', (rule, value) => {
    expect(() => buildRouter({ ...PIPELINE, search: { ...PIPELINE.search, [rule]: value } })).toThrow(
      new Error(`[ToolRoute] Tool 'search' references unknown tool 'gone' in ${rule}.`),
    );
  });

  it.each([
    [undefined, 'expected array'],
    [{ a: ok }, 'expected array'],
    [[], 'at least one tool'],
    [[ok, null], 'tools.1'],
    [[ok, { anytime: true }], 'tools.1.name'],
    [[{ name: '', anytime: true }], 'name'],
    [[ok, ok], "Duplicate tool name 'a'"],
    [[{ name: 'a', nextAllowed: [] }], 'first'],
    [[{ ...ok, requires: ['a'] }], 'first'],
    [
      [
        { name: 'a', nextAllowed: ['b'], entry: true, requires: ['b'] },
        { name: 'b', nextAllowed: ['a'] },
      ],
      'first',
    ],
  ])('the tools %j', (tools, substring) => expectError(() => create(tools), substring));

  it.each([
    [{ nextAllowed: undefined, anytime: false }, 'nextAllowed'],
    [{ nextAllowed: 'review' }, 'nextAllowed'],
    [{ nextAllowed: [1] }, 'nextAllowed.0: expected string'],
    [{ anytime: true }, 'anytime'],
    [{ nextAllowed: undefined, anytime: 'yes' }, 'anytime'],
    [{ nextAllowed: undefined, anytime: true, entry: true }, 'entry'],
    [{ nextAllowed: undefined, anytime: true, nextWhen: () => [] }, 'nextWhen'],
    [{ entry: 'true' }, 'entry'],
    [{ required: 1 }, 'required'],
    [{ nextWhen: ['review'] }, 'nextWhen'],
    [{ succeeded: true }, 'succeeded'],
    ...[0, -1, 1.5, Number.NaN, '2', null].map((maxCalls) => [{ maxCalls }, 'maxCalls']),
    [{ requires: 'review' }, 'requires'],
    [{ notAfter: { tool: 'review' } }, 'notAfter'],
    ...[null, 1, ['review'], {}].map((condition) => [{ requires: [condition] }, 'requires']),
    [{ requires: [{ tool: 'review', smae: 'id' }] }, 'smae'],
    ...[[], 'review'].map((anyOf) => [{ requires: [{ anyOf }] }, 'anyOf']),
    [{ requires: [{ anyOf: ['review'], same: 'id' }] }, 'same'],
    ...['', 1, ['id'], {}, { id: 'id' }, { id: 'input.' }, { id: 'my.input.id' }, { id: 1 }].map((same) => [
      { notAfter: [{ tool: 'review', same }] },
      'same',
    ]),
  ] as any)('the fields %o', (fields: any, substring) => {
    expectError(() => buildRouter({ ...PIPELINE, search: { ...PIPELINE.search, ...fields } }), "'search'", substring);
  });
});

describe('a bad option is an error that names it', () => {
  const { router } = buildRouter({ ...PIPELINE, think: { anytime: true } });

  it.each(Object.entries({ strict: true, strictMode: 'true', warn: 'x', onViolation: {}, name: 1, reopen: 0 }))(
    'router option %s',
    (name, value) => expectError(() => create([ok], { [name]: value }), `options.${name}`),
  );

  it.each([
    ...Object.entries({ runId: 'x', id: 1, messages: 'hi', leaseMs: 0, waitUntil: {} }),
    ['messages', [createUiUserMessage('hi')]],
  ] as any)('run option %s', (name: any, value) => {
    expectError(() => router.createRun({ [name]: value }), `options.${name}`);
    expectError(() => router.run({ [name]: value }, () => {}), `options.${name}`);
  });

  it('an unknown one, with those that are known', () =>
    expectError(() => create([ok], { x: 1 }), 'strictMode?, warn?'));
  it('options that are no object', () => expectError(() => create([ok], true), 'options'));
  it('router.run with no function', () => expectError(() => router.run({ id: 'x' }), 'router.run', 'function'));
  it('nextTools of an unknown tool', () => expectError(() => nextTools(router, 'gone'), "'gone'"));
  it('nextTools of an anytime tool', () => expectError(() => nextTools(router, 'think'), "'think'", 'anytime'));
  it('nextTools of no router', () => expectError(() => nextTools(router.tools, null), 'router'));
});

describe('a router', () => {
  it('is in warn mode by default', () => {
    expect([create([ok]).strictMode, create([ok], { strictMode: true }).strictMode]).toEqual([false, true]);
  });

  it('has a frozen, plain adjacency without the anytime tools', () => {
    const { adjacency } = buildRouter({ ...PIPELINE, think: { anytime: true } }).router;
    expect(adjacency).toStrictEqual({ search: ['review'], review: ['commit'], commit: [] });
    expect([adjacency, adjacency.search, PIPELINE.search.nextAllowed].map(Object.isFrozen)).toEqual([
      true,
      true,
      false,
    ]);
  });

  it('passes on every field but the rules, and adds no execute', () => {
    const symbol = Symbol('marker');
    const { a } = create([Object.freeze({ ...ok, maxCalls: 1, future: 1, [symbol]: 2 })]).tools;
    expect(a).toEqual({ future: 1, [symbol]: 2, providerOptions: {}, onInputAvailable: expect.any(Function) });
  });

  it('shows the model a missing result as null', () => {
    const { a } = create([{ ...ok, succeeded: () => true }]).tools;
    expect(a.toModelOutput({ output: undefined })).toMatchObject({ type: 'json', value: null });
  });

  it('returns from run() what the function returns or throws', () => {
    const { router } = buildRouter(PIPELINE);
    expect([router.run(() => 1), router.run({}, () => 2), router.run(undefined, () => 3)]).toEqual([1, 2, 3]);
    expect(() => router.run(() => JSON.parse('{'))).toThrow(SyntaxError);
  });
});

describe('a guarded execute', () => {
  it('rejects, and never throws', async () => {
    const { tools } = buildRouter({
      ...PIPELINE,
      search: { ...PIPELINE.search, execute: () => JSON.parse('{') },
    }).router;
    await expect(tools.search.execute({})).rejects.toThrow(SyntaxError);
    await expect(tools.commit.execute({})).rejects.toMatchObject({ reason: 'order' });
  });

  it('stays an async generator function, which succeeds only by running to its end', async () => {
    async function* execute() {
      yield* [1, 2];
    }
    const run = buildRouter({ ...PIPELINE, search: { ...PIPELINE.search, execute } }).router.createRun();
    const search = run.tools.search.execute;
    expect(search.constructor).toBe(execute.constructor);
    for await (const _ of search({})) break;
    expect(run.prev).toBe(null);
    expect([await Array.fromAsync(search({})), run.prev]).toEqual([[1, 2], 'search']);
    await expect(search({}).next()).rejects.toMatchObject({ reason: 'order' });
  });
});

it.each([
  ['maxcalls', 'maxCalls'],
  ['max_calls', 'maxCalls'],
  ['maxCall', 'maxCalls'],
  ['require', 'requires'],
])('refuses the field %s, which would leave %s off', (field, intendedField) => {
  expect(() => buildRouter({ a: { anytime: true, [field]: 1 } })).toThrow(
    `Tool 'a' has the field ${field}. Did you mean ${intendedField}?`,
  );
});

it('passes on a field whose name only ends like a rule', () => {
  expect(buildRouter({ a: { anytime: true, sentry: 1 } }).router.tools.a.sentry).toBe(1);
});
