// The events that change a run. Live calls and replayed transcripts produce the same ones.

import type { CounterBucket } from '../rules/counter.js';
import type { UserText } from '../rules/text-spans.js';
import type { CallResult } from './outcome.js';
import type { CallRecord, RememberedResult } from './state.js';

export type RunEvent =
  | RequestEvent
  | WaitEvent
  | DropEvent
  | StartEvent
  | SettleEvent
  | UserMessageEvent
  | UserTextEvent
  | RestoreEvent
  | ReconcileEvent
  | ResetEvent;

/** Orders the events of one writer. Applying an event with the same id again changes nothing. */
export interface EventId {
  readonly writer: string;
  readonly sequence: number;
}

/** The model made a call. */
export interface RequestEvent {
  readonly type: 'request';
  readonly call: CallRecord;
}

/** A requested call now waits for a person or a client. */
export interface WaitEvent {
  readonly type: 'wait';
  readonly call: CallRecord;
}

/** A call's body will not run. */
export interface DropEvent {
  readonly type: 'drop';
  readonly call: Pick<CallRecord, 'token' | 'tool' | 'id'>;
  /** The token of the requested call that it carries out, which an earlier request may have made. */
  readonly requestToken?: string;
  /** Whether the model is sent an error for it. */
  readonly isRefused?: boolean;
}

/** A call's body is about to run. */
export interface StartEvent extends Pick<DropEvent, 'requestToken'> {
  readonly type: 'start';
  readonly call: CallRecord;
  readonly time: number | undefined;
  readonly until?: number | undefined;
  readonly epoch: string | undefined;
  readonly keysHash?: string | undefined;
}

/** A call has an outcome. */
export interface SettleEvent {
  readonly type: 'settle';
  readonly call: CallRecord;
  readonly result: CallResult;
  readonly time: number | undefined;
  /** The results of later calls of its step that `remember` has already read. */
  readonly overtakenBy?: readonly RememberedResult[] | undefined;
  /** Whether `call` is from a transcript and had no `request` event, so that it is not open. */
  readonly isUnrequested?: boolean;
  /** Set if the outcome is from `run.resolve`: the tokens of every attempt that it applies to. */
  readonly resolvedTokens?: readonly string[];
}

/** The user may have sent a message. With neither `idHash` nor `hashes`, they certainly have. */
export interface UserMessageEvent {
  readonly type: 'user';
  readonly time: number | undefined;
  readonly idHash?: string | undefined;
  /** A hash of each user message in the request, and the same in format 1 if the run still stores those. */
  readonly hashes?: readonly string[] | undefined;
  readonly format1Hashes?: readonly number[] | undefined;
  /** Whether the last of `hashes` is known to be new. */
  readonly isNew?: boolean | undefined;
  /** Whether a `restore` has already counted it, so that only `hashes` are stored. */
  readonly isCounted?: boolean | undefined;
}

/** The user wrote these messages, now or earlier. */
export interface UserTextEvent {
  readonly type: 'text';
  readonly texts: readonly UserText[];
}

/** A new run takes the counts of an untrusted history. */
export interface RestoreEvent {
  readonly type: 'restore';
  readonly counters: ReadonlyMap<string, readonly CounterBucket[]>;
  readonly callsInDoubt: readonly CallRecord[];
  readonly clock: number;
  readonly undatedSince: number | undefined;
  readonly noEffectIds: readonly string[] | undefined;
}

/** A stored run counts the calls in its history that its counters lack. */
export interface ReconcileEvent {
  readonly type: 'reconcile';
  /** By counter key: the total of the calls that succeeded or are in doubt. */
  readonly totals: ReadonlyMap<string, number>;
  /** For a run that has no `noEffectIds` yet: those to start from. */
  readonly noEffectIds: readonly string[];
}

export interface ResetEvent {
  readonly type: 'reset';
  readonly epoch: string;
}
