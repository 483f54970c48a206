import { getOutstandingRules } from '../engine/evaluate.js';
import { getTurnClock } from '../engine/settle.js';
import {
  type CallRecord,
  createStepState,
  type EvaluationContext,
  findOpenCalls,
  isUnstarted,
  type RunState,
} from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import { readRecordedResult } from '../replay/read-result.js';
import type { RecordedResult } from '../replay/transcript.js';
import { createMissingCall } from '../reporting/create-violation.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import { getPrev } from '../rules/graph.js';
import type { Rule, Tool } from '../rules/rule.js';
import type { CallInDoubt } from '../storage/shared-protocol.js';
import type { Snapshot } from '../storage/snapshot-format.js';
import type { Shape } from '../support/shape.js';
import { listCallsInDoubt, type ResolveOptions, resolveCall } from './doubt.js';
import { type PolicyContext, RunContext } from './run-context.js';
import { type RunOptions, validateRunOptions } from './run-options.js';
import { HostStep, hasSameBoundValues, type StepOptions } from './step.js';
import { recordUserMessage, recordUserTexts, type UserMessage } from './user-messages.js';

/** All that an adapter may do with a run. `Run` shows a part of it to the app. */
export class HostRun {
  readonly policy: CompiledPolicy;
  /** Only for the functions of history.ts. */
  readonly context: RunContext;
  /** The obligations that have been reported, by epoch, rule and turn. */
  readonly #incomplete = new Map<string, ToolRouteViolation>();

  /** @param extraShapes Those of the options that an adapter adds. */
  constructor(policyContext: PolicyContext, options: RunOptions = {}, extraShapes?: Record<string, Shape>) {
    validateRunOptions(options, extraShapes);
    this.policy = policyContext.policy;
    this.context = new RunContext(policyContext, options);
  }

  get hasStore(): boolean {
    return this.context.persistence.hasStore;
  }

  /** Whether it has a `store` or a `state`, so that the messages of a request are not trusted. */
  get isPersistent(): boolean {
    return this.context.isPersistent;
  }

  get isLoaded(): boolean {
    return this.context.manager.isLoaded;
  }

  /** Whether it had no state before this request, and so should be initialized from history. */
  get isNew(): boolean {
    const { manager } = this.context;
    return manager.isNew && !manager.state.isFromTranscript;
  }

  /** Settles when the store and an async `facts` option have been read. `undefined` if there is neither. */
  get ready(): Promise<unknown> | undefined {
    return this.context.ready;
  }

  get prev(): string | null {
    return getPrev(this.policy.graph, this.context.manager.state.position);
  }

  get violations(): readonly ToolRouteViolation[] {
    return this.context.reporter.violations;
  }

  createStep(options?: StepOptions): HostStep {
    return new HostStep(this.context, options);
  }

  /** Makes `task` part of `ready`, which a request with no call may never wait for. */
  whenLoaded(task: () => unknown): void {
    const context = this.context;
    if (!context.ready) return void task();
    context.ready = context.ready.then(task);
    this.runInBackground(() => context.ready);
  }

  /** Waits for `ready`, and reads the store again if that may have changed. `isLoaded` is false if the first read failed. */
  refresh(): Promise<void> {
    return this.context.refresh();
  }

  /** As `refresh`, but it rejects if no call could be evaluated. */
  ensureLoaded(): Promise<void> {
    return this.context.ensureLoaded();
  }

  /** Saves the events so far. A failure is logged, and retried in the background. */
  save(): Promise<void> {
    return this.context.persistence.save();
  }

  /** As `save`, but the write waits for another to carry it, for `flush`, or for `delayMs`. It is skipped unless `isNeeded` then holds. */
  saveLater(isNeeded?: () => boolean, delayMs?: number): void {
    this.context.persistence.saveLater(isNeeded, delayMs);
  }

  /** Resolves when every deferred and background write has been attempted. */
  flush(): Promise<void> {
    return this.context.persistence.flush();
  }

