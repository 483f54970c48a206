// One call's reservations in shared records. They are taken together with no transaction, and released if any is refused.

import { toCallFailure } from '../engine/evaluate.js';
import type { CallResult, Outcome } from '../engine/outcome.js';
import { evaluateClaim, findRetriedAttempts, type ReserveEvent, type SharedEvent } from '../engine/shared-record.js';
import { getAmount } from '../rules/counter.js';
import { type CallFailure, createParallelFailure, type Rule, type SharedRule } from '../rules/rule.js';
import { getErrorDetail } from '../support/errors.js';
import { sha256 } from '../support/hash.js';
import { retryUntil } from '../support/timer.js';
import type { RecordStore } from './record-store.js';
import { appendEvents, closeRecords, compactRecord, type FoldedRecord } from './shared-log.js';
import type { SharedCall, SharedRequest, SharedVerdict } from './shared-protocol.js';

const isOnce = ({ shared }: SharedRule): boolean => shared.failure.reason === 'once';

/** The stored name of a rule's record for one call. It omits `max`, so changing that keeps the count. */
function getRecordKey({ id, shared }: SharedRule, { call, keys }: SharedRequest): string {
  const { counter, per, attempts = false, withinMs } = shared;
  const values = counter.paths.map((path) => call.values?.[path]);
  return sha256(
    JSON.stringify([id, values, per.map((name) => [name, keys[name]]), attempts, withinMs, !!counter.sumPath]),
  );
}

export class SharedReservations implements SharedCall {
  /** That of `once` comes first, and is the authority on retries. */
  readonly recordKeys: readonly string[];
  readonly #records: RecordStore;
  readonly #request: SharedRequest;
  /** Several rules may read one record, such as a warning at 50 and a block at 100. */
  readonly #rulesByKey: Map<string, SharedRule[]>;
  /** The records that refused the reservation, and so hold nothing to release. */
  readonly #refusedKeys = new Set<string>();
  /** The `once` rule, if it has `retryWithinMs`. */
  readonly #retryRule: SharedRule | undefined;
  #isRetry = false;

