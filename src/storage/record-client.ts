import { MAX_WRITERS } from '../engine/reduce.js';
import { getErrorDetail, throwError } from '../support/errors.js';
import { sleep, withTimeout } from '../support/timer.js';
import { type RunStore, STORE_TIMEOUT_MS } from './run-store.js';
import type { Snapshot } from './snapshot-format.js';

/** The in-memory copy that a client synchronizes. Each of its changes has a sequence number. */
export interface Replica {
  /** The current state, and the sequence number of its last change. */
  read(): { readonly snapshot: Snapshot; readonly sequence: number };
  /** Called when the changes up to `sequence` must not be applied again. */
  acknowledge(sequence: number): void;
  /** Called when the changes up to `sequence` may or may not be stored. */
  discard(sequence: number): void;
  /** Replaces the state with a stored one, and applies the changes that this lacks. */
  rebase(stored: Snapshot | undefined): void;
}

const MAX_CONFLICTS = 64;
const MAX_BACKOFF_MS = 200;

/** Reads and writes one run's stored record by compare-and-set. Its promises reject with an error that names the fault. */
export class RecordClient {
  /** Whether the record was deleted, expired or rolled back after it was read. Nothing is written from then on. */
  isRecordLost = false;
  readonly #store: RunStore;
  readonly #id: string;
  readonly #replica: Replica;
  #revision = 0;
  #origin: number | undefined;
  /** The last write that failed without a reply, and so may have been applied. */
  #unconfirmed: { readonly revision: number; readonly sequence: number } | undefined;
  #queue: Promise<unknown>;

  /** @param earlierWrite Must reach the store before the first read. */
  constructor(store: RunStore, id: string, replica: Replica, earlierWrite?: Promise<unknown>) {
    this.#store = store;
    this.#id = id;
    this.#replica = replica;
    this.#queue = earlierWrite ? withTimeout(earlierWrite, STORE_TIMEOUT_MS).catch(() => {}) : Promise.resolve();
  }

  load(): Promise<void> {
    return this.#enqueue('load', () => this.#load());
  }

  /** Writes the replica, reloading after each conflict, while `shouldContinue` holds. */
  save(shouldContinue: () => boolean): Promise<void> {
    return this.#enqueue('save', async () => {
      for (let conflicts = 0; !this.isRecordLost && shouldContinue(); conflicts++) {
        if (conflicts === MAX_CONFLICTS) {
          const operation = `store.save(id='${this.#id}', revision=${this.#revision})`;
          throwError(`${operation} had ${conflicts} consecutive compare-and-set conflicts.`);
        }
        if (await this.#write()) return;
        if (conflicts) await sleep(Math.random() * Math.min(2 ** conflicts, MAX_BACKOFF_MS));
        await this.#load();
      }
    });
  }

  delete(): Promise<void> {
    return this.#enqueue('delete', async () => {
      if (!this.#store.delete) throwError('it has no delete(id) method.');
      this.isRecordLost = true;
      await withTimeout(this.#store.delete(this.#id), STORE_TIMEOUT_MS);
    });
  }

  /** Runs one operation at a time, so that the calls of one request never conflict with each other. */
  #enqueue(verb: string, operation: () => Promise<void>): Promise<void> {
    const done = this.#queue
      .then(operation)
      .catch((cause) => throwError(`The store could not ${verb} the run: ${getErrorDetail(cause)}`, { cause }));
    this.#queue = done.catch(() => {});
    return done;
  }

  async #load(): Promise<void> {
    const stored = (await withTimeout(this.#store.load(this.#id), STORE_TIMEOUT_MS)) ?? undefined;
    if (stored !== undefined && !(stored.revision >= 0)) throwError('load() gave a value with no revision.');
    const revision = stored?.revision ?? 0;
    const origin = stored ? stored.snapshot?.origin : Math.random();
    this.isRecordLost ||= revision < this.#revision || (this.#revision > 0 && origin !== this.#origin);
    if (this.isRecordLost) return;

    // After this many writes the record may no longer name our last one. Losing its events is safer than repeating them.
    if (this.#unconfirmed && revision - this.#unconfirmed.revision > MAX_WRITERS)
      this.#replica.discard(this.#unconfirmed.sequence);
    this.#replica.rebase(stored && (stored.snapshot ?? {}));
    if (revision !== this.#revision) this.#unconfirmed = undefined;
    this.#revision = revision;
    this.#origin = origin;
  }

  async #write(): Promise<boolean> {
    const { snapshot, sequence } = this.#replica.read();
    const [revision, origin, earlier] = [this.#revision, this.#origin, this.#unconfirmed];
    this.#unconfirmed = { revision, sequence };
    const isWritten = await withTimeout(
      this.#store.save(this.#id, { ...snapshot, ...(origin && { origin }) }, revision),
      STORE_TIMEOUT_MS,
    );
    this.#unconfirmed = isWritten ? undefined : earlier;
    if (isWritten) {
      this.#revision++;
      this.#replica.acknowledge(sequence);
    }
    return isWritten;
  }
}
