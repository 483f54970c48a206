import { afterEach, describe, expect, it, vi } from 'vitest';
import V1 from '../stores/fixtures/snapshot-v1.json' with { type: 'json' };
import { memoryStore } from '../stores/memory-store.js';
import { createTestPolicy, FAILED, runSteps } from './support.js';

afterEach(() => vi.useRealTimers());

const runOnNewPolicy = (tools, ...steps) => runSteps(createTestPolicy(tools).createRun(), ...steps);
const createPayCall = (amount, more = {}) => ({ tool: 'pay', amount, ...more });

describe('since', () => {
  const CODER = { edit: {}, test: {}, commit: { requires: [{ tool: 'test', since: ['edit'] }] } };

  it.each([
    [['test', 'commit', 'edit', 'commit', 'test', 'commit'], 'ok ok ok requires ok ok'],
    [['test', { tool: 'edit', ...FAILED }, 'commit'], 'ok ok requires'],
    [[['edit', 'test'], 'commit'], 'ok+ok requires'],
    [['test', ['edit', 'commit']], 'ok ok+requires'],
    [['test', ['commit', 'edit']], 'ok ok+ok'],
  ])('in requires: %j', async (steps, expected) => expect(await runOnNewPolicy(CODER, ...steps)).toBe(expected));

  it('in a restriction is cleared only by a success, with the same value', async () => {
    const tools = { unlock: {}, pay: { limits: [{ max: 1, since: [{ tool: 'unlock', same: 'card' }] }] } };
    const createUnlockCall = (card, more = {}) => ({ tool: 'unlock', card, ...more });
    const a = createPayCall(1, { card: 'a' });
    expect(
      await runOnNewPolicy(
        tools,
        a,
        createUnlockCall('a', FAILED),
        createUnlockCall('b'),
        a,
        createUnlockCall('a'),
        a,
        a,
      ),
    ).toBe('ok ok ok limit ok ok limit');
  });

  it('in a restriction clears the calls of its own step', async () => {
    const tools = { unlock: {}, pay: { limits: [{ max: 1, since: ['unlock'] }] } };
    expect(await runOnNewPolicy(tools, ['unlock', 'pay'], 'pay')).toBe('ok+ok ok');
  });

  it('accepts the user as a target', async () => {
    const tools = { quote: {}, book: { requires: ['quote', { tool: '<user>', since: ['quote'] }] } };
    expect(await runOnNewPolicy(tools, '<user>', 'quote', 'book', '<user>', 'book')).toBe('ok requires ok');
  });
});

