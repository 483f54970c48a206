import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { createClient, createRefundCalls, type SharedHost } from './client.js';

const LEASE_MS = 500;
const SIX_MINUTES_MS = 360_000;

export function defineFailureSuite(host: SharedHost) {
  /** Conversations that each refund 60 on an order and a customer of their own. One name is the id of all three. */
  function createScenario() {
    const client = createClient(host);
    const prefix = randomUUID();
    const createNames = (count: number) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
    const startRefund = (name, fields = {}, onNotify?) =>
      client.runConversation(
        { id: name, keys: { customer: name }, calls: createRefundCalls(name, 60), ...fields },
        onNotify,
      );
    const countPayments = (name) => client.effects.filter(({ orderId }) => orderId === name).length;

    /** The order can be paid exactly if it has not been, and then takes 60 of the budget, no more and no less. */
    async function expectExactRecords(name) {
      const expected = countPayments(name) ? 'once' : 'ran';
      const outcomes = [
        await client.refund(name, 60, name, { id: name }),
        await client.refund(name, 1, name),
        await client.refund(randomUUID(), 41, name),
        await client.refund(randomUUID(), 40, name),
      ];
      expect([outcomes, countPayments(name)], name).toEqual([[expected, 'once', 'limit', 'ran'], 1]);
    }
    return { ...client, prefix, createNames, startRefund, countPayments, expectExactRecords };
  }

  it('pays once after kill -9 at each point of a refund, and lists each orphaned call', async () => {
    const { prefix, createNames, startRefund, countPayments, expectExactRecords, ...client } = createScenario();
    const names = createNames((await startRefund(randomUUID())).checkpointCount);
    const freezes = names.map(
      (name, freezeAt) =>
        new Promise((resolve, reject) => {
          const onNotify = ({ type }) => type === 'frozen' && resolve(name);
          startRefund(name, { freezeAt, leaseMs: LEASE_MS }, onNotify).then(resolve, reject);
        }),
    );
    await Promise.all(freezes);
    await host.kill();
    await sleep(LEASE_MS);

    const paidNames = names.filter(countPayments);
    for (const name of paidNames) expect(await client.refund(name, 60, randomUUID())).toBe('once');

    const sharedCalls = await client.listInDoubt(prefix);
    expect(new Set(sharedCalls.map(({ runId }) => runId)).size).toBe(sharedCalls.length);
    for (const call of sharedCalls) {
      expect(call).toMatchObject({ tool: 'refund', values: { 'input.orderId': call.runId } });
      const isPaid = client.effects.some(({ idempotencyKey }) => idempotencyKey === call.idempotencyKey);
      await client.resolve(call.runId, call, isPaid);
    }
    expect(await client.listInDoubt(prefix)).toEqual([]);
    // Any other orphaned call holds no shared reservation, and is in its run's list.
    let runOnlyCallCount = 0;
    for (const id of names) {
      const { calls } = await client.sendCommand('listRunInDoubt', { id });
      for (const call of calls) await client.resolve(id, call, paidNames.includes(id));
      runOnlyCallCount += calls.length;
    }
    expect(runOnlyCallCount).toBeGreaterThan(0);

    const listedStates = new Set(sharedCalls.map(({ runId }) => paidNames.includes(runId)));
    expect(listedStates).toEqual(new Set([true, false]));
    await Promise.all(names.map(expectExactRecords));
    for (const id of names) {
      const { outcomes } = await client.runConversation({ id, calls: [{ tool: 'receipt', input: { orderId: id } }] });
      expect(outcomes, id).toEqual(['ran']);
    }
  });

  it.each(['lost', 'resent'])('orphans nothing when any one store operation is applied and then %s', async (fault) => {
    const { prefix, createNames, startRefund, expectExactRecords, listInDoubt } = createScenario();
    const names = createNames((await startRefund(randomUUID())).operations.length);
    const replies = await Promise.all(names.map((name, index) => startRefund(name, { faults: { [index]: fault } })));
    if (fault === 'resent') expect(replies.map(({ outcomes }) => outcomes[1])).toEqual(names.map(() => 'ran'));
    await Promise.all(names.map(expectExactRecords));
    expect(await listInDoubt(prefix)).toEqual([]);
  });

  it('keeps payments, budgets and calls in doubt through a crash of the database', async () => {
    const { prefix, createNames, startRefund, expectExactRecords, ...client } = createScenario();
    const [paid, inDoubt] = createNames(2);
    await startRefund(paid);
    await startRefund(inDoubt, { calls: createRefundCalls(inDoubt, 60, { throws: true }) });
    await host.restartStore();
    expect((await client.listInDoubt(prefix)).map(({ runId }) => runId)).toEqual([inDoubt]);
    await Promise.all([paid, inDoubt].map(expectExactRecords));
  });

  it.each([
    [0, SIX_MINUTES_MS],
    [-SIX_MINUTES_MS, 0],
  ])(
    'measures a window and a lease of 5 minutes alike on clocks that are off by %i and %i ms',
    async (firstOffsetMs, secondOffsetMs) => {
      const { runConversation, listInDoubt } = createClient(host);
      const id = randomUUID();
      const calls = [{ tool: 'page', input: { orderId: id } }];
      const repeatCall = async () => (await runConversation({ calls, clockOffsetMs: secondOffsetMs })).outcomes;
      let whileRunning;
      await runConversation({ id, calls, clockOffsetMs: firstOffsetMs }, async () => {
        whileRunning = [await repeatCall(), await listInDoubt(id, { clockOffsetMs: secondOffsetMs })];
      });
      expect([whileRunning, await repeatCall()]).toEqual([[['parallel'], []], ['once']]);
    },
  );
}
