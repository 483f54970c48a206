import { describe, expect, it, vi } from 'vitest';
import { announceCall, attemptExecute, startSuspendedCall } from '../rules/direct-calls.js';
import { withFaults } from '../stores/faults.js';
import { PIPELINE } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';
import { createStoredChat, LIMITED_TOOLS } from './stored-chat.js';

/** Either may come first, and only `b` may follow `a`. */
const A_THEN_B = { a: { nextAllowed: ['b'], entry: true }, b: { nextAllowed: [], entry: true } };

/** The same, but their order does not matter, so they may run at once. */
const SAME_SUCCESSORS = { ...A_THEN_B, b: { nextAllowed: ['b'], entry: true } };

describe('when another request has written first', () => {
  it('what was already saved is not counted again', async () => {
    const { openRun } = createStoredChat(LIMITED_TOOLS);
    const run = await openRun();
    await attemptExecute(run, 'email');
    await attemptExecute(await openRun(), 'note');
    expect([await attemptExecute(run, 'email'), await attemptExecute(run, 'email')]).toEqual(['ok', 'maxCalls']);
  });

  it('a running call of the same step is not counted twice', async () => {
    const { openRun } = createStoredChat(LIMITED_TOOLS);
    const run = await openRun();
    const options = { toolCallId: 'first', messages: [createUserMessage('go')] };
    await announceCall(run, 'email', options);
    const second = await announceCall(run, 'email', { ...options, toolCallId: 'second' });
    await startSuspendedCall(run, 'email', {}, options);
    await attemptExecute(await openRun(), 'note');
    expect(await second()).toBe('ok');
  });

  it('a write that changed nothing is not mistaken for its own write', async () => {
    const { openRun, memory } = createStoredChat(LIMITED_TOOLS);
    const run = await openRun();
    await attemptExecute(run, 'note');
    const { snapshot, revision } = await memory.load('chat');
    await memory.save('chat', snapshot, revision);
    await startSuspendedCall(run, 'email');
    expect((await memory.load('chat')).snapshot.open).toMatchObject([{ tool: 'email' }]);
  });

  it("a model's call is evaluated again", async () => {
    const { openRun } = createStoredChat(A_THEN_B);
    const [first, second] = [await announceCall(await openRun(), 'b'), await announceCall(await openRun(), 'b')];
    expect([await first(), await second()]).toEqual(['ok', 'order']);
  });

  it('a call that was stored as waiting is evaluated again', async () => {
    const { openRun } = createStoredChat(LIMITED_TOOLS);
    const run = await openRun();
    const execute = await announceCall(run, 'email');
    await attemptExecute(run, 'email');
    await attemptExecute(await openRun(), 'email');
    expect(await execute()).toBe('maxCalls');
  });

  it.each([
    ['has ended', (run) => attemptExecute(run, 'a')],
    ['is running', (run) => startSuspendedCall(run, 'a')],
  ])('a call is ordered after one that %s', async (_, begin) => {
    const { openRun, loadSnapshot } = createStoredChat(SAME_SUCCESSORS);
    const [first, second] = [await openRun(), await openRun()];
    const finishA = await begin(first);
    const finishB = await startSuspendedCall(second, 'b');
    if (typeof finishA === 'function') await finishA();
    await finishB();
    expect((await loadSnapshot()).position.prev).toBe('b');
  });

  it("a call that would have to wait for the other request's is refused", async () => {
    const { openRun } = createStoredChat(A_THEN_B);
    const [first, second] = [await openRun(), await openRun()];
    await startSuspendedCall(first, 'a');
    expect(await attemptExecute(second, 'b')).toBe('parallel');
  });
});