  reset(): Promise<void> {
    this.context.userTexts.clear();
    return this.context.persistence.reset();
  }

  delete(): Promise<void> {
    return this.context.persistence.delete();
  }

  getSnapshot(): Snapshot {
    const { manager, userTexts, isPersistent } = this.context;
    if (userTexts.size && !isPersistent) manager.dispatch({ type: 'text', texts: [...userTexts.values()] });
    return manager.getSnapshot();
  }

  warn(line: string): void {
    this.context.reporter.warn(line);
  }

  /** Calls `task` and ignores its errors. A promise that it returns goes to `waitUntil`. */
  runInBackground(task: () => unknown): void {
    this.context.reporter.runInBackground(task);
  }

  /** Returns whether the message is new, and so needs saving. */
  recordUserMessage(message: UserMessage = {}): boolean {
    return recordUserMessage(this.context, message);
  }

  /** The text of the user's messages that it has been given. */
  get userTexts(): string[] {
    return [...this.context.userTexts.keys()];
  }

  /** Calls `readTexts` only if a rule reads the user's text. Returns whether there is something to save. */
  recordUserTexts(readTexts: () => Iterable<string | undefined>): boolean {
    return this.policy.readsUserText && recordUserTexts(this.context, readTexts());
  }

  /** For a run in memory: takes the state of a replay that the caller has cached. */
  restoreFromState(state: RunState): void {
    this.context.manager.state = state;
  }

  /** The calls, of any request, that wait for a person, a client or a provider. */
  getUnstartedCalls(): CallRecord[] {
    return findOpenCalls(this.context.manager.state, isUnstarted);
  }

  /**
   * Ends one of those with what the messages say of it, unless `input` shows that they describe another call.
   *
   * @param result `undefined` if its body never started, so that it had no effect.
   */
  endUnstartedCall(call: CallRecord, input: unknown, result: RecordedResult | undefined): boolean {
    const isSameCall = hasSameBoundValues(call, this.policy.tools.get(call.tool) as Tool, input);
    if (isSameCall) this.settleUnstartedCall(call, input, result);
    return isSameCall;
  }

  /** As `endUnstartedCall`, where the id identifies the call. `input` may be unknown. */
  settleUnstartedCall(call: CallRecord, input: unknown, result: RecordedResult | undefined): void {
    const { manager } = this.context;
    const tool = this.policy.tools.get(call.tool);
    const time = Date.now();
    const settled = tool && result && readRecordedResult(tool, input, result);
    manager.dispatchDecision(() => {
      if (!isUnstarted(manager.state.openCalls.get(call.token))) return undefined;
      return settled ? { type: 'settle', call, result: settled, time } : { type: 'drop', call, isRefused: true };
    });
  }

  /** Reads the store again. A failure is logged. */
  reload(): Promise<void> {
    return this.context.persistence.reload();
  }

  listCallsInDoubt(): CallInDoubt[] {
    return listCallsInDoubt(this.context);
  }

  resolve(call: Pick<CallInDoubt, 'token'>, outcome: 'succeeded' | 'failed', options?: ResolveOptions): Promise<void> {
    return resolveCall(this.context, call, outcome, options);
  }

  /** The rules whose obligation is outstanding. */
  getOutstandingRules(): Rule[] {
    return getOutstandingRules(this.#getLoadedContext());
  }

  /** Reports each of `rules` as `incomplete`: once, or with `after` once in each turn. */
  reportIncomplete(rules: readonly Rule[]): ToolRouteViolation[] {
    const context = this.#getLoadedContext();
    return rules.map((rule) =>
      this.#incomplete.getOrInsertComputed(
        `${context.state.epoch} ${rule.key} ${rule.obligation?.after.length && getTurnClock(context)}`,
        () => this.context.reporter.reportViolation(context, createMissingCall(context, rule), false),
      ),
    );
  }

  #getLoadedContext(): EvaluationContext {
    return this.context.getEvaluationContext(createStepState('', this.context.manager.getLoadedState().position));
  }
}
