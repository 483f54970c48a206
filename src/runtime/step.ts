import { evaluateOnRequest, getLegalTools } from '../engine/evaluate.js';
import { readInput } from '../engine/outcome.js';
import {
  type Branch,
  type CallRecord,
  createCallRecord,
  createStepState,
  findOpenCalls,
  isUnstarted,
  type StepState,
} from '../engine/state.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import type { Position } from '../rules/graph.js';
import type { Tool } from '../rules/rule.js';
import { validateExactShape } from '../support/shape.js';
import { createApprovalFailure } from './admission.js';
import { getInputHash, HostCall } from './call.js';
import { type BodyContext, type Call, createUnroutedCall } from './call-types.js';
import type { RunContext, StepContext } from './run-context.js';

export interface CallOptions {
  /** The provider's id for the call. */
  readonly id?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** One model response. It begins with its first call, and tools outside the policy pass through it. */
export interface Step {
  /**
   * Runs `body` if the call is legal, or rejects with a `ToolRouteViolation`.
   *
   * @example
   * const output = await step.call('refund', input, ({ idempotencyKey }) => refund(input, idempotencyKey), { id });
   */
  call<OUTPUT>(
    tool: string,
    input: unknown,
    body: (context: BodyContext) => OUTPUT,
    options?: CallOptions,
  ): Promise<Awaited<OUTPUT>>;
  /** Evaluates a call, and leaves starting and ending it to you. Add calls in the model's order. */
  add(tool: string, input: unknown, options?: Pick<CallOptions, 'id'>): Promise<Call>;
  /** As `add`, for a call that an earlier request left waiting with this id and input. It keeps its index in its own step. */
  resume(tool: string, input: unknown, options: Pick<CallOptions, 'id'>): Promise<Call>;
}

export interface StepOptions {
  /** For a subagent: its own position, and the tokens of the calls that enclose it. */
  readonly branch?: Branch | undefined;
  readonly enclosing?: readonly string[] | undefined;
  /** Replaces the position that the step starts at. */
  readonly mapPosition?: ((position: Position) => Position) | undefined;
  /** Called as each call ends. Return `true` only if `run.flush()` will follow: the result then does not wait for its write. */
  readonly defersWrites?: (() => boolean) | undefined;
}

/** A step, with the members that adapters use beyond `Step`. */
export class HostStep implements Step {
  readonly #run: RunContext;
  readonly #options: StepOptions;
  readonly #calls = new Map<number, HostCall>();
  #context: StepContext | undefined;
  #ready: Promise<void> | undefined;
  /** The steps of earlier requests whose calls it has resumed, by id. */
  #resumedSteps: Map<string, HostStep> | undefined;

  /** @param resumed A call of the step that this one continues. */
  constructor(run: RunContext, options: StepOptions = {}, resumed?: CallRecord) {
    this.#run = run;
    this.#options = options;
    if (resumed) this.#begin(resumed.step, resumed.position);
  }

