import { afterEach, describe, expect, it, vi } from 'vitest';
import { getOutcomeCounts } from '../stores/chat.js';
import { withFaults } from '../stores/faults.js';
import { memoryStore } from '../stores/memory-store.js';
import { PIPELINE, sleep } from '../support/routers.js';
import { createTestPolicy, runSteps, startPendingCall } from './support.js';

afterEach(() => vi.useRealTimers());

function createStoredFixture(tools) {
  const policy = createTestPolicy(tools);
  const memory = memoryStore();
  const openRun = (store = memory, more = {}) => policy.createRun({ id: 'chat', store, ...more });
  return { policy, memory, openRun, snapshot: async () => (await memory.load('chat')).snapshot };
}

/** The store, with a delay in each operation. */
const withLatency = (store) => ({
  ...store,
  load: (id) => store.load(id).finally(() => sleep(1)),
  save: (...args) => sleep(1).then(() => store.save(...args)),
});

describe('a write that fails', () => {
  it('is retried in the background, so the last call of a request still counts', async () => {
    vi.useFakeTimers();
    const { openRun, memory } = createStoredFixture(PIPELINE);
    await runSteps(openRun(withFaults(memory, { save: { 3: 'down', 4: 'down', 5: 'down' } })), 'search', 'review');
    await vi.advanceTimersByTimeAsync(1000);
    expect(await runSteps(openRun(), 'review', 'commit')).toBe('order ok');
  });

  it('is retried by one loop with backoff, and by a new one after that has succeeded', async () => {
    vi.useFakeTimers();
    const { openRun, memory, snapshot } = createStoredFixture(PIPELINE);
    const faults = { save: 'down' };
    const store = withFaults(memory, faults);
    const run = openRun(store);
    for (const id of ['a', 'b', 'c']) await run.userMessage(id);
    await vi.advanceTimersByTimeAsync(10_000);
    expect([vi.getTimerCount(), store.counts.save < 20]).toEqual([1, true]);

    faults.save = undefined;
    await vi.advanceTimersByTimeAsync(10_000);
    faults.save = { [store.counts.save]: 'down' };
    await run.userMessage('d');
    await vi.advanceTimersByTimeAsync(10_000);
    expect((await snapshot()).messageIds).toHaveLength(4);
  });

  it('is abandoned when the lease has ended', async () => {
    vi.useFakeTimers();
    const { openRun, memory } = createStoredFixture(PIPELINE);
    await runSteps(openRun(withFaults(memory, { save: 'down' }), { leaseMs: 10_000 }), 'search');
    await vi.advanceTimersByTimeAsync(9000);
    expect(vi.getTimerCount()).toBe(1);
    await vi.advanceTimersByTimeAsync(10_000);
    expect(vi.getTimerCount()).toBe(0);
  });

  it('blocks no call whose reservation arrives after its timeout', async () => {
    vi.useFakeTimers();
    const { openRun, memory, snapshot } = createStoredFixture({ refund: { maxCalls: 1 } });
    const stall = sleep(12_000);
    const stalling = { ...memory, save: (...args) => stall.then(() => memory.save(...args)) };
    const outcome = runSteps(openRun(stalling), 'refund');
    await vi.advanceTimersByTimeAsync(30_000);
    expect([await outcome, (await snapshot()).open]).toEqual([expect.stringContaining('could not save'), []]);
    expect(await runSteps(openRun(), 'refund')).toBe('ok');
  });
});

it('runs all of 200 concurrent requests, and leaves nothing open', async () => {
  vi.useFakeTimers();
  const { openRun, memory, snapshot } = createStoredFixture({ note: {} });
  const outcomes = Promise.all(Array.from({ length: 200 }, () => runSteps(openRun(withLatency(memory)), 'note')));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(new Set(await outcomes)).toEqual(new Set(['ok']));
  expect([getOutcomeCounts(await snapshot(), 'note'), (await snapshot()).open]).toEqual([{ succeeded: 200 }, []]);
});

