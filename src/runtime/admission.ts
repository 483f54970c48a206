// Decides whether a call's body may run: it waits for dependencies, evaluates again, and reserves.

import { addFailures, evaluateOnStart, getWaitFailures, toCallFailure } from '../engine/evaluate.js';
import type { RunEvent } from '../engine/events.js';
import { findEarlierAttempts, getRetryRule } from '../engine/retry.js';
import { type CallRecord, isRestricted, isUnstarted } from '../engine/state.js';
import type { CallFailure, Rule, Tool } from '../rules/rule.js';
import type { SharedCall, SharedVerdict } from '../storage/shared-protocol.js';
import { createError } from '../support/errors.js';
import type { StepContext } from './run-context.js';
import type { ScheduledCall } from './scheduler.js';
import { awaitOrDefer } from './settlement.js';
import { createIdempotencyKey, handleSharedFailure, openSharedCall } from './shared-rules.js';

export interface StartOptions {
  /** Whether a person has approved it, which overrides the `ask` rules that it failed when it was made. */
  readonly approved?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export const createApprovalFailure = ({ name }: Tool): CallFailure => ({
  key: 'approval',
  id: `${name}.approval`,
  mode: 'block',
  reason: 'approval',
  advice: 'no call with this id and input is waiting for approval',
  remedy: 'make the call again if it is still needed',
});

export class Admission {
  /** The call, with the failures found so far. */
  record: CallRecord;
  sharedCall: SharedCall | undefined;
  idempotencyKey: string | undefined;
  /** For a call that only `once` refuses: the `describeResult` text of the first call. */
  resultDescription: string | undefined;
  /** Whether a `start` event for it may be in the store. */
  #mayBeStored = false;
  /** The keys of the `ask` rules that a person has let it fail. */
  #approvedKeys: readonly string[];
  readonly #step: StepContext;
  readonly #call: ScheduledCall;
  readonly #requestToken: string;
  readonly #options: StartOptions;

  /** @param requestToken That of the open call that it carries out: its own, or an earlier request's. */
  constructor(step: StepContext, call: ScheduledCall, requestToken: string, options: StartOptions) {
    const { tool, record } = call;
    this.#step = step;
    this.#call = call;
    this.#requestToken = requestToken;
    this.#options = options;
    this.record = record;
    this.idempotencyKey = tool.definition.once === undefined ? undefined : createIdempotencyKey();
    this.#approvedKeys = (options.approved && record.failures?.map(({ key }) => key)) || [];
  }

