import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { createClient, createRefundCalls, type SharedHost } from './client.js';

const CONVERSATION_COUNT = 2000;
const ORDER_COUNT = 100;
const CUSTOMER_COUNT = 20;
const CONCURRENCY = 40;
const LEASE_MS = 1000;
const BUDGET = 100;

/** Every third conversation loses or repeats one of its store operations, and the clocks of any two differ by 0 or 6 minutes. */
function getFaults(index: number) {
  const [kind, operation, clock] = createHash('sha256').update(`${index}`).digest();
  const fault = ['lost', 'resent'][kind % 6];
  return { faults: { [operation % 10]: fault }, clockOffsetMs: clock % 2 ? 180_000 : -180_000 };
}

export function defineRaceSuite(host: SharedHost) {
  it('pays each of 100 orders once within 20 budgets, as 2,000 conversations race through failures', {
    timeout: 180_000,
  }, async () => {
    const { runConversation, effects, listInDoubt, resolve, refund } = createClient(host);
    const prefix = randomUUID();
    // A customer's five orders are adjacent, so they race for the budget. They total between 75 and 130.
    const orders = Array.from({ length: ORDER_COUNT }, (_, index) => ({
      orderId: `${prefix}-order-${index}`,
      customer: `${prefix}-customer-${Math.floor((index * CUSTOMER_COUNT) / ORDER_COUNT)}`,
      amount: 5 + ((index * index) % 37),
    }));
    const sumPayments = (customer) =>
      effects.reduce((sum, paid) => sum + (paid.customer === customer ? paid.amount : 0), 0);
    const countPayments = (orderId) => effects.filter((paid) => paid.orderId === orderId).length;

    // A crash begins inside a body, after its payment, and no conversation starts until it is over.
    const crashes = new Map([
      [15, () => host.kill()],
      [30, () => host.restartStore()],
      [45, () => host.kill()],
    ]);
    let recovery: Promise<void> | undefined;
    async function crashOnSchedule() {
      const [paymentCount, crash] = crashes.entries().next().value ?? [Infinity];
      if (recovery || effects.length < paymentCount) return;
      crashes.delete(paymentCount);
      recovery = crash?.();
      await recovery;
      recovery = undefined;
    }

    const indexes = Array(CONVERSATION_COUNT).keys();
    async function runConversations() {
      for (const index of indexes) {
        await recovery;
        const group = Math.floor((index * CUSTOMER_COUNT) / CONVERSATION_COUNT);
        const { orderId, customer, amount } = orders[group * 5 + (index % 5)];
        const calls = createRefundCalls(orderId, amount, { throws: index % 7 === 0 });
        await runConversation(
          { id: `${prefix}-${index}`, keys: { customer }, calls, leaseMs: LEASE_MS, ...getFaults(index) },
          crashOnSchedule,
        );
      }
    }
    await Promise.all(Array.from({ length: CONCURRENCY }, runConversations));
    await recovery;
    expect(crashes.size).toBe(0);
    expect(
      orders.filter(({ orderId, customer }) => countPayments(orderId) > 1 || sumPayments(customer) > BUDGET),
    ).toEqual([]);

    await sleep(LEASE_MS);
    const orphanedCalls = await listInDoubt(prefix);
    expect(orphanedCalls.length).toBeGreaterThan(1);
    for (const call of orphanedCalls) {
      await resolve(
        call.runId,
        call,
        effects.some(({ idempotencyKey }) => idempotencyKey === call.idempotencyKey),
      );
    }
    expect(await listInDoubt(prefix)).toEqual([]);

    // The records now agree with the provider: an order is refused only if it is paid or does not fit.
    const outcomes = new Set();
    for (const { orderId, customer, amount } of orders) {
      const fits = sumPayments(customer) + amount <= BUDGET;
      const expected = countPayments(orderId) ? ['once', !fits && 'limit'] : [fits ? 'ran' : 'limit'];
      const outcome = await refund(orderId, amount, customer);
      expect(expected, orderId).toContain(outcome);
      outcomes.add(outcome);
    }
    expect([...outcomes]).toEqual(expect.arrayContaining(['once', 'limit']));
  });
}
