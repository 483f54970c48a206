import { createPolicy, type Policy, type RunStore } from '../../dist/core.js';
import { OPTIONS } from './shop.ts';

/** A refund with two shared records: its order's, and a customer's budget over `withinMs`. */
export const createRefundPolicy = (withinMs = 86_400_000): Policy =>
  createPolicy(
    [
      {
        name: 'refund',
        once: 'orderId',
        limits: [{ id: 'budget', max: 1e9, sum: 'amount', withinMs, per: 'customer' }],
      },
    ],
    OPTIONS,
  );

/** Refunds a new order in a new run, and waits for the background writes. */
export async function refundOrder(
  policy: Policy,
  sharedStore: RunStore,
  { customer = crypto.randomUUID() as string, body = (): unknown => 'refunded' } = {},
): Promise<void> {
  const writes: Promise<unknown>[] = [];
  const run = policy.createRun({ sharedStore, keys: { customer }, waitUntil: (write) => writes.push(write) });
  try {
    await run.step().call('refund', { orderId: crypto.randomUUID(), amount: 20 }, body);
  } finally {
    await Promise.all(writes);
  }
}
