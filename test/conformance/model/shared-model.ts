import { isDeepStrictEqual } from 'node:util';

/**
 * The reference model of `once` and of a limit with `per`, across runs. An operation is a call and its retries. It has
 * the `status` `running`, `doubt`, `succeeded` or `failed`, the largest `amount` of its attempts, and the `time` at
 * which its latest attempt started or ended.
 */
export class SharedModel {
  operations: any[] = [];
  once;
  limit;
  leaseMs;

  /** `once` is a rule of the tool `refund`, and `limit` one of every tool. */
  constructor({ once, limit }, leaseMs) {
    this.once = once;
    this.limit = limit;
    this.leaseMs = leaseMs;
  }

  isRunning = ({ attempts }) => attempts.some((it) => !it.hasEnded && Date.now() - it.time < this.leaseMs);

  getStatus = (operation) => operation.outcome ?? (this.isRunning(operation) ? 'running' : 'doubt');

  getOperationsInDoubt = () => this.operations.filter((operation) => this.getStatus(operation) === 'doubt');

  /** The operations that `rule` counts for `call`. */
  findCounted({ per = 'global', same, withinMs = Infinity, attempts }: any, call) {
    const getRecordKey = ({ input, keys }) => [input[same], [per].flat().map((name) => keys[name])];
    const ignoredStatus = { undefined: 'failed', failed: 'succeeded' }[attempts];
    return this.operations.filter(
      (operation) =>
        isDeepStrictEqual(getRecordKey(operation), getRecordKey(call)) &&
        this.getStatus(operation) !== ignoredStatus &&
        (this.getStatus(operation) === 'running' || Date.now() - operation.time < withinMs),
    );
  }

  /** Returns the `reasons` of which a refusal must have one, or the `operation` and the `attempt` that started. */
  start(call) {
    const { once, limit } = this;
    const duplicates =
      call.tool === 'refund' && once ? this.findCounted(once, call).filter((it) => it.tool === 'refund') : [];
    const retried = duplicates.find(
      (operation) =>
        this.getStatus(operation) === 'doubt' &&
        isDeepStrictEqual(operation.keys, call.keys) &&
        Date.now() - operation.attempts[0].time <= once.retryWithinMs,
    );
    const amount = Math.max(call.input.amount, retried?.amount ?? 0);

    const findReasons = (reason, counted, isViolated) => {
      const others = counted.filter((operation) => operation !== retried);
      if (!isViolated(others)) return [];
      const ended = others.filter((operation) => this.getStatus(operation) !== 'running');
      if (isViolated(ended)) return [reason];
      // A running retry has an earlier attempt in doubt, so either reason applies.
      return others.some(({ attempts }) => attempts.length > 1) ? [reason, 'parallel'] : ['parallel'];
    };
    const exceedsLimit = (others) =>
      [...others, { amount }].reduce((total, it) => total + (limit.sum ? it.amount : 1), 0) > limit.max;
    const reasons = [
      ...findReasons('once', duplicates, (others) => others.length > 0),
      ...findReasons('limit', this.findCounted(limit, call), exceedsLimit),
    ];
    // A run may refuse a call for its own running calls without reading the records.
    const hasOwnRunningCall = this.operations.some(
      (it) => this.isRunning(it) && it.attempts.at(-1).runId === call.runId,
    );
    if (reasons.length) return { reasons: hasOwnRunningCall ? [...reasons, 'parallel'] : reasons, duplicates };

    const attempt = { runId: call.runId, time: Date.now(), hasEnded: false };
    const operation = retried ?? { ...call, attempts: [] };
    if (!retried) this.operations.push(operation);
    Object.assign(operation, { amount, time: attempt.time, attempts: [...operation.attempts, attempt] });
    return { operation, attempt };
  }

  /** Only a success changes an operation that has been in doubt. */
  end(operation, attempt, outcome: 'succeeded' | 'failed' | 'doubt') {
    const isWithinLease = Date.now() - attempt.time < this.leaseMs;
    attempt.hasEnded = true;
    if (operation.outcome === 'succeeded' || (operation.outcome && outcome !== 'succeeded')) return;
    operation.time = attempt.endTime = Date.now();
    operation.hasSupersededRetry = outcome === 'succeeded' && attempt !== operation.attempts.at(-1);
    const hasNoEffect = outcome === 'failed' && isWithinLease && operation.attempts.length === 1;
    if (outcome === 'succeeded' || hasNoEffect) operation.outcome = outcome;
  }
}
