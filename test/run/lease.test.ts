import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { announceCall, attemptExecute, startSuspendedCall } from '../rules/direct-calls.js';
import { createUserMessage } from '../support/sdk.js';
import { createStoredChat, LIMITED_TOOLS } from './stored-chat.js';

const leaseMs = 1000;
const expireLease = () => vi.setSystemTime(leaseMs);

beforeEach(() => vi.setSystemTime(0));
afterEach(() => vi.useRealTimers());

describe('a call that outlives its lease', () => {
  it('counts once when it ends late', async () => {
    const { openRun } = createStoredChat(LIMITED_TOOLS);
    const finish = await startSuspendedCall(await openRun({ leaseMs }), 'email');
    expireLease();
    await attemptExecute(await openRun(), 'note');
    await finish();
    const run = await openRun();
    expect([await attemptExecute(run, 'email'), await attemptExecute(run, 'email')]).toEqual(['ok', 'maxCalls']);
  });

  it('counts once for the rest of its step', async () => {
    const run = await createStoredChat(LIMITED_TOOLS).openRun({ leaseMs });
    const options = { toolCallId: 'first', messages: [createUserMessage('go')] };
    await announceCall(run, 'email', options);
    const second = await announceCall(run, 'email', { ...options, toolCallId: 'second' });
    await startSuspendedCall(run, 'email', {}, options);
    expireLease();
    expect(await second()).toBe('ok');
  });

  it('blocks no other value for the rest of its step when it ends late', async () => {
    const recall = { notAfter: [{ tool: 'email', same: { id: 'output.id', by: 'input.by' } }] };
    const run = await createStoredChat({ ...LIMITED_TOOLS, recall }).openRun({ leaseMs });
    const options = { toolCallId: 'first', messages: [createUserMessage('go')] };
    await announceCall(run, 'email', { ...options, input: { by: 'me' } });
    const second = await announceCall(run, 'recall', { ...options, toolCallId: 'second', input: { id: 1, by: 'you' } });
    const finish = await startSuspendedCall(run, 'email', { by: 'me' }, options);
    expireLease();
    run.legalNext();
    await finish({ id: 2 });
    expect(await second()).toBe('ok');
  });

  it('blocks every value of an unknown output, for the rules about its tool alone', async () => {
    const createNotAfterRules = (tool) => ({
      notAfter: [{ tool, same: { id: 'output.id', by: 'input.by' } }],
    });
    const { openRun } = createStoredChat({
      ...LIMITED_TOOLS,
      recall: createNotAfterRules('email'),
      erase: createNotAfterRules('note'),
    });
    await startSuspendedCall(await openRun({ leaseMs }), 'email', { by: 'me' });
    expireLease();
    const run = await openRun();
    const input = { id: 1, by: 'me' };
    expect([await attemptExecute(run, 'recall', input), await attemptExecute(run, 'erase', input)]).toEqual([
      'notAfter',
      'ok',
    ]);
  });

  describe('no longer delays a call that was added', () => {
    const ONE_OF = { a: { nextAllowed: [], entry: true }, b: { nextAllowed: [], entry: true } };

    it('in its own request', async () => {
      const run = await createStoredChat(ONE_OF).openRun({ leaseMs });
      const execute = await announceCall(run, 'b');
      await startSuspendedCall(run, 'a');
      expireLease();
      expect(await execute()).toBe('ok');
    });

    it('in a request that first reads it through a conflict', async () => {
      const { openRun } = createStoredChat(ONE_OF);
      const execute = await announceCall(await openRun(), 'b');
      await startSuspendedCall(await openRun({ leaseMs }), 'a');
      expireLease();
      expect(await execute()).toBe('ok');
    });
  });
});