describe('a write that is sent again after another request has built on it', () => {
  /** The first save arrives, `interleave` runs, and the client sends it again. */
  function createResendingStore(memory, interleave) {
    const save = vi.fn(memory.save).mockImplementationOnce(async (...args) => {
      await memory.save(...args);
      await interleave();
      return memory.save(...args);
    });
    return { ...memory, save };
  }

  it('leaves a client-side call waiting once', async () => {
    const { openRun, memory, loadSnapshot } = createStoredChat({
      ...LIMITED_TOOLS,
      ask: { execute: undefined },
    });
    const store = createResendingStore(memory, async () => attemptExecute(await openRun(), 'note'));
    await announceCall(await openRun({ store }), 'ask');
    expect((await loadSnapshot()).open).toMatchObject([{ tool: 'ask' }]);
  });

  it("keeps the reservation of a model's call", async () => {
    const { openRun, memory, loadSnapshot } = createStoredChat(SAME_SUCCESSORS);
    const store = createResendingStore(memory, async () => attemptExecute(await openRun(), 'b'));
    const execute = await announceCall(await openRun({ store }), 'a');
    expect([await execute(), await loadSnapshot()]).toMatchObject(['ok', { open: [], position: { prev: 'b' } }]);
  });
});

describe('calls that waited for an approval', () => {
  /** A chat whose stored run has the calls of one response waiting, and the options that execute each. */
  async function createWaitingChat(...tools) {
    const chat = createStoredChat(A_THEN_B);
    const run = chat.router.createRun();
    const messages = [createUserMessage('go')];
    for (const tool of tools) await announceCall(run, tool, { toolCallId: tool, messages });
    await chat.memory.save('chat', run.snapshot(), 0);
    return chat;
  }
  const createApprovalOptions = (toolCallId) => ({ toolCallId, messages: [createUserMessage('go')] });

  it("may arrive in any order, and run in the model's", async () => {
    const run = await (await createWaitingChat('a', 'b')).openRun();
    const messages = [createUserMessage('go')];
    const outcomes = ['b', 'a'].map((tool) => attemptExecute(run, tool, {}, { toolCallId: tool, messages }));
    expect([await Promise.all(outcomes), run.prev]).toEqual([['ok', 'ok'], 'b']);
  });

  it('consume their approval even if they fail, and then do not move the run', async () => {
    const { openRun } = await createWaitingChat('b');
    const [first, second, third] = [await openRun(), await openRun(), await openRun()];
    const finish = await startSuspendedCall(first, 'b', {}, createApprovalOptions('b'));
    await finish({ isError: true });
    expect([
      await attemptExecute(second, 'b', {}, createApprovalOptions('b')),
      await attemptExecute(third, 'a'),
    ]).toEqual(['approval', 'ok']);
  });

  it('run once when three requests bring the same approval', async () => {
    const { openRun } = await createWaitingChat('b');
    const [first, during, after] = [await openRun(), await openRun(), await openRun()];
    const finish = await startSuspendedCall(first, 'b', {}, createApprovalOptions('b'));
    expect(await attemptExecute(during, 'b', {}, createApprovalOptions('b'))).toBe('approval');
    await finish();
    expect(await attemptExecute(after, 'b', {}, createApprovalOptions('b'))).toBe('approval');
  });
});

describe('the store is read again', () => {
  async function startConcurrentRequest(faults?) {
    const chat = createStoredChat({
      ...PIPELINE,
      search: { ...PIPELINE.search, entry: true },
      note: {},
    });
    const finish = await startSuspendedCall(await chat.openRun(), 'search');
    return { ...chat, finish, run: await chat.openRun({ faults }) };
  }

  it("to learn how another request's call has ended", async () => {
    const { run, finish } = await startConcurrentRequest();
    await finish();
    expect(await attemptExecute(run, 'review')).toBe('ok');
  });

  it('and a failure of that read is reported, but refuses nothing', async () => {
    const { run, warnings } = await startConcurrentRequest({ load: { 1: 'down' } });
    expect([await attemptExecute(run, 'note'), warnings]).toEqual(['ok', [expect.stringContaining('could not load')]]);
  });

  it("but not for the request's own calls", async () => {
    const { openRun, memory } = createStoredChat(LIMITED_TOOLS);
    const store = withFaults(memory);
    const run = await openRun({ store });
    await announceCall(run, 'note');
    await startSuspendedCall(run, 'email');
    expect([await attemptExecute(run, 'note'), store.counts.load]).toEqual(['ok', 1]);
  });
});
