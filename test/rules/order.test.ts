import { describe, expect, it } from 'vitest';
import { nextTools, printRouterGraph } from '../../src/index.js';
import { GATED } from '../support/conversation.js';
import {
  createFailingCall,
  createReturningCall,
  createToolCall,
  executeStep,
  executeSteps,
} from '../support/direct.js';
import { buildRouter, PIPELINE } from '../support/routers.js';

const THINKING = { ...GATED, think: { anytime: true } };
const getLegalFirstTools = (tools) => buildRouter(tools).router.createRun().legalNext();

describe('nextAllowed', () => {
  it('allows only the listed tools, and nothing after a terminal one', async () => {
    expect(await executeSteps(buildRouter(PIPELINE), 'search', 'commit', 'review', 'commit', 'search', 'commit')).toBe(
      'ok order ok ok order order',
    );
  });

  it('lets a tool repeat only if it lists itself', async () => {
    expect(await executeSteps(buildRouter(PIPELINE), 'search', 'search')).toBe('ok order');
    expect(await executeSteps(buildRouter({ search: { nextAllowed: ['search'] } }), 'search', 'search')).toBe('ok ok');
  });

  it('takes names that objects inherit', async () => {
    const built = buildRouter(
      JSON.parse('{"__proto__":{"nextAllowed":["constructor"]},"constructor":{"nextAllowed":[]}}'),
    );
    expect(await executeSteps(built, 'constructor', '__proto__', 'constructor')).toBe('order ok ok');
    expect(Object.keys(built.router.adjacency)).toEqual(['__proto__', 'constructor']);
  });
});

describe('the first call', () => {
  it('is a tool with successors that no other lists', () => expect(getLegalFirstTools(PIPELINE)).toEqual(['search']));
  it('is the first tool with successors in a cycle', () =>
    expect(
      getLegalFirstTools({ end: { nextAllowed: [] }, a: { nextAllowed: ['b'] }, b: { nextAllowed: ['a'] } }),
    ).toEqual(['a']));
  it('must be an entry tool if there is one', () => expect(getLegalFirstTools(GATED)).toEqual(['search']));
  it('may be an anytime tool', () => expect(getLegalFirstTools(THINKING)).toEqual(['search', 'think']));
  it('may be a terminal entry', () =>
    expect(getLegalFirstTools({ a: { nextAllowed: [], entry: true } })).toEqual(['a']));
});

describe('anytime', () => {
  it('is legal everywhere and moves nothing', async () => {
    expect(
      await executeSteps(buildRouter(THINKING), 'think', 'search', 'think', 'commit', 'review', 'commit', 'think'),
    ).toBe('ok ok ok order ok ok ok');
  });

  it('keeps its other rules', async () => {
    const think = { anytime: true, requires: ['search'], maxCalls: 1 };
    expect(await executeSteps(buildRouter({ ...PIPELINE, think }), 'think', 'search', 'think', 'think')).toBe(
      'requires ok ok maxCalls',
    );
  });
});

