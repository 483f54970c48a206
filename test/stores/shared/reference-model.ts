export const BUDGET = 100;
export const LEASE_MS = 100_000;
export const RETRY_WITHIN_MS = 310_000;
export const WINDOW_MS = 1_000_000;

/** The attempts that share one idempotency key. */
interface Refund {
  readonly orderId: string;
  readonly customer: string;
  readonly firstAttemptAt: number;
  amount: number;
  status: 'running' | 'doubt' | 'paid';
  /** When its window begins. */
  time: number;
  isRetry: boolean;
}

/** The manual's rules for `once` with `retryWithinMs` and a budget per customer, as one list with no store. */
export class ReferenceModel {
  refunds: Refund[] = [];

  /** Gives the refund that the call is an attempt at, or `undefined` if the call is refused. */
  start({ orderId, customer, amount }, now: number): Refund | undefined {
    const earlier = this.refunds.find((refund) => refund.orderId === orderId);
    const mayRetry = earlier?.status === 'doubt' && earlier.customer === customer;
    if (earlier && !(mayRetry && now - earlier.firstAttemptAt <= RETRY_WITHIN_MS)) return undefined;

    const reserved = Math.max(amount, earlier?.amount ?? 0);
    const others = this.refunds.filter((refund) => refund !== earlier && refund.customer === customer);
    const spent = others.reduce((sum, refund) => sum + (now - refund.time < WINDOW_MS ? refund.amount : 0), 0);
    if (spent + reserved > BUDGET) return undefined;

    const attempt = { amount: reserved, status: 'running', time: now, isRetry: !!earlier } as const;
    if (earlier) return Object.assign(earlier, attempt);
    this.refunds.push({ orderId, customer, firstAttemptAt: now, ...attempt });
    return this.refunds.at(-1);
  }

  finish(refund: Refund, behavior: string, now: number): void {
    if (behavior === 'declines' && !refund.isRetry) this.resolve(refund, 'failed');
    else Object.assign(refund, { status: behavior === 'succeeds' ? 'paid' : 'doubt', time: now });
  }

  resolve(refund: Refund, outcome: string): void {
    if (outcome === 'succeeded') refund.status = 'paid';
    else this.refunds = this.refunds.filter((other) => other !== refund);
  }

  expireLeases(now: number): void {
    for (const refund of this.refunds) {
      if (refund.status === 'running' && now - refund.time >= LEASE_MS) refund.status = 'doubt';
    }
  }
}