  get calls(): HostCall[] {
    return [...this.#calls.values()];
  }

  /** Resolves once calls can be evaluated, and is `undefined` if they already can. If it rejects, every call fails. */
  get ready(): Promise<void> | undefined {
    if (this.#run.ready) this.#ready ??= this.#run.ensureLoaded();
    return this.#ready;
  }

  async call<OUTPUT>(
    name: string,
    input: unknown,
    body: (context: BodyContext) => OUTPUT,
    options?: CallOptions,
  ): Promise<Awaited<OUTPUT>> {
    if (options !== undefined) validateExactShape(options, { 'id?': 'string', 'signal?': 'object' }, 'Call options');
    const tool = this.#run.policy.tools.get(name);
    if (!tool) return createUnroutedCall().run(body);
    if (this.ready) await this.ready;
    return await this.addCall(tool, input, options?.id).run(body, options);
  }

  async add(name: string, input: unknown, { id }: Pick<CallOptions, 'id'> = {}): Promise<Call> {
    const tool = this.#run.policy.tools.get(name);
    if (!tool) return createUnroutedCall();
    if (this.ready) await this.ready;
    const call = this.addCall(tool, input, id);
    await call.readSharedRules();
    return call;
  }

  async resume(name: string, input: unknown, { id }: Pick<CallOptions, 'id'> = {}): Promise<Call> {
    const tool = this.#run.policy.tools.get(name);
    if (!tool) return createUnroutedCall();
    if (this.ready) await this.ready;
    return this.resumeCall(tool, input, id) ?? this.addUnexpectedCall(tool, input, id);
  }

  /** `add` for a step that is `ready`. It does not read shared records. */
  addCall(tool: Tool, input: unknown, id: string | undefined, resumed?: CallRecord): HostCall {
    const call = new HostCall(this.#getContext(), tool, input, id, resumed);
    this.#calls.set(call.record.index, call);
    return call;
  }

  /** `resume` for a step that is `ready`. It returns `undefined` unless a call with this tool, id and input is waiting. */
  resumeCall(tool: Tool, input: unknown, id: string | undefined): HostCall | undefined {
    const resumed = this.#findWaitingCalls(tool, id).find((call) => hasInput(call, tool, input));
    if (!resumed) return undefined;
    this.#resumedSteps ??= new Map();
    const step = this.#resumedSteps.getOrInsertComputed(
      resumed.step,
      () => new HostStep(this.#run, this.#options, resumed),
    );
    return step.addCall(tool, input, id, resumed);
  }

  /** Adds a call that claims to have been waiting, and was not. Only a run in memory that never saw its id takes it as new. */
  addUnexpectedCall(tool: Tool, input: unknown, id: string | undefined): HostCall {
    const isRefused = this.#run.isPersistent || this.#findWaitingCalls(tool, id).some(({ inputHash }) => inputHash);
    const call = this.addCall(tool, input, id);
    if (isRefused) call.block(createApprovalFailure(tool));
    return call;
  }

  /** Removes an unstarted call. A placeholder keeps the indexes of the others. */
  removeCall(call: HostCall): void {
    call.drop();
    this.#state.calls[call.record.index] = { ...call.record, tool: '', targets: [], failures: [] };
  }

  /** Calls `record`, which settles calls that the model saw end within this step, and continues from the position that they lead to. */
  advancePosition(record: () => void): void {
    const before = this.#currentPosition;
    record();
    if (this.#currentPosition !== before) this.#state.position = this.#currentPosition;
  }

  /** The tools that are legal with some input at the start of the step. */
  getLegalTools(): string[] {
    return getLegalTools(this.#run.getEvaluationContext(this.#state), this.#state.position);
  }

  /**
   * Reports a call that will never reach its tool, and returns its violation, if it was illegal at the start of this step.
   *
   * @param executingStep The step that has the response's other calls, whose outcomes are then ignored.
   */
  refuseCall(tool: Tool, id: string, executingStep: HostStep = this): ToolRouteViolation | undefined {
    const { reporter, manager } = this.#run;
    const step = { ...executingStep.#state, position: this.#state.position, calls: [] };
    const context = this.#run.getEvaluationContext(step);
    const call = createCallRecord(step, { tool: tool.name, targets: [tool.name] }, '', id);
    const failures = evaluateOnRequest(context, tool, call, undefined);
    if (!failures.length) return undefined;
    manager.dispatch({ type: 'drop', call, isRefused: true });
    if (this.#options.defersWrites) this.#run.persistence.saveLater();
    reporter.countCall(tool.name);
    return reporter.reportViolation(context, { ...call, failures }, true);
  }

  #findWaitingCalls({ name }: Tool, id: string | undefined): CallRecord[] {
    return findOpenCalls(this.#run.manager.state, (call) => isUnstarted(call) && call.tool === name && call.id === id);
  }

  get #currentPosition(): Position {
    return (this.#options.branch ?? this.#run.manager.state).position;
  }

  get #state(): StepState {
    return this.#getContext().state;
  }

  #getContext(): StepContext {
    return this.#context ?? this.#begin(this.#run.manager.createId(), this.#currentPosition);
  }

  #begin(id: string, position: Position): StepContext {
    const { mapPosition, branch, enclosing, defersWrites } = this.#options;
    const state = createStepState(id, mapPosition?.(position) ?? position, branch, enclosing);
    this.#context = { run: this.#run, state, calls: this.#calls, defersWrites };
    return this.#context;
  }
}

/** A call with no input hash, from history or an earlier format, is compared by its bound values. */
function hasInput(call: CallRecord, tool: Tool, input: unknown): boolean {
  return call.inputHash ? call.inputHash === getInputHash(input) : hasSameBoundValues(call, tool, input);
}

export function hasSameBoundValues({ values }: CallRecord, tool: Tool, input: unknown): boolean {
  const actual = readInput(tool, input).values;
  return !values || tool.reads.input.keys().every((path) => values[path] === actual?.[path]);
}
