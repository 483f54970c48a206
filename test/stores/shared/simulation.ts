import { vi } from 'vitest';
import { createPolicy } from '../../../src/core.js';
import { memoryStore } from '../../../src/testing.js';
import { interceptStore } from './intercept-store.js';
import { BUDGET, LEASE_MS, RETRY_WITHIN_MS, WINDOW_MS } from './reference-model.js';

export const BODY_BEHAVIORS = ['succeeds', 'declines', 'throws after paying', 'throws before paying'] as const;

/** Requests on one store under fake timers. The test decides when each store operation and each body proceeds. */
export class Simulation {
  readonly store = memoryStore();
  readonly requests: any[] = [];
  /** What the provider has paid, by idempotency key. */
  readonly payments = new Map<string, any>();
  #pendingOperations: any[] = [];
  readonly #policy: any;

  constructor({ onceWithinMs = undefined as number | undefined, budgetWithinMs = WINDOW_MS } = {}) {
    vi.clearAllTimers();
    vi.setSystemTime(0);
    const refund = {
      name: 'refund',
      succeeded: (output) => output !== 'declines',
      once: { same: 'orderId', retryWithinMs: RETRY_WITHIN_MS, withinMs: onceWithinMs },
      limits: [{ id: 'budget', max: BUDGET, sum: 'amount', withinMs: budgetWithinMs, per: 'customer' }],
    };
    this.#policy = createPolicy([refund] as any, { strictMode: true, warn() {} });
  }

  /** The requests that are inside their body. */
  get runningRequests() {
    return this.requests.filter(({ finish, isKilled }) => finish && !isKilled);
  }

  /** The request gets `idempotencyKey` and `finish(behavior)` once its body has started. */
  start({ orderId, customer, amount }, id = `run-${this.requests.length}`) {
    const request: any = { orderId, customer, amount };
    this.requests.push(request);
    const store = interceptStore(this.store, (_name, _args, execute) => {
      const operation = { request, execute, ...Promise.withResolvers() };
      if (!request.isKilled) this.#pendingOperations.push(operation);
      return operation.promise;
    });
    const run = this.#policy.createRun({ id, store, keys: { customer }, leaseMs: LEASE_MS });
    const call = run.step().call('refund', { orderId, amount }, async ({ idempotencyKey }) => {
      const { promise, resolve } = Promise.withResolvers<string>();
      const repeatsSuccess = this.requests.some(
        (it) => it.idempotencyKey === idempotencyKey && it.behavior === 'succeeds',
      );
      Object.assign(request, { idempotencyKey, repeatsSuccess, finish: resolve });
      const behavior = await promise;
      Object.assign(request, { behavior, finish: undefined });
      if (behavior === 'succeeds' || behavior === 'throws after paying')
        this.payments.getOrInsert(idempotencyKey, request);
      if (behavior.startsWith('throws')) throw new Error('socket hang up');
      return behavior;
    });
    call.catch(() => {});
    return request;
  }

  /** Applies a pending operation, which may be one whose request has timed out or been killed. */
  async deliver(index = 0, fault = 'none') {
    await vi.advanceTimersByTimeAsync(0);
    const [operation] = this.#pendingOperations.splice(index % this.#pendingOperations.length, 1);
    if (!operation) return false;
    if (fault === 'resent') await operation.execute();
    const reply = fault === 'dropped' ? undefined : await operation.execute();
    if (fault === 'lost' || fault === 'dropped') operation.reject(new Error('connection reset'));
    else if (!operation.request.isKilled) operation.resolve(reply);
    return true;
  }

  async deliverAll(fault = 'none') {
    while (await this.deliver(0, fault));
  }

  listInDoubt = async () => (await this.#policy.listInDoubt({ store: this.store })).calls;

  resolve = (call, outcome) => this.#policy.createRun({ id: call.runId, store: this.store }).resolve(call, outcome);
}
