import { describe, expect, it } from 'vitest';
import { createCallMessage, createResultMessage } from '../stores/chat.js';
import { buildRouter, sleep } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';
import { announceCall, attemptExecute, startSuspendedCall, suspendableBody } from './direct-calls.js';

describe('a call that waits', () => {
  const createRun = () =>
    buildRouter({
      ask: { maxCalls: 2, execute: undefined },
      work: { execute: suspendableBody },
    }).router.createRun();
  const listOpenCalls = (run) => run.snapshot().open.map(({ tool, id }) => `${tool} ${id}`);

  it('is replaced when a later response makes it again, so that its one result counts once', async () => {
    const run = createRun();
    await announceCall(run, 'ask');
    await announceCall(run, 'ask');
    await announceCall(run, 'work', {
      messages: [createUserMessage('go'), createCallMessage('ask', 'call'), createResultMessage('ask', 'call')],
    });
    expect([listOpenCalls(run), run.legalNext()]).toEqual([['work call'], ['ask', 'work']]);
  });

  it('stays beside a later call that has another id or another tool', async () => {
    const run = createRun();
    await announceCall(run, 'ask', { toolCallId: '1' });
    await announceCall(run, 'ask', { toolCallId: '2' });
    await announceCall(run, 'work', { toolCallId: '1' });
    expect(listOpenCalls(run)).toEqual(['ask 1', 'ask 2', 'work 1']);
  });

  it('stays beside a call of its own response that has the same id', async () => {
    const run = createRun();
    const messages = [createUserMessage('go')];
    for (const n of [1, 2]) await announceCall(run, 'ask', { messages, input: { n } });
    expect(listOpenCalls(run)).toEqual(['ask call', 'ask call']);
  });

  it('does not replace a running call that has the same id', async () => {
    const run = createRun();
    await startSuspendedCall(run, 'work', {}, { toolCallId: 'call' });
    await announceCall(run, 'work');
    expect(listOpenCalls(run)).toEqual(['work call', 'work call']);
  });
});

describe('a call that starts after a later step has', () => {
  const createRun = (next) =>
    buildRouter({
      early: { nextAllowed: ['end'], entry: true, execute: suspendableBody },
      late: { nextAllowed: next, entry: true, execute: suspendableBody },
      end: { nextAllowed: [] },
    }).router.createRun();

  it.each([
    [['early'], 'ok', 'early'],
    [['end'], 'order', 'late'],
  ])('ended, with the successors %j, is %s and leaves the run at %s', async (next, outcome, prev) => {
    const run = createRun(next);
    const execute = await announceCall(run, 'early');
    await attemptExecute(run, 'late');
    expect([await execute(), run.prev]).toEqual([outcome, prev]);
  });

  it.each([
    [['early'], 'ok', 'early'],
    [['end'], 'parallel', 'late'],
  ])('begun, with the successors %j, is %s and leaves the run at %s', async (next, outcome, prev) => {
    const run = createRun(next);
    const execute = await announceCall(run, 'early');
    await announceCall(run, 'end', { toolCallId: 'never executed' });
    const finish = await startSuspendedCall(run, 'late');
    const executed = execute();
    await sleep();
    await finish();
    expect([await executed, run.prev]).toEqual([outcome, prev]);
  });
});