describe('limits', () => {
  it('count per turn and in total', async () => {
    const tools = { a: { limits: [{ max: 2, since: ['<user>'] }, { max: 3 }] } };
    expect(await runOnNewPolicy(tools, 'a', 'a', 'a', '<user>', 'a', 'a')).toBe('ok ok limit ok limit');
  });

  it('add amounts as decimals, across tools and within a step', async () => {
    const limits = [{ id: 'budget', max: 0.3, sum: 'amount' }];
    const tip = { tool: 'tip', amount: 0.1 };
    expect(
      await runOnNewPolicy(
        { pay: { limits }, tip: { limits } },
        createPayCall(0.1),
        [tip, createPayCall(0.1), tip],
        createPayCall(0),
        tip,
      ),
    ).toBe('ok ok+ok+parallel ok limit');
  });

  it.each([undefined, -1, Number.NaN, Infinity, '1', null])('refuse the amount %s', async (amount) => {
    expect(await runOnNewPolicy({ pay: { limits: [{ max: 9, sum: 'amount' }] } }, createPayCall(amount))).toBe('limit');
  });

  it('with no id are not shared', async () => {
    expect(await runOnNewPolicy({ pay: { maxCalls: 1 }, tip: { limits: [{ max: 1 }] } }, 'tip', 'pay')).toBe('ok ok');
  });

  it('that are shared can each name their own field', async () => {
    const createLimitRules = (same) => ({ limits: [{ id: 'once', max: 1, same }] });
    const createTipCall = (order) => ({ tool: 'tip', order });
    expect(
      await runOnNewPolicy(
        { pay: createLimitRules('id'), tip: createLimitRules('order') },
        createPayCall(1, { id: 'A' }),
        createTipCall('B'),
        createTipCall('A'),
      ),
    ).toBe('ok ok limit');
  });

  it('are shared only under one id', async () => {
    const tools = { pay: { limits: [{ id: 'a', max: 1 }] }, tip: { limits: [{ id: 'b', max: 1 }] } };
    expect(await runOnNewPolicy(tools, 'pay', 'tip', 'tip')).toBe('ok ok limit');
  });

  it('keep a count and a sum of one tool separate', async () => {
    const limits = [{ max: 3 }, { max: 100, sum: 'amount' }, { max: 100, sum: 'fee' }];
    const call = createPayCall(40, { fee: 40 });
    expect(await runOnNewPolicy({ pay: { limits } }, call, call, call)).toBe('ok ok limit');
  });

  it('add large whole amounts exactly', async () => {
    const tools = { pay: { limits: [{ max: 2 ** 52, sum: 'amount' }] } };
    expect(await runOnNewPolicy(tools, createPayCall(2 ** 52 - 1), createPayCall(1), createPayCall(1))).toBe(
      'ok ok limit',
    );
  });

  it('do not lose a success when a later call fails', async () => {
    expect(
      await runOnNewPolicy(
        { pay: { maxCalls: 2, retryable: true } },
        createPayCall(1),
        createPayCall(1, FAILED),
        createPayCall(1),
        createPayCall(1),
      ),
    ).toBe('ok ok ok maxCalls');
  });

  it('per turn count the calls of each turn separately, when the limit is not reached', async () => {
    const tools = { pay: { limits: [{ max: 2, since: ['<user>'] }] } };
    expect(await runOnNewPolicy(tools, 'pay', '<user>', 'pay', 'pay', 'pay')).toBe('ok ok ok limit');
  });

  it('count attempts at the identical call, but none that was blocked', async () => {
    const tools = { login: {}, pay: { requires: ['login'], limits: [{ max: 2, same: '*', attempts: true }] } };
    const bad = createPayCall(1, FAILED);
    expect(await runOnNewPolicy(tools, bad, 'login', bad, bad, bad, createPayCall(2))).toBe(
      'requires ok ok ok limit ok',
    );
  });
});

it('withinMs counts only recent calls', async () => {
  const run = createTestPolicy({
    login: {},
    pay: { requires: [{ tool: 'login', withinMs: 5000 }], limits: [{ max: 2, withinMs: 1000 }] },
  }).createRun();
  function runAtTime(time, ...steps) {
    vi.setSystemTime(time);
    return runSteps(run, ...steps);
  }
  expect([
    await runAtTime(0, 'login', 'pay'),
    await runAtTime(600, 'pay', 'pay'),
    await runAtTime(1200, 'pay', 'pay'),
    await runAtTime(6000, 'pay'),
  ]).toEqual(['ok ok', 'ok limit', 'ok limit', 'requires']);
});

it('withinMs uses the latest call, up to its last millisecond', async () => {
  const run = createTestPolicy({ read: {}, pay: { requires: [{ tool: 'read', withinMs: 1000 }] } }).createRun();
  const outcomes: string[] = [];
  for (const [time, tool] of [
    [1000, 'read'],
    [5000, 'read'],
    [6000, 'pay'],
    [6001, 'pay'],
  ]) {
    vi.setSystemTime(time);
    outcomes.push(await runSteps(run, tool));
  }
  expect(outcomes).toEqual(['ok', 'ok', 'ok', 'requires']);
});

it('allOf restricts only once all have happened, whichever come in its step', async () => {
  const tools = { a: {}, b: {}, send: { notAfter: [{ allOf: ['a', 'b'] }] } };
  expect(await runOnNewPolicy(tools, 'a', 'send', ['send', 'b'], ['b', 'send'], 'send')).toBe(
    'ok ok ok+parallel ok+parallel notAfter',
  );
});

