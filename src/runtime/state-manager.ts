import type { RunEvent } from '../engine/events.js';
import type { CallResult } from '../engine/outcome.js';
import { reduce } from '../engine/reduce.js';
import {
  type CallRecord,
  createState,
  isInDoubt,
  isRestricted,
  isRunning,
  type RunState,
  type StepState,
} from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import type { FactLayer } from '../rules/facts.js';
import type { Replica } from '../storage/record-client.js';
import { findOversizeField, fromSnapshot, toSnapshot } from '../storage/snapshot.js';
import type { Snapshot } from '../storage/snapshot-format.js';
import { throwError } from '../support/errors.js';
import { createRandomId } from '../support/hash.js';
import type { RunOptions } from './run-options.js';

/** Chooses an event from the current state. It is called again if the store turns out to have a newer state. */
export type Decision = () => RunEvent | undefined;

interface UnsavedEvent {
  readonly sequence: number;
  event: RunEvent | undefined;
  decide?: Decision | undefined;
}

const DEFAULT_LEASE_MS = 300_000;

/** One run's state in memory, and the events that its store does not have yet. It does no I/O. */
export class RunStateManager implements Replica {
  state: RunState;
  /** False until a store has provided the state. */
  isLoaded: boolean;
  /** Whether the state was new when it was loaded, before this request changed it. */
  isNew: boolean;
  /** The snapshot field that has outgrown the size limit, if any. */
  oversizeField: string | undefined;
  /** The sequence numbers of the last event, and of the last that needs no more saving. */
  sequence = 0;
  savedSequence = 0;
  /** That of the last event that a write has been attempted with. */
  readSequence = 0;
  readonly leaseMs: number;
  /** `undefined` when there is no store to save to. */
  #unsaved: UnsavedEvent[] | undefined;
  #idCount = 0;
  readonly #writer = createRandomId();
  readonly #policy: CompiledPolicy;
  readonly #serverFacts: FactLayer;
  readonly #initialSnapshot: Snapshot | undefined;

  constructor(
    policy: CompiledPolicy,
    serverFacts: FactLayer,
    { state, store, leaseMs = DEFAULT_LEASE_MS }: RunOptions,
  ) {
    this.#policy = policy;
    this.#serverFacts = serverFacts;
    this.#initialSnapshot = state;
    this.#unsaved = store && [];
    this.leaseMs = leaseMs;
    this.state = state === undefined ? createState() : fromSnapshot(state, policy);
    this.isLoaded = !store;
    this.isNew = this.state.isNew;
  }

  /** An id for a step or a call that no other request uses. */
  createId(): string {
    return `${this.#writer}.${++this.#idCount}`;
  }

  /** Lease expiry for a call that starts now. */
  get leaseEnd(): number {
    return Math.min(Date.now() + this.leaseMs, Number.MAX_SAFE_INTEGER);
  }

  /** Whether another process may settle a call: one that it is running, or one in doubt that `resolve` applies to. */
  get mayBeStale(): boolean {
    const now = Date.now();
    const maySettle = (call: CallRecord): boolean =>
      isRunning(call, now)
        ? !call.token.startsWith(`${this.#writer}.`)
        : isInDoubt(call, now) && isRestricted(this.#policy, call);
    return this.state.openCalls.values().some(maySettle);
  }

  /** Applies `event`, and keeps it until it is saved. */
  dispatch(event: RunEvent | undefined, step?: StepState): CallResult | undefined {
    const sequence = ++this.sequence;
    this.#unsaved?.push({ sequence, event });
    return this.#apply(event, sequence, step);
  }

  /** Dispatches what `decide` returns. The returned function makes that final, whether or not it has been saved. */
  dispatchDecision(decide: Decision): () => void {
    this.dispatch(decide());
    const entry: Partial<UnsavedEvent> = this.#unsaved?.at(-1) ?? {};
    entry.decide = decide;
    return () => delete entry.decide;
  }

  /** The state, for a caller that can't wait for the store. */
  getLoadedState(): RunState {
    return this.isLoaded ? this.state : throwError('The run has not loaded from its store. Await `run.ready` first.');
  }

  getSnapshot(): Snapshot {
    return toSnapshot(this.getLoadedState(), this.leaseEnd);
  }

  /** With `false`, events are only applied in memory from now on. */
  trackEvents(isTracked: boolean): void {
    this.#unsaved = isTracked ? [] : undefined;
    this.savedSequence = this.sequence;
  }

  read(): ReturnType<Replica['read']> {
    this.oversizeField = findOversizeField(this.state);
    this.readSequence = this.sequence;
    return { snapshot: this.getSnapshot(), sequence: this.sequence };
  }

  acknowledge(sequence: number): void {
    this.savedSequence = Math.max(this.savedSequence, sequence);
    this.#unsaved = this.#unsaved?.filter((entry) => entry.sequence > sequence);
  }

  /** A start that still waits for its write is kept and decided again, since its body must not run on a guess. */
  discard(sequence: number): void {
    this.#unsaved = this.#unsaved?.filter(
      (entry) => entry.sequence > sequence || (entry.decide && entry.event?.type === 'start'),
    );
  }

  rebase(stored: Snapshot | undefined): void {
    const snapshot = stored ?? this.#initialSnapshot;
    this.state = snapshot ? fromSnapshot(snapshot, this.#policy) : createState();
    this.isLoaded = true;
    this.isNew &&= this.state.isNew;
    this.oversizeField = findOversizeField(this.state);
    // A write whose reply was lost may be in this state already.
    this.acknowledge(this.state.writers.get(this.#writer) ?? 0);
    for (const entry of this.#unsaved ?? []) {
      if (entry.decide) entry.event = entry.decide();
      this.#apply(entry.event, entry.sequence);
      // A decision that the stored state makes unnecessary needs no write, unless an earlier event does.
      if (entry.decide && !entry.event && entry === this.#unsaved?.[0]) this.acknowledge(entry.sequence);
    }
  }

  #apply(event: RunEvent | undefined, sequence: number, step?: StepState): CallResult | undefined {
    const context = { policy: this.#policy, state: this.state, serverFacts: this.#serverFacts, step };
    return event && reduce(context, event, this.#unsaved && { writer: this.#writer, sequence });
  }
}
