import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { attemptInStep, createTestPolicy, runSteps, startPendingCall } from './support.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => {
  vi.unstubAllGlobals();
  vi.useRealTimers();
});

const SERIAL = { edit: { serial: true } };
const CODER = { edit: {}, test: {}, commit: { requires: [{ tool: 'test', since: [{ tool: 'edit', same: 'repo' }] }] } };
const createEntryRules = (...nextAllowed) => ({ entry: true, nextAllowed });

describe('the second call of a step', () => {
  async function startsImmediately(tools, first, second, input = {}) {
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, 'test');
    const step = run.step();
    startPendingCall(step, first, { repo: 'a' });
    const call = startPendingCall(step, second, { repo: 'a', ...input });
    await vi.advanceTimersByTimeAsync(0);
    return call.hasStarted;
  }

  it.each([
    ['one whose work it would make stale', CODER, 'commit', 'edit'],
    [
      'one with as many successors, but others',
      { a: createEntryRules('b', 'a'), b: createEntryRules('b', 'c'), c: createEntryRules() },
      'a',
      'b',
    ],
  ])('waits for %s', async (_, ...args) => expect(await startsImmediately(...args)).toBe(false));

  it.each([
    ['it is serial, and the first is of another tool', { ...SERIAL, read: {} }, 'read', 'edit'],
    ['serial is false', { edit: { serial: false } }, 'edit', 'edit'],
    ['it has checks, and the first remembers nothing', { a: {}, b: { checks: [() => true] } }, 'a', 'b'],
    ['the first would make only other work stale', CODER, 'edit', 'commit', { repo: 'b' }],
    ['it would make stale nothing that the first needs', CODER, 'test', 'edit'],
  ])('starts at once if %s', async (_, ...args) => expect(await startsImmediately(...args)).toBe(true));
});

describe('a call that waits for an earlier one', () => {
  it('waits one second for it to start', async () => {
    const step = createTestPolicy(SERIAL).createRun().step();
    const first = await step.add('edit', {});
    const second = attemptInStep(step, 'edit');
    await vi.advanceTimersByTimeAsync(900);
    await first.run(() => 'done');
    expect([await second, vi.getTimerCount()]).toEqual(['ok', 0]);
  });

  it('is refused after that second', async () => {
    const run = createTestPolicy(SERIAL).createRun();
    const step = run.step();
    await step.add('edit', {});
    attemptInStep(step, 'edit');
    await vi.advanceTimersByTimeAsync(1000);
    expect(run.violations).toMatchObject([{ reason: 'parallel' }]);
  });

  it('breaks its rule once, however many calls it cannot wait for', async () => {
    const run = createTestPolicy(SERIAL).createRun();
    const step = run.step();
    for (let index = 0; index < 2; index++) await (await step.add('edit', {})).wait();
    await attemptInStep(step, 'edit');
    expect(run.violations).toMatchObject([{ rules: [{ id: 'edit.serial' }] }]);
  });

  it('is refused when the lease of that call has ended', async () => {
    const run = createTestPolicy(SERIAL).createRun({ leaseMs: 5000 });
    const step = run.step();
    startPendingCall(step, 'edit');
    attemptInStep(step, 'edit');
    await vi.advanceTimersByTimeAsync(5000);
    expect(run.violations).toMatchObject([{ reason: 'parallel' }]);
  });

  it('stops when its signal fires, and is no violation', async () => {
    const run = createTestPolicy(SERIAL).createRun();
    const step = run.step();
    const controller = new AbortController();
    startPendingCall(step, 'edit');
    startPendingCall(step, 'edit');
    const third = step.call('edit', {}, vi.fn(), { signal: controller.signal });
    await vi.advanceTimersByTimeAsync(10);
    controller.abort('stop');
    await expect(third).rejects.toBe('stop');
    expect(run.violations).toEqual([]);
  });

  it('does not wait for one that is blocked', async () => {
    const step = createTestPolicy({ edit: { serial: true, checks: [({ ok }) => ok] } })
      .createRun()
      .step();
    await step.add('edit', { ok: false });
    expect(await attemptInStep(step, 'edit', { ok: true })).toBe('ok');
  });

  it('where timers are forbidden, waits for one that runs and for no other', async () => {
    vi.stubGlobal('setTimeout', () => {
      throw new Error('No timers in a workflow.');
    });
    const run = createTestPolicy(SERIAL).createRun();
    expect(await runSteps(run, ['edit', 'edit'])).toBe('ok+ok');
    const step = run.step();
    await step.add('edit', {});
    expect(await attemptInStep(step, 'edit')).toBe('parallel');
  });
});
