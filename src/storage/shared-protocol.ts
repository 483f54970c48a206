// The runtime's interface to shared records. shared-client.ts implements it, and is imported only by the stores.

import type { CallResult } from '../engine/outcome.js';
import type { CallRecord } from '../engine/state.js';
import type { CallFailure, Rule } from '../rules/rule.js';

export interface SharedClient {
  /** Names the records of a call. It does no I/O. */
  openCall(request: SharedRequest): SharedCall;
  listInDoubt(options: { readonly limit: number; readonly cursor: string | undefined }): Promise<InDoubtPage>;
  /** Resolves to the tokens of the attempts that it settled, if any record held the call. It rejects while an attempt is running. */
  resolve(resolution: Resolution): Promise<readonly string[] | undefined>;
}

export interface SharedRequest {
  readonly call: CallRecord;
  /** The shared rules that apply to it. */
  readonly rules: readonly Rule[];
  readonly keys: Readonly<Record<string, string | undefined>>;
  readonly keysHash: string;
  readonly runId: string | undefined;
  readonly leaseMs: number;
  /** The key to use unless the call turns out to be a retry. */
  readonly idempotencyKey: string | undefined;
  /** The tokens of the run's own attempts in doubt that the call would take over. */
  readonly earlierAttempts: readonly string[];
  warn(line: string): void;
  /** Receives the writes that a call does not wait for. With `isRetry`, the end of the request does not either. */
  trackWrite(write: Promise<unknown>, isRetry?: boolean): void;
}

export interface SharedVerdict {
  readonly failures: readonly CallFailure[];
  /** Set if the record of `once` was read. */
  readonly idempotencyKey?: string | undefined;
  /** The `describeResult` text of the call that this one repeats, if that had the same `keys`. */
  readonly resultDescription?: string | undefined;
}

/** One call's reservations. Only `read` and `reserve` reject; other failed writes are logged and retried. */
export interface SharedCall {
  readonly recordKeys: readonly string[];
  /** Evaluates the call, and reserves nothing. */
  read(): Promise<SharedVerdict>;
  /** Reserves in every record that has capacity. A rule that `isEnforced` rejects has unlimited capacity. */
  reserve(isEnforced: (rule: Rule) => boolean): Promise<SharedVerdict>;
  /** Releases the reservations of a call that will not run. */
  release(): Promise<void>;
  settle(result: CallResult): Promise<void>;
}

/** A call that may or may not have had its effect. */
export interface CallInDoubt {
  /** Identifies it for `run.resolve`. */
  readonly token: string;
  readonly tool: string;
  /** The provider's id for it. */
  readonly toolCallId?: string | undefined;
  /** The fields of its input that rules read, by path: `{ 'input.orderId': 'A1' }`. */
  readonly values: Readonly<Record<string, unknown>>;
  /** In Unix milliseconds, if it is known. */
  readonly time: number | undefined;
}

export interface SharedCallInDoubt extends CallInDoubt {
  readonly runId: string | undefined;
  /** Those of its run's `keys` that its rules name in `per`: `{ tenant: 'acme' }`. */
  readonly keys: SharedRequest['keys'];
  readonly time: number;
  readonly idempotencyKey?: string | undefined;
  /** The records that hold it, which saves `run.resolve` a search. */
  readonly recordKeys: readonly string[];
}

export interface InDoubtPage {
  readonly calls: SharedCallInDoubt[];
  /** Pass it back for the next page. It is `undefined` on the last. */
  readonly cursor: string | undefined;
}

export interface Resolution {
  readonly token: string;
  readonly recordKeys: readonly string[] | undefined;
  /** Set if the run has the call. */
  readonly tool: string | undefined;
  /** The result to record for a call of `tool`. */
  getResult(tool: string): CallResult;
}
