import { describe, expect, it } from 'vitest';
import { GATED } from '../support/conversation.js';
import {
  createFailingCall,
  createReturningCall,
  createToolCall,
  executeStep,
  executeSteps,
} from '../support/direct.js';
import { buildRouter } from '../support/routers.js';

/** Tools `a` and `b` with no rules, and `c` with the given ones. A throw of any has no effect. */
const withRules = (rules, options = {}) =>
  buildRouter({ a: { retryable: true }, b: { retryable: true }, c: { retryable: true, ...rules } }, options);

const [a, c] = ['a', 'c'].map((tool) => (id) => createToolCall(tool, { id }));
const sameId = [{ tool: 'a', same: 'id' }];

describe('requires', () => {
  it('needs every condition, however long ago', async () => {
    expect(await executeSteps(withRules({ requires: ['a', { tool: 'b' }] }), 'c', 'a', 'c', 'b', 'b', 'c', 'c')).toBe(
      'requires ok requires ok ok ok ok',
    );
  });

  it('needs one of an anyOf, at any depth', async () => {
    const built = withRules({ requires: [{ anyOf: [{ anyOf: sameId }, 'b'] }] });
    expect(await executeSteps(built, a(1), c(2), c(1), 'b', c(2))).toBe('ok requires ok ok ok');
  });

  it('is not met by a failure, nor by a call of the same step', async () => {
    expect(await executeSteps(withRules({ requires: ['a'] }), createFailingCall('a'), ['a', 'c'], 'c')).toBe(
      'ok ok+requires ok',
    );
  });

  it('is not met by an unreadable result, however often', async () => {
    const built = buildRouter({
      a: { succeeded: () => JSON.parse('{') },
      c: { requires: ['a'] },
    });
    expect(await executeSteps(built, 'a', 'a', 'c')).toBe('ok ok requires');
  });

  it('stays met when the step calls the prerequisite again', async () => {
    expect(await executeSteps(withRules({ requires: sameId }), a(1), [a(1), c(1)])).toBe('ok ok+ok');
  });
});

describe('notAfter', () => {
  it('blocks a tool once any condition is met', async () => {
    for (const notAfter of [['a', 'b'], [{ anyOf: ['a', 'b'] }]]) {
      expect(await executeSteps(withRules({ notAfter }), createFailingCall('b'), 'c', 'b', 'c')).toBe(
        'ok ok ok notAfter',
      );
    }
  });

  it('takes the tool out of legalNext', async () => {
    const run = withRules({ notAfter: ['a'] }).router.createRun();
    await executeStep(run, 'a');
    expect(run.legalNext()).toEqual(['a', 'b']);
  });

  it('keeps the two out of one step, in both directions', async () => {
    expect(await executeSteps(withRules({ notAfter: ['a'] }), [createFailingCall('a'), 'c'], ['c', 'a'], 'a')).toBe(
      'ok+parallel ok+parallel ok',
    );
    expect(await executeSteps(withRules({ notAfter: sameId }), [c(1), a(1), a(2), c(2), c(3)])).toBe(
      'ok+parallel+ok+parallel+ok',
    );
  });

  it('on the tool itself means once for each value', async () => {
    const built = withRules({ notAfter: [{ tool: 'c', same: 'id' }] });
    expect(await executeSteps(built, [c(1), c(2), c(1)], c(2), c(3))).toBe('ok+ok+parallel notAfter ok');
  });

  it('treats a pending output as a match', async () => {
    const built = withRules({ notAfter: [{ tool: 'a', same: { id: 'output.id' } }] });
    expect(await executeSteps(built, [createReturningCall('a', { id: 1 }), c(2)], c(2), c(1))).toBe(
      'ok+parallel ok notAfter',
    );
  });
});

