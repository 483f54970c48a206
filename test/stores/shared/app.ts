// The server side of the shared suite. It takes and returns JSON, so that it can run in another process or in workerd.

import { AsyncLocalStorage } from 'node:async_hooks';
import { createPolicy, isRefusal } from '../../../src/index.js';
import { interceptStore } from './intercept-store.js';

const HOUR_MS = 3_600_000;
const BUDGET = 100;

const policy: any = createPolicy(
  [
    { name: 'lookup' },
    {
      name: 'refund',
      requires: [{ tool: 'lookup', same: 'orderId' }],
      once: 'orderId',
      limits: [{ id: 'budget', max: BUDGET, sum: 'amount', withinMs: 24 * HOUR_MS, per: 'customer' }],
    },
    { name: 'receipt', requires: [{ tool: 'refund', same: 'orderId' }] },
    { name: 'email', limits: [{ id: 'emails', max: 1000, withinMs: HOUR_MS, per: 'tenant' }] },
    { name: 'sms', limits: [{ id: 'messages', max: 50, withinMs: HOUR_MS, per: 'tenant' }] },
    { name: 'poll', limits: [{ id: 'polls', max: 1e6, withinMs: 250, per: 'tenant' }] },
    { name: 'page', once: { same: 'orderId', withinMs: 5 * 60_000 } },
  ] as any,
  { strictMode: true, warn() {} },
);

const clockOffset = new AsyncLocalStorage<number>();
const getRealTime = Date.now;
Date.now = () => getRealTime() + (clockOffset.getStore() ?? 0);

/**
 * Makes `calls`, each a step of its own, and waits for the writes that follow them. A call's outcome is 'ran', 'error'
 * or the reason of its refusal.
 *
 * A checkpoint is the moment before or after a store operation or a body. From `freezeAt` on none is passed, as if the
 * process had stopped there. `faults` has a fault by the index of the store operation that it affects.
 */
async function runConversation(realStore, { id, keys, leaseMs, calls, freezeAt = Infinity, faults = {} }, notify) {
  let checkpointCount = 0;
  async function passCheckpoint() {
    if (checkpointCount++ < freezeAt) return;
    await notify({ type: 'frozen' });
    await new Promise(() => {});
  }

  const operations: any[] = [];
  const store = interceptStore(realStore, async (name, args, execute) => {
    const operation: any = { name, key: args[0] };
    const fault = faults[operations.push(operation) - 1];
    await passCheckpoint();
    if (fault === 'resent') await execute();
    const reply = await execute();
    await passCheckpoint();
    if (fault === 'lost') throw new Error('connection reset');
    // Every number counts as one byte, since the length of a random one varies.
    operation.byteCount = JSON.stringify([args, reply]).replace(/\b[\d.]+\b/g, '0').length;
    return reply;
  });

  const backgroundWrites: unknown[] = [];
  const run = policy.createRun({ id, store, keys, leaseMs, waitUntil: (write) => backgroundWrites.push(write) });
  const outcomes: string[] = [];
  for (const { tool, input = {} } of calls) {
    async function executeBody({ idempotencyKey }) {
      if (tool === 'lookup' || tool === 'receipt') return;
      await passCheckpoint();
      await notify({ type: 'effect', ...input, ...keys, idempotencyKey });
      await passCheckpoint();
      if (input.throws) throw new Error('socket hang up');
    }
    const call = run.step().call(tool, input, executeBody);
    outcomes.push(
      await call.then(
        () => 'ran',
        (error) => (isRefusal(error) && error.reason) || 'error',
      ),
    );
  }
  while (backgroundWrites.length) await backgroundWrites.pop();
  return { outcomes, operations, checkpointCount };
}

const COMMANDS = {
  runConversation,
  listInDoubt: (store, { limit, cursor }) => policy.listInDoubt({ store, limit, cursor }),
  readRecord: (store, { key }) => store.records.append(key, []),
  async listRunInDoubt(store, { id }) {
    const run = policy.createRun({ id, store });
    await run.ready;
    return { calls: run.inDoubt };
  },
  resolve: (store, { id, call, outcome }) => policy.createRun({ id, store }).resolve(call, outcome),
};

/** Runs `request.command` on a clock that is `request.clockOffsetMs` ahead. `notify` reaches the test. */
export const runCommand = (store, request, notify) =>
  clockOffset.run(request.clockOffsetMs ?? 0, () =>
    Promise.try(COMMANDS[request.command], store, request, notify).then(
      (reply) => reply ?? {},
      (error) => ({ error: error.message }),
    ),
  );
