// Legal calls run concurrently, except where a rule says that their order matters.

import { mayWait, mustWait } from '../engine/evaluate.js';
import { type CallRecord, findOpenCalls, isUnstarted, type RunState, type StepState } from '../engine/state.js';
import type { Tool } from '../rules/rule.js';
import { setTimer } from '../support/timer.js';

/** A `waiting` call waits for a person or a client, and a `starting` one for earlier calls or the store. */
export type CallStatus = 'made' | 'waiting' | 'starting' | 'running' | 'ended' | 'doubt';

export interface ScheduledCall {
  readonly tool: Tool;
  readonly input: unknown;
  readonly record: CallRecord;
  readonly status: CallStatus;
}

/** A step's calls in this request, by index. */
export interface ScheduledStep {
  readonly state: StepState;
  readonly calls: ReadonlyMap<number, ScheduledCall>;
}

export interface WaitOptions {
  readonly state: RunState;
  /** The longest wait for a running call of the same step. */
  readonly leaseMs: number;
  readonly signal?: AbortSignal | undefined;
}

/** How long a call waits for one of its step to be started, or for one of another step to end. */
const GRACE_MS = 1000;

const hasEnded = (call: ScheduledCall | undefined): boolean => call?.status === 'ended' || call?.status === 'doubt';

export const isActive = (call: ScheduledCall | undefined): boolean =>
  call?.status === 'starting' || call?.status === 'running';

/** Orders the calls of one run object. */
export class Scheduler {
  readonly #activeCalls = new Set<ScheduledCall>();
  readonly #listeners = new Set<() => unknown>();

  /** Must be called after each change of a call's status. */
  notify(call: ScheduledCall): void {
    if (isActive(call)) this.#activeCalls.add(call);
    else this.#activeCalls.delete(call);
    for (const listener of this.#listeners) listener();
  }

  /**
   * Waits for the calls that `call` must follow, and resolves to those of its step that did not end. One of another step
   * that is still running is found when the call is evaluated again. It returns `undefined` if there are none.
   */
  waitForDependencies(
    step: ScheduledStep,
    call: ScheduledCall,
    options: WaitOptions,
  ): Promise<CallRecord[]> | undefined {
    const { tool, record } = call;
    if (options.state.openCalls.size < 2 || !mayWait(tool)) return undefined;
    const { id, enclosing } = step.state;
    const external = [...this.#activeCalls].filter(
      ({ record: other }) =>
        other.step !== id &&
        other.branch === record.branch &&
        !enclosing.includes(other.token) &&
        mustWait(tool, record, other),
    );
    // A step that resumes after its approvals has calls that this request has not seen yet.
    const unresumedCalls = findOpenCalls(options.state, (other) => other.step === id && isUnstarted(other));
    const seen = [...step.calls.values()].filter((other) => !hasEnded(other)).map((other) => other.record);
    const byIndex = new Map([...unresumedCalls, ...seen].map((other) => [other.index, other]));
    const earlier = [...byIndex.values()].filter(
      (other) => other.index < record.index && mustWait(tool, record, other),
    );
    return earlier.length || external.length ? this.#waitForCalls(step, earlier, external, options) : undefined;
  }

  /** Resolves when a status change makes `test` hold, after `timeoutMs`, or on abort. It returns `undefined` if `test` holds. */
  waitUntil(test: () => boolean, timeoutMs: number, signal?: AbortSignal): Promise<void> | undefined {
    if (test() || signal?.aborted) return undefined;
    return new Promise((resolve) => {
      const listener = (): unknown => test() && stop();
      const stop = (): void => {
        cancel?.();
        this.#listeners.delete(listener);
        signal?.removeEventListener('abort', stop);
        resolve();
      };
      const cancel = setTimer(timeoutMs, stop);
      this.#listeners.add(listener);
      signal?.addEventListener('abort', stop);
      // Without timers, a grace period ends at once.
      if (!cancel && timeoutMs <= GRACE_MS) stop();
    });
  }

  async #waitForCalls(
    { calls }: ScheduledStep,
    earlier: CallRecord[],
    external: readonly ScheduledCall[],
    { leaseMs, signal }: WaitOptions,
  ): Promise<CallRecord[]> {
    const unfinished: CallRecord[] = [];
    const graceEnd = Date.now() + GRACE_MS;
    // The nearest first, since it has itself waited for those before it.
    for (const record of earlier.sort((a, b) => b.index - a.index)) {
      await this.waitUntil(() => (calls.get(record.index)?.status ?? 'made') !== 'made', graceEnd - Date.now(), signal);
      const call = calls.get(record.index);
      if (isActive(call)) await this.waitUntil(() => hasEnded(call), leaseMs, signal);
      if (!hasEnded(call)) unfinished.push(record);
    }
    await this.waitUntil(() => external.every(hasEnded), GRACE_MS, signal);
    return signal?.aborted ? [] : unfinished;
  }
}