describe('a store that loses the run', () => {
  const tools = { login: {}, pay: { requires: ['login'], maxCalls: 2 }, note: {} };

  const RUN_LOST_MESSAGE = 'it was deleted, expired or rolled back during this request';

  it.each([
    ['alone', []],
    ['after another request has created it again', ['note']],
  ])('is never written back, and restricted calls fail, %s', async (_, others) => {
    const { openRun, memory } = createStoredFixture(tools);
    await runSteps(openRun(), 'login', 'pay');
    const run = openRun();
    await run.ready;
    memory.values.clear();
    await runSteps(openRun(), ...others);
    const before = await memory.load('chat');
    expect([await runSteps(run, 'pay'), await runSteps(run, 'note')]).toEqual([
      expect.stringContaining(RUN_LOST_MESSAGE),
      'ok',
    ]);
    expect(await memory.load('chat')).toEqual(before);
  });

  it('while a body runs is not written back by its result', async () => {
    const { openRun, memory } = createStoredFixture({ refund: { maxCalls: 1 } });
    const refund = startPendingCall(openRun().step(), 'refund');
    await sleep();
    memory.values.clear();
    expect([refund.hasStarted, await refund.finish(), memory.values.size]).toEqual([true, 'ok', 0]);
  });

  it('to an older copy does not let the request repeat a call', async () => {
    const { openRun, memory } = createStoredFixture({ note: {}, refund: { limits: [{ max: 1, same: 'id' }] } });
    const run = openRun();
    await runSteps(run, 'note');
    const olderCopy = memory.values.get('chat');
    await runSteps(run, { tool: 'refund', id: 1 });
    memory.values.set('chat', olderCopy);
    expect(await runSteps(run, { tool: 'refund', id: 2 })).toContain(RUN_LOST_MESSAGE);
    expect(await runSteps(run, { tool: 'refund', id: 1 })).toBe('limit');
  });

  it('can be started again with reset()', async () => {
    const { openRun, memory } = createStoredFixture(tools);
    const run = openRun();
    await runSteps(run, 'login', 'pay');
    memory.values.clear();
    await run.reset();
    expect([await runSteps(run, 'pay', 'login'), await runSteps(openRun(), 'pay')]).toEqual(['requires ok', 'ok']);
  });
});

describe('reset()', () => {
  it.each([true, false])('gives the next request a new run, awaited: %s', async (awaited) => {
    const { openRun, memory } = createStoredFixture({ pay: { maxCalls: 1 } });
    const store = withLatency(memory);
    await runSteps(openRun(store), 'pay');
    const reset = openRun(store).reset();
    if (awaited) await reset;
    expect(await runSteps(openRun(store), 'pay')).toBe('ok');
  });

  it('lets no call from before it unlock anything', async () => {
    const { openRun } = createStoredFixture({ login: {}, pay: { requires: ['login'] } });
    const login = startPendingCall(openRun().step(), 'login');
    await sleep();
    await openRun().reset();
    await login.finish();
    expect(await runSteps(openRun(), 'pay')).toBe('requires');
  });

  it('rejects if the store does not have it', async () => {
    const { openRun, memory } = createStoredFixture(PIPELINE);
    await expect(openRun(withFaults(memory, { save: { 0: 'down' } })).reset()).rejects.toThrow('connection refused');
  });
});

it('resolve() refuses a call that is not in doubt, and an outcome that it does not know', async () => {
  const run = createStoredFixture({ pay: { maxCalls: 1 } }).openRun();
  await runSteps(run, { tool: 'pay', output: { ok: false } });
  const [call] = run.inDoubt as any;
  await expect(run.resolve(call, 'done' as any)).rejects.toThrow("expected 'succeeded' or 'failed'");
  await run.resolve(call, 'failed');
  await expect(run.resolve(call, 'failed')).rejects.toThrow('not in doubt');
});

it('a store that is down stops a call in warn mode too, if one rule blocks', async () => {
  const policy = createTestPolicy(
    { read: { maxCalls: 1 }, pay: { mode: 'block', maxCalls: 1 } },
    { strictMode: false },
  );
  const run = policy.createRun({ id: 'chat', store: withFaults(memoryStore(), { load: 'down' }) });
  expect(await runSteps(run, 'pay')).toContain('The store could not load the run');
});

it('a store that is down stops a call in strict mode, also if no rule blocks', async () => {
  const run = createStoredFixture({ read: {} }).openRun(withFaults(memoryStore(), { load: 'down' }));
  expect(await runSteps(run, 'read')).toContain('The store could not load the run');
});

it('the write of a user message goes to waitUntil', async () => {
  const { openRun, memory, snapshot } = createStoredFixture(PIPELINE);
  const writes: unknown[] = [];
  openRun(withLatency(memory), { waitUntil: (write) => writes.push(write) }).userMessage('one');
  await Promise.all(writes);
  expect((await snapshot()).messageIds).toHaveLength(1);
});

it('a call that a crashed request left running is in doubt after five minutes', async () => {
  vi.useFakeTimers();
  const { openRun } = createStoredFixture({ pay: { maxCalls: 1 } });
  const crashed = openRun();
  startPendingCall(crashed.step(), 'pay');
  await vi.advanceTimersByTimeAsync(300_001);
  const later = openRun();
  await later.ready;
  expect([crashed.inDoubt.length, later.inDoubt.length]).toEqual([1, 1]);
});