describe('cases', () => {
  const cases = {
    test: { when: ({ command }) => command.includes('test'), succeeded: ({ exitCode }) => exitCode === 0 },
    commit: { when: ({ command }) => command.includes('commit'), requires: ['shell.test'] },
  };
  const createShellCall = (command, exitCode = 0) => ({ tool: 'shell', command, output: { exitCode } });

  it('have rules and successes of their own, and hide no tool', async () => {
    const run = createTestPolicy({ shell: { cases } }).createRun();
    expect(run.legalNext()).toEqual(['shell']);
    expect(
      await runSteps(
        run,
        createShellCall('ls'),
        createShellCall('test', 1),
        createShellCall('test && commit'),
        createShellCall('test'),
        createShellCall('commit'),
      ),
    ).toBe('ok ok requires ok ok');
  });

  it.each([
    [{ maxCalls: 1 }, 'maxCalls'],
    [{ notAfter: ['shell.test'] }, 'notAfter'],
  ])('restrict only their own calls with %j', async (rules, reason) => {
    const tools = { shell: { cases: { test: { when: ({ command }) => command === 'test', ...rules } } } };
    const [ls, test] = ['ls', 'test'].map((command) => ({ tool: 'shell', command }));
    expect(await runOnNewPolicy(tools, ls, test, ls, test)).toBe(`ok ok ok ${reason}`);
  });

  it('have checks of their own', async () => {
    const tools = { pay: { cases: { big: { when: ({ amount }) => amount > 9, checks: [() => false] } } } };
    expect(await runOnNewPolicy(tools, createPayCall(1), createPayCall(10))).toBe('ok check');
  });

  it('whose succeeded throws leave the call in doubt, and the log says why', async () => {
    const policy = createTestPolicy({
      pay: { cases: { all: { when: () => true, maxCalls: 1, succeeded: (output) => output.ok } } },
    });
    const run = policy.createRun();
    await runSteps(run, 'pay');
    expect([run.inDoubt.length, policy.warnings]).toEqual([1, [expect.stringContaining('It threw: TypeError')]]);
  });

  it('whose when throws restrict the call, and are not unlocked by it', async () => {
    expect(await runOnNewPolicy({ shell: { cases } }, createShellCall(undefined))).toBe('requires');
    const tools = { shell: { cases: { test: cases.test } }, ship: { requires: ['shell.test'] } };
    expect(await runOnNewPolicy(tools, createShellCall(undefined), 'ship')).toBe('ok requires');
  });
});

