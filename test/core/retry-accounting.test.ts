import { afterEach, describe, expect, it, vi } from 'vitest';
import { reconcileWithHistory } from '../../src/runtime/history.js';
import { getHostRun } from '../../src/runtime/run.js';
import { memoryStore } from '../../src/testing.js';
import { createTestPolicy, FAILED, runSteps } from './support.js';

afterEach(() => vi.useRealTimers());

const HOUR_MS = 3_600_000;
const ONCE = { same: 'orderId', retryWithinMs: HOUR_MS };
const BUDGET = { max: 100, sum: 'amount' };
const createRefundCall = (orderId, amount, fields = {}) => ({ tool: 'refund', orderId, amount, ...fields });
const advanceClock = (durationMs) => vi.setSystemTime(Date.now() + durationMs);

function createFixture(rules, otherTools = {}) {
  const policy = createTestPolicy({ refund: rules, ...otherTools });
  const store = memoryStore();
  return (id = 'chat') => policy.createRun({ id, store });
}

describe('a call that `once` admits with a key of its own is no retry for the limits of its run', () => {
  it('in warn mode, after retryWithinMs', async () => {
    const openRun = createFixture({ once: { ...ONCE, mode: 'warn' }, limits: [BUDGET] });
    await runSteps(openRun(), createRefundCall('A', 60, FAILED));
    advanceClock(2 * HOUR_MS);
    expect(
      await runSteps(openRun(), createRefundCall('A', 60), createRefundCall('A', 40), createRefundCall('B', 1)),
    ).toBe('limit ok limit');
  });

  it('in warn mode, with no shared store', async () => {
    const run = createTestPolicy({ refund: { once: { ...ONCE, mode: 'warn' }, limits: [BUDGET] } }).createRun();
    const attempt = createRefundCall('A', 40, FAILED);
    expect(await runSteps(run, attempt, attempt, attempt)).toBe('ok ok limit');
  });

  it('when it is approved', async () => {
    const openRun = createFixture({ once: { ...ONCE, mode: 'ask' }, limits: [BUDGET] });
    await runSteps(openRun(), createRefundCall('A', 60, FAILED));
    advanceClock(2 * HOUR_MS);
    const call = await openRun().step().add('refund', { orderId: 'A', amount: 60 });
    await expect(call.start({ approved: true })).rejects.toMatchObject({ reason: 'limit' });
  });

  it('but a retry with the same key is, in warn mode too', async () => {
    const run = createFixture({ once: { ...ONCE, mode: 'warn' }, limits: [BUDGET] })();
    expect(
      await runSteps(run, createRefundCall('A', 60, FAILED), createRefundCall('A', 60), createRefundCall('B', 40)),
    ).toBe('ok ok ok');
    expect(run.violations).toEqual([]);
  });
});

describe('an attempt stays counted where its retry is not', () => {
  it('in a case', async () => {
    const cases = { large: { when: ({ amount }) => amount > 50, maxCalls: 1 } };
    const run = createFixture({ once: ONCE, cases })();
    expect(
      await runSteps(run, createRefundCall('A', 60, FAILED), createRefundCall('A', 10), createRefundCall('B', 60)),
    ).toBe('ok ok maxCalls');
  });

  it('under another value of `same`', async () => {
    const run = createFixture({ once: ONCE, limits: [{ max: 1, same: 'card' }] })();
    const steps = [
      createRefundCall('A', 1, { card: 1, ...FAILED }),
      createRefundCall('A', 1, { card: 2 }),
      createRefundCall('B', 1, { card: 1 }),
    ];
    expect(await runSteps(run, ...steps)).toBe('ok ok limit');
  });
});

it('an attempt in doubt that has left the window of `once` is a separate operation, in its own run too', async () => {
  const openRun = createFixture({ once: { ...ONCE, withinMs: 2 * HOUR_MS }, limits: [BUDGET] });
  await runSteps(openRun(), createRefundCall('A', 50, FAILED));
  advanceClock(3 * HOUR_MS);
  expect(await runSteps(openRun(), createRefundCall('A', 50), createRefundCall('B', 1))).toBe('ok limit');
});

describe('history does not count again', () => {
  /** Makes one call for each output, and returns their transcript. */
  async function recordCalls(run, input, outputs) {
    const events = [];
    for (const [index, output] of outputs.entries()) {
      const id = `call-${index}`;
      await run.step().call('refund', input, () => output, { id });
      const recordedResult = { kind: 'returned', output };
      events.push(
        { type: 'step' },
        { type: 'call', tool: 'refund', id, input },
        { type: 'result', id, recordedResult },
      );
    }
    return events;
  }
  async function reconcileRun(run, events) {
    await run.ready;
    reconcileWithHistory(getHostRun(run), () => events);
    return run;
  }

  it('an attempt that a retry took over', async () => {
    const openRun = createFixture({ once: ONCE, limits: [BUDGET] });
    const events = await recordCalls(openRun(), { orderId: 'A', amount: 60 }, [FAILED.output, 'refunded']);
    expect(
      await runSteps(await reconcileRun(openRun(), events), createRefundCall('B', 40), createRefundCall('C', 1)),
    ).toBe('ok limit');
  });

  it('the attempts at an operation that was resolved as failed', async () => {
    const openRun = createFixture({ once: ONCE });
    const run = openRun();
    const events = await recordCalls(run, { orderId: 'A' }, [FAILED.output, FAILED.output]);
    await run.resolve(run.inDoubt[0], 'failed');
    expect(await runSteps(await reconcileRun(openRun(), events), createRefundCall('A', 1))).toBe('ok');
  });

  it('a call that was resolved with an output', async () => {
    const openRun = createFixture({}, { cancel: { notAfter: [{ tool: 'refund', same: { id: 'output.id' } }] } });
    const run = openRun();
    const events = await recordCalls(run, {}, [FAILED.output]);
    await run.resolve(run.inDoubt[0], 'succeeded', { output: { id: 1 } });
    const steps = [1, 2].map((id) => ({ tool: 'cancel', id }));
    expect(await runSteps(await reconcileRun(openRun(), events), ...steps)).toBe('notAfter ok');
  });
});

it("another customer's call in the same conversation is a separate operation", async () => {
  const policy = createTestPolicy({ refund: { once: { ...ONCE, per: 'customer' }, limits: [BUDGET] } });
  const store = memoryStore();
  const openRun = (customer) => policy.createRun({ id: 'group', store, keys: { customer } });
  await runSteps(openRun('c1'), createRefundCall('A', 50, FAILED));
  expect(await runSteps(openRun('c2'), createRefundCall('A', 50), createRefundCall('B', 1))).toBe('ok limit');
  expect(await runSteps(openRun('c1'), createRefundCall('A', 50))).toBe('ok');
});
