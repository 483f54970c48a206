import type { CompiledPolicy } from '../policy/compile.js';
import type { Reporter } from '../reporting/reporter.js';
import { RecordClient } from '../storage/record-client.js';
import type { RunStore } from '../storage/run-store.js';
import { MAX_SNAPSHOT_LENGTH } from '../storage/snapshot.js';
import { createError, createRedactedError, throwError } from '../support/errors.js';
import { createRandomId } from '../support/hash.js';
import { retryUntil, setTimer } from '../support/timer.js';
import type { RunOptions } from './run-options.js';
import type { Decision, RunStateManager } from './state-manager.js';

/** How long a deferred event waits for another write to carry it. */
const MAX_DEFERRAL_MS = 1000;

/** The resets in flight to each store, by run id. A run that is opened meanwhile waits for them. */
const pendingResets = new WeakMap<RunStore, Map<string, Promise<unknown>>>();

/** By store and run id, a function that starts the latest deferred write. A run that is opened meanwhile waits for it. */
const deferredSaves = new WeakMap<RunStore, Map<string, () => Promise<void>>>();

/** Decides when a run's events are written, and what a store failure means. Without a store, every method does nothing. */
export class Persistence {
  /** Rejects if the first load fails and some rule can block. */
  readonly firstLoad: Promise<void> | undefined;
  #client: RecordClient | undefined;
  /** Starts the write that `saveLater` has scheduled. */
  #startDeferredSave: (() => Promise<void>) | undefined;
  /** That write is skipped unless one of these holds. */
  #saveConditions: (() => boolean)[] = [];
  /** Set while a failed write is being retried. */
  #retryDeadline: number | undefined;
  readonly #backgroundWrites = new Set<Promise<unknown>>();
  readonly #policy: CompiledPolicy;
  readonly #manager: RunStateManager;
  readonly #reporter: Reporter;
  readonly #options: RunOptions;