describe('nextWhen', () => {
  const createBranchingFixture = (nextWhen: any = (output) => output) =>
    buildRouter({
      test: { nextAllowed: ['ship', 'fix'], entry: true, maxCalls: 2, nextWhen },
      fix: { nextAllowed: ['test', 'ship'] },
      ship: { nextAllowed: [] },
      note: { anytime: true, requires: ['test'] },
      think: { anytime: true },
    });

  it('narrows the successors, until the position moves', async () => {
    expect(
      await executeSteps(
        createBranchingFixture(),
        createReturningCall('test', ['fix']),
        'ship',
        'think',
        'ship',
        'fix',
        'ship',
      ),
    ).toBe('ok order ok order ok ok');
  });

  it('is shown in the printed graph', () => {
    expect(printRouterGraph(createBranchingFixture().router)).toContain(
      '[entry; at most 2x; next depends on the result]',
    );
  });

  it('cannot widen them', async () => {
    const run = createBranchingFixture().router.createRun();
    await executeStep(run, createReturningCall('test', ['test', 'ship']));
    expect(run.legalNext()).toEqual(['ship', 'note', 'think']);
    expect(await executeStep(run, 'test')).toEqual(['order']);
  });

  it('ends the run with an empty list', async () => {
    expect(await executeSteps(createBranchingFixture(), createReturningCall('test', []), 'fix', 'ship')).toBe(
      'ok order order',
    );
  });

  it.each([
    ['throws', () => JSON.parse('{')],
    ['returns nothing', () => {}],
    ['returns a name', () => 'ship'],
    ['is async', async () => ['ship']],
  ])('that %s counts toward limits, unlocks nothing and is reported', async (_, nextWhen) => {
    const built = createBranchingFixture(nextWhen);
    expect(await executeSteps(built, 'test', 'ship', 'note', 'test', 'test')).toBe('ok order requires ok maxCalls');
    expect(built.warnings[0]).toMatch(/^\[ToolRoute\] .*'test'/);
  });

  it('lets only anytime tools follow within its step', async () => {
    const tools = { a: { nextAllowed: ['a'], nextWhen: () => ['a'] }, think: { anytime: true } };
    expect(await executeSteps(buildRouter(tools), ['a', 'a', 'think'])).toBe('ok+parallel+ok');
  });
});

describe('only success counts', () => {
  it.each([
    ['throws, if retryable,', createFailingCall('review'), { retryable: true }],
    ['returns isError, if retryable,', createReturningCall('review', { isError: true }), { retryable: true }],
    ['fails succeeded', createReturningCall('review', 'no'), { succeeded: (output) => output !== 'no' }],
  ])('a call that %s moves nothing, counts toward no limit and may be retried', async (_, bad, rules) => {
    const review = { ...PIPELINE.review, maxCalls: 1, notAfter: ['review'], ...rules };
    expect(await executeSteps(buildRouter({ ...PIPELINE, review }), 'search', bad, 'commit', 'review', 'commit')).toBe(
      'ok ok order ok ok',
    );
  });

  it.each([[undefined], [null], [false], [0], [''], [{ isError: false }], [{ isError: 'true' }], [{ error: null }]])(
    'the result %j is a success',
    async (output) => {
      const { tools } = buildRouter({ ...GATED, search: { ...GATED.search, execute: () => output } }).router;
      expect(await tools.search.execute({})).toBe(output);
      expect(await tools.review.execute({})).toBe('review done');
    },
  );

  it('isError is no success, whatever succeeded says', async () => {
    const search = { ...GATED.search, succeeded: () => true };
    expect(
      await executeSteps(buildRouter({ ...GATED, search }), createReturningCall('search', { isError: true }), 'review'),
    ).toBe('ok order');
  });

  it.each([
    ['throws', () => JSON.parse('{')],
    ['is async', async () => false],
  ])('a succeeded that %s counts toward limits and unlocks nothing', async (_, succeeded) => {
    const search = { ...GATED.search, maxCalls: 1, succeeded };
    expect(await executeSteps(buildRouter({ ...GATED, search }), 'search', 'review', 'search')).toBe(
      'ok order maxCalls',
    );
  });
});

