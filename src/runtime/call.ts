import { addFailures, evaluateOnRequest, getMode } from '../engine/evaluate.js';
import { type CallResult, classifyError, classifyOutput, type Outcome, readInput } from '../engine/outcome.js';
import { getRetryRule } from '../engine/retry.js';
import { type CallRecord, createCallRecord } from '../engine/state.js';
import { readRecordedResult } from '../replay/read-result.js';
import type { RecordedResult } from '../replay/transcript.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import type { Mode } from '../rules/definition.js';
import type { CallFailure, Tool } from '../rules/rule.js';
import { hashInput } from '../rules/values.js';
import { throwError } from '../support/errors.js';
import { createRandomId, sha256 } from '../support/hash.js';
import { Admission, type StartOptions } from './admission.js';
import type { BodyContext, Call } from './call-types.js';
import type { StepContext } from './run-context.js';
import type { CallStatus } from './scheduler.js';
import { recordResult, saveResult, saveUnstartedResult, waitToSettle } from './settlement.js';
import { openSharedCall } from './shared-rules.js';

/** Translates a body's output into what its host will send to the model. */
type OutputReader<OUTPUT> = (output: Awaited<OUTPUT>) => RecordedResult;

/** An input that has no JSON matches no other, so that it can't be changed after its approval was asked. */
export const getInputHash = (input: unknown): string => hashInput(input, sha256, createRandomId).slice(0, 32);

/**
 * The state machine of a live call, with the members that adapters use beyond `Call`.
 *
 *     made ─ waiting ─ starting ─ running ─ ended or doubt
 *
 * `waiting` is optional. A call that is dropped, denied, refused or answered by a client skips to its last status.
 */
export class HostCall implements Call {
  status: CallStatus = 'made';
  outcome: Outcome | undefined;
  record: CallRecord;
  readonly tool: Tool;
  input: unknown;
  /** Set once it is started. */
  #admission: Admission | undefined;
  /** How far it has been reported: in the `calls` metric, and then its violation. */
  #reported: 'nothing' | 'count' | 'violation';
  /** Whether a refusal has been promised, which a change of input must not undo. */
  #isRefusalFinal = false;
  readonly #step: StepContext;
  /** Its index in the step's `calls` in this request, which for a resumed call is not `record.index`. */
  readonly #slot: number;
  /** The token of the open call that it carries out: its own, or that of `resumed`. */
  readonly #requestToken: string;
  /** The run's sequence number before its first event. */
  readonly #startSequence: number;

  /** @param resumed The call of an earlier request that it continues. */
  constructor(step: StepContext, tool: Tool, input: unknown, id: string | undefined, resumed?: CallRecord) {
    const { run, state } = step;
    let record = createCallRecord(state, readInput(tool, input), run.manager.createId(), id);
    if (getRetryRule(tool)) record = { ...record, keysHash: run.keysHash };
    this.tool = tool;
    this.#step = step;
    this.input = input;
    this.#slot = state.calls.length;
    this.#startSequence = run.manager.sequence;
    this.#requestToken = (resumed ?? record).token;
    this.#reported =
      resumed?.status === 'waiting' && (getMode(resumed) ?? 'block') !== 'block' ? 'violation' : 'nothing';
    this.record = resumed
      ? { ...record, index: resumed.index, failures: resumed.failures, inputHash: resumed.inputHash }
      : {
          ...record,
          failures: evaluateOnRequest(run.getEvaluationContext(state), tool, record, input),
          inputHash: run.isPersistent ? getInputHash(input) : undefined,
        };
    state.calls.push(this.record);
    if (!resumed) run.manager.dispatch({ type: 'request', call: this.record });
  }

  get mode(): Mode | undefined {
    return getMode(this.record);
  }

  get violation(): ToolRouteViolation | undefined {
    return this.mode && this.#createViolation(this.mode === 'block');
  }

  get idempotencyKey(): string | undefined {
    return this.#admission?.idempotencyKey;
  }

  /** Whether it will be blocked. If so it stays blocked, since the caller may skip an approval because of that. */
  confirmBlocked(): boolean {
    this.#isRefusalFinal ||= this.mode === 'block';
    return this.mode === 'block';
  }