  constructor(records: RecordStore, request: SharedRequest) {
    const rules = (request.rules as SharedRule[]).toSorted((a, b) => Number(isOnce(b)) - Number(isOnce(a)));
    this.#records = records;
    this.#request = request;
    this.#rulesByKey = Map.groupBy(rules, (rule) => getRecordKey(rule, request));
    this.#retryRule = rules.find(({ shared }) => shared.retryWithinMs);
    this.recordKeys = [...this.#rulesByKey.keys()];
  }

  async read(): Promise<SharedVerdict> {
    const folded = await Promise.all(this.recordKeys.map((key) => appendEvents(this.#records, key)));
    return this.#evaluate(folded, () => true);
  }

  async reserve(isEnforced: (rule: Rule) => boolean): Promise<SharedVerdict> {
    const appends = this.recordKeys.map(async (key) => {
      const record = await appendEvents(this.#records, key, this.#createReserveEvent(key, isEnforced));
      if (!record.state.reservations.some(({ token }) => token === this.#request.call.token)) {
        this.#refusedKeys.add(key);
        this.#request.trackWrite(compactRecord(this.#records, record));
      }
      return record;
    });
    await Promise.allSettled(appends);
    return this.#evaluate(await Promise.all(appends), isEnforced);
  }

  release(): Promise<void> {
    const event = { type: 'close', token: this.#request.call.token, outcome: 'released' } as const;
    return this.#close((key) => (this.#refusedKeys.has(key) ? [] : [event]));
  }

  settle({ outcome, cases, description }: CallResult): Promise<void> {
    return this.#close((key) => {
      const rules = this.#rulesByKey.get(key) as SharedRule[];
      const outcomes = rules.map(({ target }) => cases?.[target] ?? outcome);
      const counted = (['succeeded', 'doubt'] as const).find((it) => outcomes.includes(it)) ?? (outcomes[0] as Outcome);
      const event = { type: 'close', token: this.#request.call.token, outcome: counted } as const;
      if (counted === 'succeeded') return [rules.some(isOnce) ? { ...event, description } : event];
      if (counted !== 'denied') return [this.#isRetry ? { ...event, outcome: 'doubt' } : event];
      // A denied call reserved nothing, and counts only under `attempts: true`.
      return rules[0]?.shared.attempts === true ? [this.#createReserveEvent(key, () => false), event] : [];
    });
  }

  #createReserveEvent(key: string, isEnforced: (rule: Rule) => boolean): ReserveEvent {
    const { call, keys, keysHash, runId, leaseMs, idempotencyKey } = this.#request;
    const keyNames = this.#request.rules.flatMap(({ shared }) => shared?.per ?? []);
    const { recordKeys } = this;
    const rules = this.#rulesByKey.get(key) as SharedRule[];
    const { counter, withinMs, attempts } = (rules[0] as SharedRule).shared;
    const maxima = rules.filter(isEnforced).map(({ shared }) => shared.max);
    const once = this.#retryRule;
    const isExclusive = !!once && rules.includes(once);
    // A limit may count attempts as one only while `once` keeps them from being separate operations.
    const canRetry = once && (isExclusive || isEnforced(once));
    return {
      type: 'reserve',
      token: call.token,
      amount: getAmount(counter, call.values) ?? 0,
      max: maxima.length ? Math.min(...maxima) : undefined,
      withinMs,
      attempts,
      leaseMs,
      keysHash,
      retry: canRetry
        ? {
            operation: sha256(`${recordKeys[0]}${keysHash}${call.tool}`).slice(0, 32),
            withinMs: once.shared.retryWithinMs as number,
            isExclusive,
          }
        : undefined,
      // Only the record of `once` knows which key a retry used.
      call: {
        runId,
        tool: call.tool,
        values: call.values ?? {},
        keys: Object.fromEntries(keyNames.map((name) => [name, keys[name]])),
        recordKeys,
        idempotencyKey: once && !isExclusive ? undefined : idempotencyKey,
      },
    };
  }

  #evaluate(folded: readonly FoldedRecord[], isEnforced: (rule: Rule) => boolean): SharedVerdict {
    const { keysHash, earlierAttempts } = this.#request;
    const failures: CallFailure[] = [];
    let idempotencyKey: string | undefined;
    let resultDescription: string | undefined;
    for (const { key, state, now } of folded) {
      const claim = this.#createReserveEvent(key, isEnforced);
      const settings = { ...state, withinMs: claim.withinMs };
      for (const rule of this.#rulesByKey.get(key) as SharedRule[]) {
        let rejection = evaluateClaim(settings, claim, rule.shared.max, now);
        if (isOnce(rule)) {
          const [retried] = findRetriedAttempts(state, claim, now);
          this.#isRetry = !!retried;
          idempotencyKey = retried?.call.idempotencyKey ?? this.#request.idempotencyKey;
          if (state.result?.keysHash === keysHash) resultDescription = state.result.text;
          // The run has an attempt in doubt whose key this record lacks, so the provider could not deduplicate a retry.
          const isUnknown = (token: string): boolean =>
            !state.tombstones.some((tombstone) => tombstone.token === token);
          if (!retried && earlierAttempts.some(isUnknown)) rejection ??= { doubt: true };
        }
        if (!rejection) continue;
        const { runningTool: tool, doubt, retryAfterMs } = rejection;
        failures.push(
          toCallFailure(rule, tool ? createParallelFailure({ tool }) : { ...rule.shared.failure, doubt, retryAfterMs }),
        );
      }
    }
    return { failures, idempotencyKey, resultDescription };
  }

  /** If a write fails, all are retried in the background for the length of a lease. */
  async #close(getEvents: (key: string) => SharedEvent[]): Promise<void> {
    const { leaseMs, warn, trackWrite } = this.#request;
    const closeRecord = async (key: string): Promise<void> => {
      const events = getEvents(key);
      if (events.length) trackWrite(compactRecord(this.#records, await appendEvents(this.#records, key, ...events)));
    };
    const write = (): Promise<void> =>
      closeRecords(this.recordKeys, closeRecord, this.#retryRule && this.recordKeys[0]);
    await write().catch((error) => {
      warn(`[ToolRoute] The store could not settle a shared record: ${getErrorDetail(error)}`);
      const deadline = Date.now() + leaseMs;
      trackWrite(
        retryUntil(write, () => deadline),
        true,
      );
    });
  }
}