  constructor(policy: CompiledPolicy, manager: RunStateManager, reporter: Reporter, options: RunOptions) {
    const { id = '', store } = options;
    this.#policy = policy;
    this.#manager = manager;
    this.#reporter = reporter;
    this.#options = options;
    if (!store) return;
    const earlierWrite = pendingResets.get(store)?.get(id) ?? deferredSaves.get(store)?.get(id)?.();
    this.#client = new RecordClient(store, id, manager, earlierWrite);
    this.firstLoad = this.#client.load().then(
      () => this.#saveUndatedSince(),
      (error) => {
        reporter.warn(error.message);
        if (policy.enforces) throw error;
        // Warn mode continues without the store, and never overwrites a value that it could not read.
        this.#client = undefined;
        manager.trackEvents(false);
        manager.isLoaded = true;
      },
    );
  }

  get hasStore(): boolean {
    return !!this.#client;
  }

  /** Reads the store again. A failure is logged. */
  async reload(): Promise<void> {
    await this.#client?.load().catch((error) => this.#reporter.warn(error.message));
  }

  /** Dispatches the start of a call and saves it. If that fails and some rule can block, it rejects. */
  async reserve(decide: Decision, shouldContinue: () => boolean): Promise<void> {
    const finalize = this.#manager.dispatchDecision(decide);
    try {
      const { oversizeField } = this.#manager;
      if (oversizeField && shouldContinue()) {
        const size = `more than ${MAX_SNAPSHOT_LENGTH} characters, mostly in its field '${oversizeField}'`;
        return this.#handleFailure(createError(`The store could not save the run: its snapshot has ${size}.`));
      }
      await this.#write(shouldContinue).catch((error) =>
        this.#handleFailure(error, createRedactedError('save the run')),
      );
      if (this.#client?.isRecordLost && shouldContinue()) {
        this.#handleFailure(
          createError('The store could not save the run: it was deleted, expired or rolled back during this request.'),
        );
      }
    } finally {
      finalize();
    }
  }

  /** Saves the events so far. A failure is logged, and retried in the background. */
  async save(): Promise<void> {
    if (this.#client) await this.commit().catch((error) => this.#reporter.warn(error.message));
  }

  /** As `save`, but a failure also rejects. */
  async commit(): Promise<void> {
    try {
      await this.#loadAndWrite();
    } catch (error) {
      this.retryInBackground(50);
      throw error;
    }
  }

  /** Has the events so far saved by the next write, by `flush`, or after `MAX_DEFERRAL_MS`. */
  saveLater(isNeeded = (): boolean => true, delayMs = MAX_DEFERRAL_MS): void {
    const { id = '', store } = this.#options;
    if (!this.#client || !store) return;
    const { sequence } = this.#manager;
    this.#saveConditions.push(() => this.#manager.savedSequence < sequence && isNeeded());
    if (this.#startDeferredSave) return;
    const deferred = deferredSaves.getOrInsertComputed(store, () => new Map());
    const { promise, resolve } = Promise.withResolvers<void>();
    const start = (): Promise<void> => {
      cancel?.();
      this.#startDeferredSave = undefined;
      if (deferred.get(id) === start) deferred.delete(id);
      resolve(this.#saveConditions.splice(0).some((holds) => holds()) ? this.save() : undefined);
      return promise;
    };
    const cancel = setTimer(delayMs, start);
    this.#startDeferredSave = start;
    deferred.set(id, start);
    this.trackWrite(promise);
    if (!cancel) start();
  }

  /** Passes a write that no call waits for to `waitUntil` and, unless it is a retry, to `flush`. */
  trackWrite(write: Promise<unknown>, isRetry = false): void {
    const settled: Promise<unknown> = write.catch(() => {}).then(() => this.#backgroundWrites.delete(settled));
    if (!isRetry) this.#backgroundWrites.add(settled);
    this.#reporter.runInBackground(() => settled);
  }

  /** Resolves when every deferred and background write has been attempted. */
  async flush(): Promise<void> {
    while (this.#backgroundWrites.size) {
      this.#startDeferredSave?.();
      await Promise.all(this.#backgroundWrites);
    }
  }

  /** Keeps trying to save until a lease that began now would have expired. */
  retryInBackground(delayMs: number): void {
    const isRetrying = this.#retryDeadline !== undefined;
    this.#retryDeadline = this.#manager.leaseEnd;
    if (isRetrying) return;
    const retries = retryUntil(
      () => this.#loadAndWrite(),
      () => this.#retryDeadline as number,
      delayMs,
    );
    this.trackWrite(
      retries.then(() => (this.#retryDeadline = undefined)),
      true,
    );
  }

  reset(): Promise<void> {
    const { id = '', store } = this.#options;
    const done = this.#saveReset();
    const pending = store && pendingResets.getOrInsert(store, new Map());
    pending?.set(id, done);
    const logged = done.catch((error) => this.#reporter.warn(error.message));
    this.trackWrite(logged.then(() => pending?.get(id) === done && pending.delete(id)));
    return done;
  }

  async delete(): Promise<void> {
    const { id = '', store } = this.#options;
    if (!store) throwError('run.delete() needs a run with a `store`.');
    await (this.#client ?? new RecordClient(store, id, this.#manager)).delete();
  }

  async #saveReset(): Promise<void> {
    this.#manager.isNew = false;
    this.#manager.dispatch({ type: 'reset', epoch: createRandomId() });
    await this.commit();
    if (!this.#client?.isRecordLost) return;
    // A reset keeps nothing that was loaded, so it may start the run again.
    const { id = '', store } = this.#options;
    this.#manager.trackEvents(true);
    this.#client = new RecordClient(store as RunStore, id, this.#manager);
    await this.#client.load();
    await this.#saveReset();
  }

  /** The calls of format 1 have no time and restrict from when they are first seen, so that moment must be stored. */
  #saveUndatedSince(): void {
    if (!this.#manager.state.isFromFormat1 || !this.#policy.rules.some(({ readsTimes }) => readsTimes)) return;
    this.#manager.dispatch(undefined);
    this.trackWrite(this.save());
  }

  async #loadAndWrite(): Promise<void> {
    if (!this.#manager.isLoaded) await this.firstLoad?.catch(() => this.#client?.load());
    await this.#write();
  }

  async #write(shouldContinue = (): boolean => true): Promise<void> {
    // An earlier write may carry these events, and the caller then need not wait for later ones.
    const { sequence } = this.#manager;
    await this.#client?.save(() => this.#manager.savedSequence < sequence && shouldContinue());
    if (this.#client?.isRecordLost) this.#manager.trackEvents(false);
  }

  #handleFailure(error: Error, redacted = error): void {
    this.#reporter.warn(error.message);
    if (this.#policy.enforces) throw redacted;
  }
}
