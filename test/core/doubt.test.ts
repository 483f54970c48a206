import { runInNewContext } from 'node:vm';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { withFaults } from '../stores/faults.js';
import { memoryStore } from '../stores/memory-store.js';
import { attemptInStep, createTestPolicy, FAILED, runSteps, startPendingCall } from './support.js';

afterEach(() => vi.useRealTimers());

const TIMEOUT = new DOMException('slow', 'TimeoutError');
const callAndThrow = (run, tool, error) => attemptInStep(run.step(), tool, {}, () => Promise.reject(error));

describe('a throw', () => {
  const circular = new Error('again');
  circular.cause = circular;

  it.each([
    ['a plain error', new Error('no')],
    ['an error that is its own cause', circular],
    ['an error that a timeout caused', new Error('no', { cause: TIMEOUT })],
  ])('of %s is in doubt, whatever the next input', async (_, error) => {
    const policy = createTestPolicy({ pay: { maxCalls: 1 } });
    const run = policy.createRun();
    await callAndThrow(run, 'pay', error);
    expect([run.inDoubt, await runSteps(run, { tool: 'pay', reason: 'other' })]).toMatchObject([
      [{ tool: 'pay' }],
      'maxCalls',
    ]);
    expect(policy.warnings).toEqual([expect.stringMatching(/`retryable`.*`succeeded`.*resolve/)]);
  });

  it('is a plain failure only if a retryable function returns true', async () => {
    const run = createTestPolicy({ pay: { maxCalls: 1, retryable: (error) => error.message === 'busy' } }).createRun();
    await callAndThrow(run, 'pay', new Error('busy'));
    expect(await callAndThrow(run, 'pay', new Error('reset'))).toBe('reset');
    expect(await runSteps(run, 'pay')).toBe('maxCalls');
  });

  it('restricts another tool too', async () => {
    const run = createTestPolicy({ pay: {}, cancel: { maxCalls: 5, notAfter: ['pay'] } }).createRun();
    await callAndThrow(run, 'pay', new Error('no'));
    expect(await runSteps(run, 'cancel')).toBe('notAfter');
  });
});

it('a refusal has inDoubt only if the call in doubt would have unlocked it', async () => {
  const run = createTestPolicy({
    read: {},
    sign: { retryable: (error) => error.isError },
    ship: { requires: [{ allOf: ['read', 'sign'] }] },
  }).createRun();
  await runSteps(run, 'read', { tool: 'sign', ...FAILED }, 'ship');
  await callAndThrow(run, 'sign', TIMEOUT);
  await runSteps(run, 'ship');
  expect(run.violations.map(({ inDoubt }) => inDoubt)).toEqual([false, true]);
});

describe('of many calls in doubt', () => {
  const tools = { read: {}, edit: {}, pay: { maxCalls: 1 }, ship: { requires: ['read'] } };

  it('only those that restrict are listed and stored singly', async () => {
    const run = createTestPolicy(tools).createRun();
    const running = startPendingCall(run.step(), 'read');
    await callAndThrow(run, 'pay', TIMEOUT);
    for (let index = 0; index < 12; index++) await callAndThrow(run, 'edit', TIMEOUT);
    expect(run.inDoubt.map(({ tool }) => tool)).toEqual(['pay']);
    expect(run.snapshot().open).toHaveLength(2);
    await running.finish();
  });

  it('one that is not listed still explains an unmet `requires`, without asking for the same call', async () => {
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, { tool: 'read', output: { error: 'not found' } }, 'ship');
    expect(run.violations).toMatchObject([{ reason: 'requires', inDoubt: true }]);
    expect(run.violations[0].message).toContain('its result looked like an error');
    expect(run.violations[0].message).not.toContain("call 'read' first");
  });
});