describe('same', () => {
  const getVerdicts = (first, second) =>
    Promise.all(
      ['requires', 'notAfter'].map((rule) => executeSteps(withRules({ [rule]: sameId }), a(first), c(second))),
    );

  it.each([
    [0, 0],
    ['', ''],
    [null, null],
    [false, false],
    [1n, 1n],
    [new Date(5), new Date(5)],
    [
      { p: 1, q: [{ r: 1, s: 2 }] },
      { q: [{ s: 2, r: 1 }], p: 1 },
    ],
  ])('matches %o with %o', async (first, second) =>
    expect(await getVerdicts(first, second)).toEqual(['ok ok', 'ok notAfter']),
  );

  it.each([
    [1, '1'],
    ['a', 'A'],
    [null, undefined],
    [undefined, 'undefined'],
    ['*', 'other'],
    [
      [1, 2],
      [2, 1],
    ],
    [[], {}],
    [{ p: 1 }, { p: 1, q: 2 }],
    [1n, 2n],
    [new Date(5), new Date(6)],
    [new Set([1]), new Set([2])],
    [new Map([['k', 1]]), new Map([['k', 2]])],
  ])('distinguishes %o from %o', async (first, second) =>
    expect(await getVerdicts(first, second)).toEqual(['ok requires', 'ok ok']),
  );

  it('treats two missing values as equal in notAfter, and never in requires', async () => {
    expect(await getVerdicts(undefined, undefined)).toEqual(['ok requires', 'ok notAfter']);
  });

  it('reads other fields, nested ones and outputs', async () => {
    const built = withRules({ requires: [{ tool: 'a', same: { 'to.id': 'output.rows.0.id', by: 'input.user' } }] });
    const createProducerCall = (id, user) => createReturningCall('a', { rows: [{ id }] }, { user });
    const createConsumerCall = (id, by) => createToolCall('c', { to: { id }, by });
    expect(
      await executeSteps(
        built,
        createProducerCall(1, 'x'),
        createProducerCall(2, 'y'),
        createConsumerCall(1, 'x'),
        createConsumerCall(1, 'y'),
        createToolCall('c', { to: null, by: 'x' }),
      ),
    ).toBe('ok ok ok requires requires');
  });

  it('does not concatenate the values of several fields', async () => {
    const built = withRules({ requires: [{ tool: 'a', same: { p: 'input.p', q: 'input.q' } }] });
    expect(await executeSteps(built, createToolCall('a', { p: 1, q: 23 }), createToolCall('c', { p: 12, q: 3 }))).toBe(
      'ok requires',
    );
  });

  it('needs every field of several to be there', async () => {
    const built = withRules({ requires: [{ tool: 'a', same: { p: 'input.p', q: 'input.q' } }] });
    expect(await executeSteps(built, createToolCall('a', { p: 1 }), createToolCall('c', { p: 1 }))).toBe('ok requires');
  });

  it('separates rules that bind different fields of one tool', async () => {
    const built = withRules({ requires: ['p', 'q'].map((same) => ({ tool: 'a', same })) });
    expect(
      await executeSteps(
        built,
        createToolCall('a', { p: 1, q: 2 }),
        createToolCall('c', { p: 2, q: 1 }),
        createToolCall('c', { p: 1, q: 2 }),
      ),
    ).toBe('ok requires ok');
  });

  it('binds the input as it was when the call was made', async () => {
    const execute = (input) => Object.assign(input, { id: 2 });
    const built = buildRouter({ a: { execute }, c: { requires: sameId } });
    expect(await executeSteps(built, a(1), c(2), c(1))).toBe('ok requires ok');
  });

  it('counts a call once when several rules bind the same field', async () => {
    const built = withRules({ requires: [...sameId, ...sameId] });
    expect(await executeSteps(built, [a(1), c(1)], c(1))).toBe('ok+requires ok');

    const run = built.router.createRun();
    await executeStep(run, a(1));
    expect(
      run
        .snapshot()
        .tallies.filter(([key]) => key.startsWith('["a"'))
        .map(([, , total]) => total),
    ).toEqual([1, 1]);
  });
});

describe('maxCalls', () => {
  it('counts successes', async () => {
    expect(await executeSteps(withRules({ maxCalls: 2 }), 'c', createFailingCall('c'), 'c', 'c')).toBe(
      'ok ok ok maxCalls',
    );
  });

  it('counts the earlier calls of a step, whatever their outcome', async () => {
    expect(await executeSteps(withRules({ maxCalls: 3 }), 'c', [createFailingCall('c'), 'a', 'c', 'c'], 'c', 'c')).toBe(
      'ok ok+ok+ok+parallel ok maxCalls',
    );
  });

  it('holds among concurrent direct calls', async () => {
    const { router, ran } = withRules({ maxCalls: 2 });
    await Promise.allSettled([1, 2, 3, 4].map(() => router.tools.c.execute({})));
    expect(ran).toEqual(['c', 'c']);
  });
});

it('gives the first reason that applies', async () => {
  const createFixture = (rules) =>
    buildRouter(
      { ...GATED, commit: { nextAllowed: ['commit'], entry: true, maxCalls: 1, ...rules } },
      { strictMode: false },
    );
  const excluded = { notAfter: ['commit'] };
  const unmet = { ...excluded, requires: ['search'] };
  expect(await executeSteps(createFixture(unmet), 'commit', 'commit', 'review', 'search', 'commit')).toBe(
    'requires requires order order order',
  );
  expect(await executeSteps(createFixture(excluded), 'commit', 'commit')).toBe('ok notAfter');
  expect(await executeSteps(createFixture({}), 'commit', ['commit', 'commit'])).toBe('ok maxCalls+maxCalls');
});

it('omits from legalNext the tools that no input could make legal', async () => {
  const run = withRules({ requires: sameId, notAfter: [{ tool: 'c', same: 'id' }], maxCalls: 2 }).router.createRun();
  const seen: boolean[] = [];
  for (const made of ['b', [a(1), a(2)], c(1), c(2)]) {
    await executeStep(run, made);
    seen.push(run.legalNext().includes('c'));
  }
  expect(seen).toEqual([false, true, true, false]);
});

it("omits them from a violation's legalNext too", async () => {
  const built = withRules({ requires: ['a'] });
  await executeSteps(built, 'c');
  expect(built.violations[0].legalNext).toEqual(['a', 'b']);
});

describe('required', () => {
  it('has finish() report each tool that has not succeeded, once', async () => {
    const required = { required: true };
    const { router, violations } = buildRouter({ a: required, b: required, c: required, d: {} });
    const run = router.createRun({ id: 'run' });
    await executeStep(run, ['a', createFailingCall('b')]);
    expect(violations).toEqual([]);
    const missing = run.finish();
    expect(missing).toMatchObject(
      ['b', 'c'].map((next) => ({ next, reason: 'incomplete', blocked: false, runId: 'run' })),
    );
    expect([run.finish(), violations, run.violations]).toEqual([missing, missing, missing]);
    await executeStep(run, ['b', 'c']);
    expect(run.finish()).toEqual([]);
  });

  it('has finish() report a tool that was tried and refused', async () => {
    const run = withRules({ required: true, requires: ['a'] }).router.createRun();
    await executeStep(run, 'c');
    expect(run.finish()).toMatchObject([{ next: 'c', reason: 'incomplete' }]);
  });
});
