import { afterEach, describe, expect, it, vi } from 'vitest';
import { attemptExecute } from '../rules/direct-calls.js';
import { createCallMessage, createResultMessage } from '../stores/chat.js';
import { withFaults } from '../stores/faults.js';
import { PIPELINE, sleep } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';
import { createStoredChat, LIMITED_TOOLS } from './stored-chat.js';

afterEach(() => vi.useRealTimers());

describe('in warn mode', () => {
  const messages = [
    createUserMessage('go'),
    createCallMessage('search', 'call'),
    createResultMessage('search', 'call'),
  ];
  const faults = { load: 'down' };

  it('a run that cannot load starts from its messages', async () => {
    const run = await createStoredChat(PIPELINE, { strictMode: false }).openRun({ faults, messages });
    expect(run.snapshot().position.prev).toBe('search');
  });

  it('a run that cannot load uses its state, if it has one', async () => {
    const { router, openRun } = createStoredChat(PIPELINE, { strictMode: false });
    const run = await openRun({ faults, messages, state: router.createRun().snapshot() });
    expect(run.prev).toBeNull();
  });

  it('calls that cannot be saved still count', async () => {
    const { openRun, verdicts } = createStoredChat(LIMITED_TOOLS, { strictMode: false });
    const run = await openRun({ faults: { save: 'down' }, leaseMs: 1 });
    for (const _ of [1, 2, 3]) await attemptExecute(run, 'email');
    expect(verdicts()).toEqual(['email:maxCalls']);
  });
});

describe('a failed load', () => {
  it.each([
    [new Error('down'), 'down'],
    ['down', 'down'],
    [undefined, 'undefined'],
  ])('keeps %o as its cause', async (cause, detail) => {
    const { openRun, memory } = createStoredChat(PIPELINE);
    const error = await openRun({ store: { ...memory, load: () => Promise.reject(cause) } }).catch((error) => error);
    expect([error.message, error.cause]).toEqual([`[ToolRoute] The store could not load the run: ${detail}`, cause]);
  });

  it('is reported, and is no unhandled rejection when nobody awaits ready', async () => {
    const { router, memory, warnings } = createStoredChat(PIPELINE);
    const unhandled = vi.fn();
    process.once('unhandledRejection', unhandled);
    router.createRun({ id: 'chat', store: withFaults(memory, { load: 'down' }) });
    await sleep();
    process.off('unhandledRejection', unhandled);
    expect([warnings.length, unhandled.mock.calls]).toEqual([1, []]);
  });

  it('is retried for a reset', async () => {
    const { router, memory, openRun } = createStoredChat(PIPELINE);
    await attemptExecute(await openRun(), 'search');
    const pending: unknown[] = [];
    const store = withFaults(memory, { load: { 0: 'down' } });
    router.run({ id: 'chat', store, waitUntil: (promise) => pending.push(promise) }, () => router.reset());
    await Promise.all(pending);
    expect((await openRun()).prev).toBeNull();
  });
});

it('finish() gives no answer before the run has loaded', () => {
  const { router, memory } = createStoredChat({ a: { required: true } });
  expect(() => router.createRun({ id: 'chat', store: memory }).finish()).toThrow('Await `run.ready` first.');
});

describe('timers', () => {
  it('time out a store that has not replied in five seconds', async () => {
    vi.useFakeTimers();
    const { router, memory, warnings } = createStoredChat(PIPELINE);
    router.createRun({ id: 'chat', store: withFaults(memory, { load: 'hang' }) });
    await vi.advanceTimersByTimeAsync(4999);
    expect(warnings).toEqual([]);
    await vi.advanceTimersByTimeAsync(1);
    expect(warnings).toEqual(['[ToolRoute] The store could not load the run: timed out after 5000 ms.']);
  });

  it('are not left to keep a process alive', async () => {
    vi.useFakeTimers();
    await attemptExecute(await createStoredChat(PIPELINE).openRun(), 'search');
    await vi.advanceTimersByTimeAsync(0);
    expect(vi.getTimerCount()).toBe(0);
  });

  it('back off after repeated conflicts, up to a limit', async () => {
    vi.useFakeTimers({ now: 0 });
    const random = vi.spyOn(Math, 'random').mockReturnValue(0.5);
    const { openRun, memory } = createStoredChat(PIPELINE);
    const times: number[] = [];
    const save = async () => !times.push(Date.now());
    attemptExecute(await openRun({ store: { ...memory, save } }), 'search');
    await vi.advanceTimersByTimeAsync(350);
    random.mockRestore();
    expect(times.slice(1).map((time, index) => time - times[index])).toEqual([0, 1, 2, 4, 8, 16, 32, 64, 100, 100]);
  });
});
