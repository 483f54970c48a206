import { afterEach, describe, expect, it, vi } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';
import { sleep } from '../support/routers.js';
import { attemptInStep, createTestPolicy, runSteps, startPendingCall } from './support.js';

afterEach(() => vi.useRealTimers());

describe('two rules with one id', () => {
  const limits = [
    { id: 'budget', max: 50, sum: 'amount', mode: 'warn' },
    { id: 'budget', max: 100, sum: 'amount' },
  ];

  it('both apply to concurrent requests', async () => {
    const [policy, store] = [createTestPolicy({ pay: { limits } }), memoryStore()];
    const calls = [1, 2, 3].map(() =>
      startPendingCall(policy.createRun({ id: 'chat', store }).step(), 'pay', { amount: 60 }),
    );
    await sleep(50);
    expect((await Promise.all(calls.map((call) => call.finish()))).sort()).toEqual(['ok', 'parallel', 'parallel']);
  });

  it('are approved separately', async () => {
    const run = createTestPolicy({ pay: { limits: limits.map((limit) => ({ ...limit, mode: 'ask' })) } }).createRun();
    const asked = await run.step().add('pay', { amount: 60 });
    await runSteps(run, { tool: 'pay', amount: 50 });
    await expect(asked.start({ approved: true })).rejects.toMatchObject({ reason: 'limit' });
  });
});

describe('facts', () => {
  const totals = defineFacts<number>('totals');
  const orders = defineFacts<string>('orders');

  it.each([
    ['getOrInsert', (table) => table.getOrInsert('total', 0)],
    ['getOrInsertComputed', (table) => table.getOrInsertComputed('total', () => 0)],
  ])('are read by %s', async (_, readTotal) => {
    const pay = {
      checks: [({ amount }, facts) => readTotal(facts(totals)) + amount <= 100],
      remember: (_output, facts, { amount }) => facts(totals).set('total', readTotal(facts(totals)) + amount),
    };
    expect(await runSteps(createTestPolicy({ pay }).createRun(), ...Array(4).fill({ tool: 'pay', amount: 40 }))).toBe(
      'ok ok check check',
    );
  });

  it('have every method of a Map', async () => {
    let table;
    await runSteps(
      createTestPolicy({ read: { remember: (_output, facts) => (table = facts(totals)) } }).createRun(),
      'read',
    );
    expect(Reflect.ownKeys(Map.prototype).filter((key) => !(key in table))).toEqual([]);
  });

  const ORDERS = {
    lookup: { retryable: true, remember: (status, facts, { id }) => facts(orders).set(id, status) },
    refund: {
      requires: [{ tool: 'lookup', same: 'id' }],
      checks: [({ id }, facts) => facts(orders).get(id) === 'paid'],
    },
  };

  it('of a call are stored while an earlier call of its step hangs', async () => {
    vi.useFakeTimers();
    const [policy, store] = [createTestPolicy(ORDERS), memoryStore()];
    const step = policy.createRun({ id: 'chat', store }).step();
    startPendingCall(step, 'lookup', { id: 'A' });
    await attemptInStep(step, 'lookup', { id: 'B', output: 'paid' });
    await vi.advanceTimersByTimeAsync(300_001);
    const requests = [
      { tool: 'refund', id: 'B' },
      { tool: 'refund', id: 'A' },
    ];
    expect(await runSteps(policy.createRun({ id: 'chat', store }), ...requests)).toBe('ok requires');
  });

  it("follow the model's order, whichever call ends first", async () => {
    const log = defineFacts<string>('log');
    const run = createTestPolicy({
      note: { remember: (text, facts) => facts(log).set('all', (facts(log).get('all') ?? '') + text) },
    }).createRun();
    const step = run.step();
    const calls = [0, 1, 2].map(() => startPendingCall(step, 'note'));
    for (const index of [2, 0, 1]) await calls[index].finish(`${index}`);
    expect(run.snapshot().facts).toEqual([['["log","all"]', '"012"']]);
  });

  it("keep another request's write when a step's calls end out of order", async () => {
    const add = {
      remember: (amount, facts) => facts(totals).set('total', facts(totals).getOrInsert('total', 0) + amount),
    };
    const [policy, store] = [createTestPolicy({ add }), memoryStore()];
    const step = policy.createRun({ id: 'chat', store }).step();
    const [first, second] = [startPendingCall(step, 'add'), startPendingCall(step, 'add')];
    await second.finish(10);
    await runSteps(policy.createRun({ id: 'chat', store }), { tool: 'add', output: 100 });
    await first.finish(1);
    expect((await store.load('chat')).snapshot.facts).toEqual([['["totals","total"]', '111']]);
  });

  it.each([
    ['a retryable lookup', {}, 'ok'],
    ['a tool that may have an effect', { retryable: false }, 'parallel'],
    ['a tool with checks of its own', { checks: [() => true] }, 'parallel'],
  ])('that %s of a dead process might write: %#', async (_, fields, expected) => {
    const [policy, store] = [createTestPolicy({ ...ORDERS, lookup: { ...ORDERS.lookup, ...fields } }), memoryStore()];
    const openRun = () => policy.createRun({ id: 'chat', store });
    await runSteps(openRun(), { tool: 'lookup', id: 'B', output: 'paid' });
    startPendingCall(openRun().step(), 'lookup', { id: 'A' });
    await sleep();
    expect(await runSteps(openRun(), { tool: 'refund', id: 'B' })).toBe(expected);
  });
});

describe('a slow call counts in the period in which it started', () => {
  it.each([0, 1, 2])('when it ends after %i calls of the next turn', async (count) => {
    const run = createTestPolicy({ send: { limits: [{ max: 2, since: ['<user>'] }] } }).createRun();
    const slow = startPendingCall(run.step(), 'send');
    const before = await runSteps(run, '<user>', ...Array(count).fill('send'));
    await slow.finish();
    expect(`${before} ${await runSteps(run, ...Array(3 - count).fill('send'))}`.trim()).toBe('ok ok limit');
  });

  it('and a slow call in `since` clears only what started before it', async () => {
    const run = createTestPolicy({ review: {}, send: { limits: [{ max: 2, since: ['review'] }] } }).createRun();
    await runSteps(run, 'send');
    const review = startPendingCall(run.step(), 'review');
    await runSteps(run, 'send');
    await review.finish();
    expect(await runSteps(run, 'send', 'send')).toBe('ok limit');
  });
});
