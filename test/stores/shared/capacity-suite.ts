import { randomUUID } from 'node:crypto';
import { expect, it } from 'vitest';
import { createClient, createRefundCalls, type SharedHost } from './client.js';

const getRecordOperations = ({ operations }) => operations.filter(({ name }) => name !== 'load' && name !== 'save');

export function defineCapacitySuite(host: SharedHost) {
  /** Makes one call in each of 200 conversations of a tenant. No body returns until every call has started or been refused. */
  async function callConcurrently(tool) {
    const { runConversation, effects } = createClient(host);
    const keys = { tenant: randomUUID() };
    const arrivals = Array.from({ length: 200 }, () => Promise.withResolvers<void>());
    const allArrived = Promise.all(arrivals.map(({ promise }) => promise));
    const replies = await Promise.all(
      arrivals.map(({ resolve }) =>
        runConversation({ keys, calls: [{ tool }] }, () => {
          resolve();
          return allArrived;
        }).finally(resolve),
      ),
    );
    const countOutcome = (outcome) => replies.filter(({ outcomes }) => outcomes[0] === outcome).length;
    const callAgain = async () => (await runConversation({ keys, calls: [{ tool }] })).outcomes[0];
    return { replies, effects, countOutcome, callAgain };
  }

  it('runs 200 concurrent legal calls on one limit, in at most 3 operations each on its record', async () => {
    const { replies, countOutcome } = await callConcurrently('email');
    expect(countOutcome('ran')).toBe(200);
    expect(Math.max(...replies.map((reply) => getRecordOperations(reply).length))).toBeLessThanOrEqual(3);
    expect(new Set(replies.flatMap(getRecordOperations).map(({ key }) => key)).size).toBe(1);
  });

  it('admits exactly 50 of 200 concurrent calls under a limit of 50', async () => {
    const { effects, countOutcome, callAgain } = await callConcurrently('sms');
    expect([effects.length, countOutcome('ran'), countOutcome('parallel')]).toEqual([50, 50, 150]);
    expect(await callAgain()).toBe('limit');
  });

  it('takes the same operations and bytes after 200 orders of a customer as after 10', async () => {
    const { runConversation } = createClient(host);
    const keys = { customer: randomUUID() };
    const costs: { operationCount: number; byteCount: number }[] = [];
    while (costs.length <= 200) {
      const { outcomes, operations } = await runConversation({ keys, calls: createRefundCalls(randomUUID(), 0.25) });
      expect(outcomes).toEqual(['ran', 'ran']);
      const byteCount = operations.reduce((sum, operation) => sum + operation.byteCount, 0);
      costs.push({ operationCount: operations.length, byteCount });
    }
    expect(costs[200].operationCount).toBe(costs[10].operationCount);
    // The lengths of random ids vary, and the window may have entered its next bucket.
    expect(costs[200].byteCount).toBeLessThan(costs[10].byteCount * 1.1);
  });

  it("keeps a busy window's record bounded", async () => {
    const { runConversation, sendCommand } = createClient(host);
    const request = { keys: { tenant: randomUUID() }, calls: Array(20).fill({ tool: 'poll' }) };
    for (let round = 0; round < 15; round++) {
      const reply = await runConversation(request);
      expect(new Set(reply.outcomes)).toEqual(new Set(['ran']));
      const { summary, log } = await sendCommand('readRecord', getRecordOperations(reply)[0]);
      expect(summary.length + JSON.stringify(log).length).toBeLessThan(2000);
    }
  });

  it('removes an expired record, and keeps one that has a call in doubt or no window', async () => {
    const { runConversation, sendCommand } = createClient(host);
    async function createRecord(calls) {
      const reply = await runConversation({ keys: { tenant: randomUUID(), customer: randomUUID() }, calls });
      return getRecordOperations(reply)[0].key;
    }
    const isStored = async (key) => (await sendCommand('readRecord', { key })).eventCount > 0;

    const inDoubt = await createRecord([{ tool: 'poll', input: { throws: true } }]);
    const permanent = await createRecord(createRefundCalls(randomUUID(), 1));
    const expiring = await createRecord([{ tool: 'poll' }]);
    // Other traffic is what removes it from a SQL database.
    await expect
      .poll(() => createRecord([{ tool: 'email' }]).then(() => isStored(expiring)), { timeout: 30_000 })
      .toBe(false);
    expect([await isStored(inDoubt), await isStored(permanent)]).toEqual([true, true]);
  });
}