describe('a call that outlives its lease', () => {
  it.each([
    ['a success ends the doubt', 'paid', 0],
    ['a failure does not', FAILED.output, 1],
  ])('is in doubt, and %s', async (_, output, left) => {
    vi.useFakeTimers();
    const run = createTestPolicy({ pay: { maxCalls: 1 } }).createRun({ leaseMs: 100 });
    const call = startPendingCall(run.step(), 'pay');
    await vi.advanceTimersByTimeAsync(200);
    await call.finish(output);
    expect([run.inDoubt.length, await runSteps(run, 'pay')]).toEqual([left, 'maxCalls']);
  });

  it('has none in memory, and five minutes in a snapshot', async () => {
    vi.useFakeTimers();
    const policy = createTestPolicy({ pay: { maxCalls: 1 } });
    const run = policy.createRun();
    startPendingCall(run.step(), 'pay');
    const copy = policy.createRun({ state: run.snapshot() });
    await vi.advanceTimersByTimeAsync(300_000);
    expect([run.inDoubt.length, copy.inDoubt.length]).toEqual([0, 1]);
  });

  it('keeps the end of its lease through later snapshots', async () => {
    vi.useFakeTimers();
    const policy = createTestPolicy({ pay: { maxCalls: 1 } });
    const run = policy.createRun({ leaseMs: 100 });
    startPendingCall(run.step(), 'pay');
    await vi.advanceTimersByTimeAsync(200);
    expect(policy.createRun({ state: run.snapshot() }).inDoubt).toHaveLength(1);
  });
});

describe('resolve()', () => {
  it('refuses a call that is still running, and what is no call', async () => {
    const run = createTestPolicy({ pay: {} }).createRun();
    startPendingCall(run.step(), 'pay');
    await expect(run.resolve(run.snapshot().open[0], 'failed')).rejects.toThrow('running within its lease');
    await expect(run.resolve('pay', 'failed')).rejects.toThrow('takes a call of run.inDoubt');
  });

  it.each([
    ['its successors', {}, ['ship']],
    ['nothing that nextWhen would have to choose', { nextWhen: () => ['ship'] }, []],
  ])('as a success unlocks %s', async (_, more, expected) => {
    const run = createTestPolicy({
      pay: { nextAllowed: ['ship'], maxCalls: 1, ...more },
      ship: { nextAllowed: [] },
    }).createRun();
    await callAndThrow(run, 'pay', TIMEOUT);
    await run.resolve(run.inDoubt[0], 'succeeded');
    expect(run.legalNext()).toEqual(expected);
  });

  it('settles a call of a tool that has left the policy', async () => {
    const before = createTestPolicy({ pay: { maxCalls: 1 } }).createRun();
    await callAndThrow(before, 'pay', TIMEOUT);
    const run = createTestPolicy({ read: {} }).createRun({ state: before.snapshot() });
    await run.resolve(before.inDoubt[0], 'succeeded');
    expect(run.snapshot().open).toEqual([]);
  });

  async function createStoredDoubt() {
    const memory = memoryStore();
    const openRun = (store = memory) => createTestPolicy({ pay: { maxCalls: 2 } }).createRun({ id: 'chat', store });
    const run = openRun();
    await callAndThrow(run, 'pay', TIMEOUT);
    return { memory, openRun, call: run.inDoubt[0] };
  }

  it('counts a call once when two people settle it at the same time', async () => {
    const { openRun, call } = await createStoredDoubt();
    await Promise.all([openRun().resolve(call, 'succeeded'), openRun().resolve(call, 'succeeded')]);
    expect(await runSteps(openRun(), 'pay', 'pay')).toBe('ok maxCalls');
  });

  it('rejects if the store is down, and keeps retrying', async () => {
    vi.useFakeTimers();
    const { openRun, call, memory } = await createStoredDoubt();
    await expect(openRun(withFaults(memory, { save: { 0: 'down' } })).resolve(call, 'failed')).rejects.toThrow('save');
    await vi.advanceTimersByTimeAsync(1000);
    expect(await runSteps(openRun(), 'pay', 'pay')).toBe('ok ok');
  });
});

it('a returned Error from another realm unlocks nothing', async () => {
  const run = createTestPolicy({ lookup: {}, refund: { requires: ['lookup'] } }).createRun();
  expect(await runSteps(run, { tool: 'lookup', output: runInNewContext('new Error()') }, 'refund')).toBe('ok requires');
});
