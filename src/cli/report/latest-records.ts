// A route logs its chat again at each turn. Only the last of those records is the conversation.

import { hash } from 'node:crypto';
import type { Conversation } from '../../history/record.js';
import type { ConversationCheck, TrajectoryViolation } from '../../offline/check-events.js';
import type { Source } from '../logs/source.js';

interface PendingRecord {
  readonly check: ConversationCheck;
  readonly source: Source;
  /** A digest of its calls, with their ids and inputs. */
  readonly digest: string;
}

/** The limit on pending records, in units of about one call's memory. */
const MAX_PENDING_SIZE = 250_000;

const estimateSize = ({ calls, violations }: ConversationCheck): number => 5 + calls.length + 10 * violations.length;

const computeDigest = (value: unknown): string => hash('sha256', JSON.stringify(value), 'base64');

/** Emits the checks of records in their order, except those that a later record continues. */
export class LatestRecords {
  /** By id and first message, the oldest first. */
  readonly #pending = new Map<string | symbol, PendingRecord>();
  #size = 0;
  readonly #emit: (check: ConversationCheck, source: Source) => void;

  constructor(emit: (check: ConversationCheck, source: Source) => void) {
    this.#emit = emit;
  }

  add({ events, opening }: Conversation, check: ConversationCheck, source: Source): void {
    if (source.id === undefined) {
      if (this.#pending.size) this.#enqueue(Symbol(), { check, source, digest: '' });
      else this.#emit(check, source);
      return;
    }
    const key = computeDigest([source.id, opening]);
    const calls = events.filter((event) => event.type === 'call').map(({ tool, id, input }) => [tool, id, input]);
    const earlier = this.#pending.get(key);
    if (earlier) {
      const hasItsCalls = earlier.digest === computeDigest(calls.slice(0, earlier.check.calls.length));
      this.#remove(key, earlier);
      if (!hasItsCalls || !includesCheck(check, earlier.check)) this.#emit(earlier.check, earlier.source);
    }
    this.#enqueue(key, { check, source, digest: computeDigest(calls) });
  }

  /** Emits the oldest, until no more than `weight` is pending. */
  release(size = 0): void {
    for (const [key, pending] of this.#pending) {
      if (this.#size <= size) return;
      this.#remove(key, pending);
      this.#emit(pending.check, pending.source);
    }
  }

  #enqueue(key: string | symbol, pending: PendingRecord): void {
    this.#pending.set(key, pending);
    this.#size += estimateSize(pending.check);
    if (this.#size > MAX_PENDING_SIZE) this.release(0.9 * MAX_PENDING_SIZE);
  }

  #remove(key: string | symbol, { check }: PendingRecord): void {
    this.#pending.delete(key);
    this.#size -= estimateSize(check);
  }
}

const listFailureKeys = ({ index, rules }: TrajectoryViolation): string[] => rules.map(({ id }) => `${index} ${id}`);

/** Whether `later` includes the earlier check. Only an open call or an obligation may have changed. */
function includesCheck(later: ConversationCheck, { calls, violations }: ConversationCheck): boolean {
  const found = new Set(later.violations.flatMap(listFailureKeys));
  return (
    calls.every(
      ({ status }, index) => status === later.calls[index]?.status || status === 'no result' || status === 'in doubt',
    ) && violations.every((one) => one.reason === 'incomplete' || listFailureKeys(one).every((key) => found.has(key)))
  );
}