describe('one step, several calls', () => {
  const FORK = {
    a: { nextAllowed: ['b', 'c'] },
    b: { nextAllowed: ['c', 'd'] },
    c: { nextAllowed: [] },
    d: { nextAllowed: [] },
  };

  it('needs each to be legal at the start of the step', async () => {
    expect(await executeSteps(buildRouter(PIPELINE), 'search', ['review', 'commit'])).toBe('ok ok+order');
  });

  it('needs each to follow every earlier legal one, whatever its outcome', async () => {
    expect(await executeSteps(buildRouter(FORK), 'a', ['b', 'c'])).toBe('ok ok+ok');
    expect(await executeSteps(buildRouter(FORK), 'a', [createFailingCall('c'), 'b'])).toBe('ok ok+parallel');
    expect(await executeSteps(buildRouter(FORK), 'a', ['b', 'c', 'c'])).toBe('ok ok+ok+parallel');
  });

  it('is not delayed by an illegal one, in either mode', async () => {
    for (const strictMode of [true, false])
      expect(await executeSteps(buildRouter(FORK, { strictMode }), 'a', ['d', 'b'])).toBe('ok order+ok');
  });

  it('puts anytime calls anywhere', async () => {
    expect(await executeSteps(buildRouter(THINKING), ['think', 'search', 'think'])).toBe('ok+ok+ok');
  });

  it.each([
    [createToolCall('b', { delay: 5 }), 'c', 'c'],
    ['b', createToolCall('c', { delay: 5 }), 'c'],
    ['b', createFailingCall('c'), 'b'],
    [createFailingCall('b'), createFailingCall('c'), 'a'],
  ])("ends at the last success in the model's order: %j, %j", async (first, second, prev) => {
    for (const reversed of [false, true]) {
      const run = buildRouter(FORK).router.createRun();
      await executeStep(run, 'a');
      expect([await executeStep(run, [first, second], { reversed }), run.prev]).toEqual([['ok', 'ok'], prev]);
    }
  });

  it('tells a refused call what the step could have begun with', async () => {
    const built = buildRouter(FORK);
    expect(await executeSteps(built, 'a', ['c', 'b'])).toBe('ok ok+parallel');
    expect(built.violations[0].legalNext).toEqual(['b', 'c']);
  });

  it('treats a call that is still running as an earlier call of the step', async () => {
    const { promise, resolve } = Promise.withResolvers();
    const run = buildRouter({ ...FORK, c: { nextAllowed: [], execute: () => promise } }).router.createRun();
    await executeStep(run, 'a');
    const running = run.tools.c.execute({});
    expect([await executeStep(run, 'b'), run.legalNext()]).toEqual([['parallel'], []]);
    expect(run.violations[0].legalNext).toEqual(['b', 'c']);
    resolve({ isError: true });
    await running;
    expect(await executeStep(run, 'b')).toEqual(['ok']);
  });
});

it('warn mode runs an illegal call and counts it, so one illegal call is one report', async () => {
  const built = buildRouter(GATED, { strictMode: false });
  expect(await executeSteps(built, createFailingCall('review'), 'review', 'commit')).toBe('order order ok');
  expect(built.ran).toEqual(['review', 'review', 'commit']);
  expect(built.ran).toEqual(['review', 'review', 'commit']);
});

it('warn mode reports a direct call as not blocked', async () => {
  const { router, violations } = buildRouter(GATED, { strictMode: false });
  expect(await router.tools.commit.execute({})).toBe('commit done');
  expect(violations).toMatchObject([{ reason: 'order', blocked: false }]);
});

describe('a user message reopens', () => {
  const end = { nextAllowed: [] };
  it.each([
    ['the entry tools', { a: { nextAllowed: ['b'] }, b: { nextAllowed: ['end'], entry: true }, end }, ['b']],
    [
      'else those that no other tool lists',
      { a: { nextAllowed: ['a', 'b'] }, b: { nextAllowed: ['end'] }, end },
      ['a'],
    ],
    ['else the first with successors', { a: { nextAllowed: ['b'] }, b: { nextAllowed: ['a', 'end'] }, end }, ['a']],
  ])('%s', async (_, tools, legal) => {
    const run = buildRouter({ ...tools, think: { anytime: true } }).router.createRun();
    for (const tool of ['a', 'b', 'end']) await executeStep(run, tool);
    expect(run.legalNext()).toEqual(['think']);
    await executeStep(run, 'think', { userTexts: ['go', 'again'] });
    expect(run.legalNext()).toEqual([...legal, 'think']);
  });
});

describe('nextTools', () => {
  const { router } = buildRouter(THINKING);
  it.each([
    [null, ['search', 'think']],
    ['search', ['review', 'think']],
    ['commit', ['think']],
  ])('after %s gives %j', (prev: any, names) => expect(Object.keys(nextTools(router, prev))).toEqual(names));
});