  get isBlocked(): boolean {
    return !!this.record.failures?.some((failure) => this.#isEnforced(failure));
  }

  /** Afterwards, `isBlocked` is the verdict. With nothing to wait for it returns `undefined`, or throws, at once. */
  decide(): Promise<void> | undefined {
    const [step, call] = [this.#step, this.#call];
    const { run } = step;
    const { signal } = this.#options;
    const options = { state: run.manager.state, leaseMs: (run.leaseEnd ?? Infinity) - Date.now(), signal };
    const dependencies = this.isBlocked ? undefined : run.scheduler.waitForDependencies(step, call, options);
    if (!dependencies) return this.#reserve();
    return dependencies.then((unfinished) => {
      this.#addFailures(getWaitFailures(call.tool, this.record, unfinished));
      return this.#reserve();
    });
  }

  /** Saves the refusal of a blocked call and releases its reservations. It returns `undefined` if there is nothing to write. */
  saveRefusal(): Promise<void> | undefined {
    const { policy, persistence } = this.#step.run;
    // History may show the refusal as a plain error, which would count as a call in doubt unless the store has its id.
    const needsId =
      this.record.id !== undefined &&
      isRestricted(policy, this.record) &&
      this.#call.tool.definition.retryable !== true;
    const needsSave = persistence.hasStore && (this.#mayBeStored || this.#claimsApproval || needsId);
    if (!needsSave && !this.sharedCall) return undefined;
    return awaitOrDefer(this.#step, Promise.all([needsSave && persistence.save(), this.sharedCall?.release()]));
  }

  /** After an error, withdraws in the background any reservation that was written despite it. */
  withdraw(): void {
    const { persistence } = this.#step.run;
    if (persistence.hasStore && (this.#mayBeStored || this.record.id !== undefined)) persistence.retryInBackground(0);
    if (this.sharedCall) persistence.trackWrite(this.sharedCall.release());
  }

  get #claimsApproval(): boolean {
    return !!this.#options.approved || this.#requestToken !== this.record.token;
  }

  #isEnforced({ mode, key }: Pick<Rule, 'mode' | 'key'>): boolean {
    return mode === 'block' || (mode === 'ask' && !this.#approvedKeys.includes(key));
  }

  #addFailures(failures: readonly CallFailure[]): void {
    if (failures.length) this.record = { ...this.record, failures: addFailures(this.record, failures) };
  }

  /** Reserves in the run and in its shared records concurrently, so that both take one round trip. */
  #reserve(): Promise<void> | undefined {
    const { run } = this.#step;
    const { tool } = this.#call;
    const { signal } = this.#options;
    if (!this.isBlocked) signal?.throwIfAborted();
    const isRefusedByOthers = this.record.failures?.some(
      (failure) => this.#isEnforced(failure) && failure.reason !== 'once',
    );
    this.sharedCall = isRefusedByOthers ? undefined : openSharedCall(run, tool, this.record, this.idempotencyKey);

    // An approval is consumed in the store before the body runs.
    const needsWrite = run.persistence.hasStore && (tool.isDurable || this.#claimsApproval);
    const decideStart = (): RunEvent | undefined => this.#decideStart();
    const saved = needsWrite ? run.persistence.reserve(decideStart, () => !this.isBlocked) : undefined;
    if (!saved) run.manager.dispatch(decideStart());
    if (!saved && !this.sharedCall) return void this.#conclude();

    const verdict = this.#consultSharedRecords();
    return Promise.allSettled([saved, verdict]).then(async () => {
      await saved;
      this.#conclude(await verdict);
    });
  }

  /** Completes the verdict with that of the shared records. */
  #conclude({ failures, idempotencyKey, resultDescription }: SharedVerdict = { failures: [] }): void {
    const { run, state } = this.#step;
    const { tool, input } = this.#call;
    const once = getRetryRule(tool);
    const isCountedAsRetry =
      once &&
      !this.isBlocked &&
      findEarlierAttempts(run.manager.state, tool, this.record, Date.now(), false).length > 0;
    this.#addFailures(failures);
    this.idempotencyKey = idempotencyKey ?? this.idempotencyKey;
    if (isCountedAsRetry) {
      // If `once` lets it run without their key, the earlier attempts count separately toward the other rules.
      if (!idempotencyKey) this.#addFailures([toCallFailure(once, { ...once.shared.failure, doubt: true })]);
      if (!this.isBlocked && this.record.failures?.some(({ key }) => key === once.key))
        this.#addFailures(evaluateOnStart(run.getEvaluationContext(state), tool, this.record, input));
    }
    if (this.record.failures?.every(({ reason }) => reason === 'once')) this.resultDescription = resultDescription;
    if (!this.isBlocked) this.#options.signal?.throwIfAborted();
    this.#rejectUndecidable();
  }

  /** Evaluates the call against the current state. After a conflict in the store it is called again. */
  #decideStart(): RunEvent | undefined {
    const [step, call, requestToken] = [this.#step, this.#call, this.#requestToken];
    const { run } = step;
    const context = run.getEvaluationContext(step.state);
    const { openCalls, epoch } = context.state;
    if (!isUnstarted(openCalls.get(requestToken))) {
      // Another request has carried it out, or a later step has started: it is a new call, and is not approved.
      if (run.isPersistent && this.#claimsApproval) this.#addFailures([createApprovalFailure(call.tool)]);
      this.#approvedKeys = [];
      this.record = {
        ...this.record,
        step: this.record.token,
        position: (step.state.branch ?? context.state).position,
      };
    }
    if (!this.isBlocked) this.#addFailures(evaluateOnStart(context, call.tool, this.record, call.input));
    this.#mayBeStored = !this.isBlocked;
    if (this.isBlocked) return undefined;
    const recordKeys = this.sharedCall?.recordKeys;
    const record = recordKeys ? { ...this.record, recordKeys } : this.record;
    return {
      type: 'start',
      call: record,
      requestToken,
      time: context.now,
      until: run.leaseEnd,
      epoch,
      keysHash: recordKeys && run.keysHash,
    };
  }

  /** A call that the run has refused reserves nothing, and reads the records only for `describeResult`. */
  async #consultSharedRecords(): Promise<SharedVerdict | undefined> {
    const { sharedCall, isBlocked } = this;
    const { tool } = this.#call;
    if (!isBlocked) {
      const verdict = sharedCall?.reserve((rule) => this.#isEnforced(rule));
      return verdict?.catch((error) => handleSharedFailure(this.#step.run, tool, this.record, error));
    }
    this.sharedCall = undefined;
    return Object(tool.definition.once).describeResult && sharedCall?.read().catch(() => undefined);
  }

  /** A run that was read from messages may lack what a rule needs. That is an error in the app, and not a violation. */
  #rejectUndecidable(): void {
    const { manager, reporter } = this.#step.run;
    const undecidable = manager.state.isFromTranscript && this.record.failures?.find(({ lacks }) => lacks);
    if (!undecidable) return;
    const fix = 'Keep the run in a `store` or a `state`.';
    const error = createError(
      `The rule '${undecidable.id}' needs ${undecidable.lacks} that the messages don't have. ${fix}`,
    );
    reporter.warn(error.message);
    if (this.isBlocked) throw error;
    this.record = { ...this.record, failures: this.record.failures?.filter(({ lacks }) => !lacks) };
  }
}