  /** Blocks it permanently, with `failure` first. */
  block(...failures: CallFailure[]): void {
    const others = this.record.failures?.filter(({ key }) => !failures.some((failure) => failure.key === key)) ?? [];
    this.#updateRecord({ failures: [...failures, ...others] });
    this.#isRefusalFinal = true;
  }

  /** Blocks it, in warn mode too, if it fails a rule that withholds its tool from the model. */
  blockIfHidden(): void {
    const hiding = this.record.failures?.filter(({ key }) =>
      this.tool.rules.some((rule) => rule.key === key && rule.hides),
    );
    if (this.mode !== 'block' && hiding?.length)
      this.block(...hiding.map((failure): CallFailure => ({ ...failure, mode: 'block' })));
  }

  /** Evaluates it by the input that will run, which a wrapper may have changed. Returns whether rules distinguish the two inputs. */
  useInput(input: unknown): boolean {
    const { run, state } = this.#step;
    const { targets, values } = readInput(this.tool, input);
    const isSame = JSON.stringify([targets, values]) === JSON.stringify([this.record.targets, this.record.values]);
    if (isSame && input === this.input) return false;
    const record = { ...this.record, targets, values, failures: undefined };
    const failures = this.#isRefusalFinal
      ? this.record.failures
      : evaluateOnRequest(run.getEvaluationContext(state), this.tool, record, input);
    this.input = input;
    this.record = state.calls[this.#slot] = { ...record, failures };
    return !isSame;
  }

  /** Adds the failures of its shared rules, and reserves nothing. Call it before asking a person. `start` reports any error. */
  async readSharedRules(): Promise<void> {
    try {
      const verdict =
        this.mode === 'block' ? undefined : await openSharedCall(this.#step.run, this.tool, this.record)?.read();
      if (verdict?.failures.length) this.#updateRecord({ failures: addFailures(this.record, verdict.failures) });
    } catch {}
  }

  /** @param earlierResults For a call whose result will arrive by message: how many results there have its tool and id. */
  wait(earlierResults?: number): Promise<void> {
    if (this.status !== 'made') return Promise.resolve();
    const { manager, persistence } = this.#step.run;
    this.#setStatus('waiting');
    if (this.mode || earlierResults !== undefined) this.report(false);
    const inputHash = this.record.inputHash ?? getInputHash(this.input);
    manager.dispatch({
      type: 'wait',
      call: { ...this.record, token: this.#requestToken, inputHash, earlierResults: earlierResults || undefined },
    });
    return persistence.save();
  }

  deny(): Promise<void> {
    return this.#finish({ outcome: 'denied' });
  }

  drop(): void {
    if (this.status === 'made' || this.status === 'waiting') this.#drop(false);
  }

  async start(options?: StartOptions): Promise<void> {
    await this.begin(options);
  }

  /** As `start`, but with nothing to wait for it returns `undefined`, or throws, at once. */
  begin(options: StartOptions = {}): Promise<void> | undefined {
    if (this.status !== 'made' && this.status !== 'waiting') {
      const name = `call '${this.record.id ?? this.record.token}' of tool '${this.tool.name}'`;
      throwError(`call.start(): ${name} has status '${this.status}'; expected 'made' or 'waiting'.`);
    }
    const admission = new Admission(this.#step, this, this.#requestToken, options);
    this.#admission = admission;
    this.#setStatus('starting');
    let decided: Promise<void> | undefined;
    try {
      decided = admission.decide();
    } catch (error) {
      this.#abortStart(admission, error);
    }
    return decided
      ? decided.then(
          () => this.#enforce(admission),
          (error) => this.#abortStart(admission, error),
        )
      : this.#enforce(admission);
  }

  end(output: unknown): Promise<void> {
    return this.#finish(classifyOutput(this.tool, this.input, output));
  }

  fail(error: unknown): Promise<void> {
    return this.#finish(classifyError(this.tool, error));
  }

  /** As `end`, for a host that shows only what the model will be sent. */
  endAs(result: RecordedResult): Promise<void> {
    return this.#finish(readRecordedResult(this.tool, this.input, result));
  }

  async run<OUTPUT>(
    body: (context: BodyContext) => OUTPUT,
    options?: StartOptions,
    read?: OutputReader<OUTPUT>,
  ): Promise<Awaited<OUTPUT>> {
    const starting = this.begin(options);
    if (starting) await starting;
    return this.runBody(body, read);
  }

  /** Runs the body of a started call, and records its outcome. */
  async runBody<OUTPUT>(body: (context: BodyContext) => OUTPUT, read?: OutputReader<OUTPUT>): Promise<Awaited<OUTPUT>> {
    let output: Awaited<OUTPUT>;
    try {
      output = await body({ idempotencyKey: this.idempotencyKey });
    } catch (error) {
      await this.fail(error);
      throw error;
    }
    await (read ? this.endAs(read(output)) : this.end(output));
    return output;
  }

  /** Counts it and reports its violation, each once. A call that is blocked later is reported again. */
  report(blocked: boolean): ToolRouteViolation | undefined {
    const { run, state } = this.#step;
    const earlier = this.#reported;
    if (earlier === 'nothing') run.reporter.countCall(this.tool.name);
    this.#reported = this.mode || earlier === 'violation' ? 'violation' : 'count';
    if (!this.mode || (earlier === 'violation' && !blocked)) return undefined;
    return run.reporter.reportViolation(run.getEvaluationContext(state), this.record, blocked);
  }

  #enforce(admission: Admission): Promise<void> | undefined {
    this.record = admission.record;
    if (!admission.isBlocked) {
      this.#setStatus('running');
      return void this.report(false);
    }
    this.#drop(true);
    const reported = this.report(true);
    // The description is for the model only, so the reported violation does not have it.
    const violation = admission.resultDescription ? this.#createViolation(true, admission.resultDescription) : reported;
    const saved = admission.saveRefusal();
    if (!saved) throw violation;
    return saved.then(() => Promise.reject(violation));
  }

  #abortStart(admission: Admission, error: unknown): never {
    this.#drop(true);
    admission.withdraw();
    throw error;
  }

  #drop(isRefused: boolean): void {
    this.#step.run.manager.dispatch({ type: 'drop', call: this.record, requestToken: this.#requestToken, isRefused });
    this.#setStatus('ended');
  }

  #finish(result: CallResult): Promise<void> {
    if (this.status === 'ended') return Promise.resolve();
    const turn = this.status === 'running' ? waitToSettle(this.#step, this, result) : undefined;
    return turn ? turn.then(() => this.#settle(result)) : this.#settle(result);
  }

  #settle(result: CallResult): Promise<void> {
    // Once a body has started, only a success can follow its doubt, and a denial comes too late.
    const isLate =
      this.status === 'doubt' ? result.outcome !== 'succeeded' : !!this.#admission && result.outcome === 'denied';
    if (isLate || this.status === 'ended') return Promise.resolve();
    const record = this.#admission ? this.record : { ...this.record, token: this.#requestToken };
    const recorded = recordResult(this.#step, this.tool, record, result);
    this.outcome = recorded.outcome;
    this.#setStatus(recorded.outcome === 'doubt' ? 'doubt' : 'ended');
    const mayBeStored = this.#step.run.manager.readSequence > this.#startSequence;
    return this.#admission
      ? saveResult(this.#step, this.tool, recorded, this.#admission.sharedCall, mayBeStored)
      : saveUnstartedResult(this.#step.run, this.tool, this.record, recorded);
  }

  #updateRecord(fields: Partial<CallRecord>): void {
    const { run, state } = this.#step;
    this.record = state.calls[this.#slot] = { ...this.record, ...fields };
    if (this.#requestToken === this.record.token && this.status === 'made')
      run.manager.dispatch({ type: 'request', call: this.record });
  }

  #createViolation(blocked: boolean, resultDescription?: string): ToolRouteViolation {
    const { run, state } = this.#step;
    return run.reporter.createViolation(run.getEvaluationContext(state), this.record, blocked, resultDescription);
  }

  #setStatus(status: CallStatus): void {
    this.status = status;
    this.#step.run.scheduler.notify(this);
  }
}