describe('a snapshot', () => {
  it('does not grow with the number of calls', async () => {
    const run = createTestPolicy({
      read: {},
      edit: {
        limits: [
          { max: 1e6, since: ['<user>'] },
          { max: 1e9, sum: 'n' },
          { max: 1e6, withinMs: 10 },
        ],
      },
      commit: { requires: [{ tool: 'read', since: ['edit'] }] },
    }).createRun();
    let n = 0;
    async function measureSnapshot(rounds) {
      for (let index = 0; index < rounds; index++) {
        vi.setSystemTime(++n * 100);
        await runSteps(
          run,
          '<user>',
          { tool: 'edit', n },
          { tool: 'read', n, output: { error: 'gone' } },
          'read',
          'commit',
        );
      }
      return JSON.stringify(run.snapshot()).replace(/\d+/g, '0').length;
    }
    expect(await measureSnapshot(20)).toBe(await measureSnapshot(200));
  });

  it('stores a counter under the same key in every release', async () => {
    const run = createTestPolicy({ pay: { limits: [{ max: 9, sum: 'amount', same: 'card' }] } }).createRun();
    await runSteps(run, createPayCall(1, { card: 'a' }), createPayCall(1));
    const prefix = '["pay","input.card","sum of input.amount"]';
    expect(run.snapshot().tallies.map(([key]) => key)).toEqual(['["pay"]', `${prefix}"a"`, prefix]);
  });

  it('holds the same hash of an id in every release', async () => {
    const run = createTestPolicy({ read: {} }).createRun();
    await run.userMessage('message-1');
    expect(run.snapshot().messageIds).toEqual(['103013esfc45']);
  });

  it.each(['turn', 'messageIds', 'tallies', 'facts', 'open'])('is refused if an item of %s is damaged', (field) => {
    const policy = createTestPolicy({ read: {} });
    const state = { ...policy.createRun().snapshot(), [field]: [[true]] };
    expect(() => policy.createRun({ state })).toThrow(`Damaged snapshot.${field}.0`);
  });

  describe('of format 1', () => {
    const refund = { tool: 'refund', orderId: 'Z' };
    const openRun = (rules, options = {}) =>
      createTestPolicy({ lookup: {}, draft: {}, refund: rules }).createRun({ state: { ...V1, open: [] }, ...options });

    it('restricts until a new since event, and meets no requires that has since', async () => {
      expect(await runSteps(openRun({ limits: [{ max: 1, since: ['lookup'] }] }), refund, 'lookup', refund)).toBe(
        'limit ok ok',
      );
      const sinceRules = { requires: [{ tool: 'lookup', since: ['draft'] }] };
      expect(await runSteps(openRun(sinceRules), refund, 'lookup', refund)).toBe('requires ok ok');
    });

    it('counts a call that was no success toward a limit, and unlocks nothing by it', async () => {
      const state = { ...V1, open: [], facts: [['["refund"]', 2, 0]] };
      const tools = { refund: { maxCalls: 3 }, ship: { requires: ['refund'] } };
      const run = createTestPolicy(tools).createRun({ state });
      expect(await runSteps(run, 'ship', 'refund', 'refund')).toBe('requires ok maxCalls');
    });

    it('unlocks nothing by time, and restricts from when it was first loaded', async () => {
      expect(await runSteps(openRun({ requires: [{ tool: 'lookup', withinMs: 1e15 }] }), refund)).toBe('requires');
      const store = memoryStore();
      await store.save('chat', { ...V1, open: [] }, 0);
      async function runAtTime(time) {
        vi.setSystemTime(time);
        const writes: unknown[] = [];
        const options = { id: 'chat', store, waitUntil: (write) => writes.push(write) };
        const outcome = await runSteps(openRun({ limits: [{ max: 1, withinMs: 1000 }] }, options), refund);
        await Promise.all(writes);
        return outcome;
      }
      expect([await runAtTime(5000), await runAtTime(5900), await runAtTime(6100)]).toEqual(['limit', 'limit', 'ok']);
    });
  });
});

describe('notAfter within a step', () => {
  const createCall = (tool, id) => ({ tool, id });
  const SAME = { ship: {}, cancel: { notAfter: [{ tool: 'ship', same: 'id' }] } };
  const ALL_OF_TOOLS = { a: {}, b: {}, c: {}, pay: { notAfter: [{ allOf: ['a', 'b'] }] } };

  it.each([
    [SAME, [createCall('cancel', 1), createCall('ship', 2), createCall('ship', 1)], 'ok+ok+parallel'],
    [SAME, [createCall('ship', 1), createCall('ship', 1)], 'ok+ok'],
    [ALL_OF_TOOLS, ['a', 'c', 'pay'], 'ok+ok+ok'],
    [ALL_OF_TOOLS, ['pay', 'a', 'b'], 'ok+ok+parallel'],
  ])('refuses only the call that would break it: %#', async (tools, step, expected) => {
    expect(await runOnNewPolicy(tools, step)).toBe(expected);
  });

  it('warns once of a call that breaks it, and not of the call after that', async () => {
    const run = createTestPolicy({ ship: {}, cancel: { notAfter: ['ship'] } }, { strictMode: false }).createRun();
    await runSteps(run, 'ship', ['cancel', 'ship']);
    expect(run.violations.map(({ next }) => next)).toEqual(['cancel']);
  });
});
