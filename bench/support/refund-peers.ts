// Two alternatives to ToolRoute for "once per order, within a customer's daily budget".
import { IdempotencyConfig, makeIdempotent } from '@aws-lambda-powertools/idempotency';
import { CachePersistenceLayer } from '@aws-lambda-powertools/idempotency/cache';
import type { Pool } from 'pg';
import { RateLimiterRedis } from 'rate-limiter-flexible';
import type { RedisClientType } from 'redis';
import { BUDGET, DAY_MS, type RefundGuard } from './refund-agent.ts';

/** The limiter is inside the idempotent function, so that a duplicate is not charged. Only Redis is contacted. */
export function createPowertoolsGuard(client: RedisClientType): RefundGuard {
  const limiter = new RateLimiterRedis({
    storeClient: client,
    useRedisPackage: true,
    points: BUDGET,
    duration: DAY_MS / 1000,
  });
  const config = new IdempotencyConfig({ eventKeyJmesPath: 'orderId' });
  // Outside Lambda there is no context to take the in-progress expiry from.
  config.registerLambdaContext({ getRemainingTimeInMillis: () => 300_000 } as never);
  const chargeAndPay: RefundGuard = async ({ amount }, customer, pay) => {
    await limiter.consume(customer, amount);
    return pay();
  };
  return makeIdempotent(chargeAndPay, { config, persistenceStore: new CachePersistenceLayer({ client }) });
}

const LEDGER_SCHEMA = `
  CREATE TABLE refunds (order_id text PRIMARY KEY, amount numeric NOT NULL, is_paid boolean NOT NULL DEFAULT false);
  CREATE TABLE budgets (customer text, day date, spent numeric CHECK (spent <= ${BUDGET}), PRIMARY KEY (customer, day))`;

/** Claims the order and charges the budget atomically. A duplicate changes no row, and an overdraft fails the CHECK. */
const RESERVE_SQL = `
  WITH claim AS (INSERT INTO refunds VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING amount)
  INSERT INTO budgets SELECT $3, current_date, amount FROM claim
  ON CONFLICT (customer, day) DO UPDATE SET spent = budgets.spent + excluded.spent`;

/** One statement before the payment and one after, which is the minimum that records its outcome. */
export async function createLedgerGuard(pool: Pool): Promise<RefundGuard> {
  await pool.query(LEDGER_SCHEMA);
  return async ({ orderId, amount }, customer, pay) => {
    const { rowCount } = await pool.query(RESERVE_SQL, [orderId, amount, customer]);
    if (!rowCount) throw new Error(`The order '${orderId}' is already refunded.`);
    const output = await pay();
    await pool.query('UPDATE refunds SET is_paid = true WHERE order_id = $1', [orderId]);
    return output;
  };
}
