// Feeds a transcript to the engine in the order that a live run would have, for chat history and logs alike.

import {
  addFailures,
  evaluateOnRequest,
  evaluateOnStart,
  getMode,
  getWaitFailures,
  mustWait,
} from '../engine/evaluate.js';
import type { RunEvent } from '../engine/events.js';
import type { CallResult } from '../engine/outcome.js';
import { reduce } from '../engine/reduce.js';
import {
  type CallRecord,
  createCallRecord,
  createState,
  createStepState,
  type EvaluationContext,
  type RunState,
  type StepState,
} from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import type { Mode } from '../rules/definition.js';
import type { CallFailure, MissingData, Tool } from '../rules/rule.js';
import { UserText } from '../rules/text-spans.js';
import { throwError } from '../support/errors.js';
import { type PairedResult, pairResults } from './pair-results.js';
import { readRecordedCall } from './read-call.js';
import { readRecordedResult } from './read-result.js';
import type { CallEvent, ResultEvent, TranscriptEvent, UserEvent } from './transcript.js';

/** History is untrusted, and each call of a step is compared with the earlier ones. */
export const MAX_STEP_CALLS = 1000;

/** The evaluation of one recorded call. `context` is valid only until the next event is applied. */
export interface Verdict {
  readonly event: CallEvent;
  readonly call: CallRecord;
  /** The rules that it certainly failed, the deciding one first. */
  readonly failures: readonly CallFailure[];
  /** The rules that the transcript can't decide for it. */
  readonly unchecked: readonly { readonly id: string; readonly lacks: MissingData }[];
  readonly context: EvaluationContext;
}

export interface ReplayOptions extends Pick<EvaluationContext, 'serverFacts' | 'lacksTable'> {
  /** The state to apply the events to. */
  readonly state?: RunState;
  /** Without it, only the calls whose effect depends on their verdict are evaluated. */
  readonly onVerdict?: (verdict: Verdict) => void;
  readonly onResult?: (event: CallEvent, result: CallResult) => void;
  /** Called before each user message, when every call of the turn that it ends has been applied. */
  readonly onTurnEnd?: (context: EvaluationContext) => void;
  /** Whether the client runs `tool`, so that the other calls of its step can't wait for it. */
  readonly isClientSide?: (tool: Tool) => boolean;
  /** When the run first saw the events that have no time. */
  readonly now?: number;
}

/** A recorded call, and the step that it belongs to. */
interface ReplayedCall {
  readonly tool: Tool;
  readonly event: CallEvent;
  readonly call: CallRecord;
  readonly step: StepState;
}

interface AnsweredCall extends ReplayedCall {
  readonly end: ResultEvent;
}

/** Trusts its transcript: a success counts whether or not its call was legal. */
export class Replay {
  readonly state: RunState;
  readonly #policy: CompiledPolicy;
  readonly #options: ReplayOptions;
  #now: number;
  #idCount = 0;
  readonly #userTexts = new Map<string, UserText>();
  /** Whether a user message had no text, or a call came before the first one. */
  #lacksText = false;
  /** The step that the next call joins, and those of its calls that waited for a person or a client. */
  #step: StepState | undefined;
  #pausedCalls: CallRecord[] = [];
  /** The calls that a later request ended: first client results and denials, then approved calls. */
  readonly #answeredCalls: AnsweredCall[] = [];
  readonly #approvedCalls: AnsweredCall[] = [];
  /** The calls that outlive their step, by the result that ends each. */
  readonly #lateCalls = new Map<ResultEvent, AnsweredCall>();
  /** The calls that the transcript leaves running, and those of the latest step that it leaves unanswered. */
  readonly #backgroundCalls: AnsweredCall[] = [];
  readonly #unansweredCalls: CallRecord[] = [];

  constructor(policy: CompiledPolicy, options: ReplayOptions = {}) {
    this.#policy = policy;
    this.#options = options;
    this.#now = options.now ?? 0;
    this.state = options.state ?? createState();
    this.state.isFromTranscript = true;
    this.state.isNew = false;
    this.state.undatedSince ??= options.now;
  }

  /** The context for a step that would begin here. */
  get context(): EvaluationContext {
    return this.#getContext(createStepState('', this.state.position));
  }

  apply(events: readonly TranscriptEvent[]): this {
    const results = pairResults(events);
    const evaluated = this.#options.onVerdict ? undefined : findCallsToEvaluate(events, results);
    for (const event of events) {
      if (event.type !== 'step') this.#now = event.time ?? this.#now;
      if (event.type === 'call') this.#applyCall(event, results.get(event), evaluated?.has(event) ?? true);
      else if (event.type === 'result') this.#applyLateResult(event);
      else {
        this.#step = undefined;
        this.#resumePausedCalls();
        if (event.type === 'user') this.#applyUserMessage(event);
      }
    }
    this.#resumePausedCalls();
    return this;
  }

  #applyUserMessage({ time, text }: UserEvent): void {
    for (const background of this.#backgroundCalls.splice(0)) this.#settle(background);
    this.#options.onTurnEnd?.(this.context);
    this.#dispatch({ type: 'user', time });
    if (text === undefined) this.#lacksText = true;
    else if (this.#policy.readsUserText) this.#userTexts.getOrInsert(text, new UserText(text));
  }

  #applyCall(event: CallEvent, paired: PairedResult | undefined, isEvaluated: boolean): void {
    const tool = this.#policy.tools.get(event.tool);
    const kind = paired?.result.recordedResult.kind;
    this.#lacksText ||= !this.#userTexts.size;
    if (!tool || kind === 'invalid') return;
    const responseStep = this.#step ?? this.#beginStep();
    const isOwnStep = event.byProvider && paired && !paired.isLate;
    const step = isOwnStep ? createStepState(this.#createId(), this.state.position) : responseStep;
    if (step.calls.length === MAX_STEP_CALLS)
      throwError(`A step in the messages has more than ${MAX_STEP_CALLS} calls.`);

    let call = createCallRecord(
      step,
      readRecordedCall(tool, event, paired?.result.recordedResult),
      this.#createId(),
      event.id,
    );
    if (isEvaluated) call = { ...call, failures: evaluateOnRequest(this.#getContext(step), tool, call, event.input) };
    const isClientSide = !!this.#options.isClientSide?.(tool);
    const isPaused = !isOwnStep && (!!event.asked || isClientSide);
    const isApproved = paired && isPaused && !isClientSide && !paired.isLate && kind !== 'denied' && kind !== 'running';
    const requested = { tool, event, call, step };
    if (isEvaluated) call = { ...call, failures: getCertainFailures(call) };
    let mode = getMode(call);
    // An approved call is evaluated and settled after the rest of its step.
    if (isApproved) this.#approvedCalls.push({ ...requested, end: paired.result });
    else if (isEvaluated) mode = this.#reportVerdict(isPaused ? requested : this.#evaluateAfterWaiting(requested));

    // A call that was blocked although its rules only warn was withheld by `guide()`.
    if (kind === 'hidden' || (kind === 'blocked' && mode === 'warn')) return;
    step.calls.push(call);
    if (isPaused && mode !== 'block') this.#pausedCalls.push(call);
    if (kind === 'blocked') return;
    // The error of an illegal call is the guard's own, unless the guard could not have stopped it.
    const couldRun = isPaused || event.byProvider || (mode ?? 'warn') === 'warn';
    if (kind === 'threw' && !couldRun) this.#dispatch({ type: 'drop', call, isRefused: true });
    else if (!paired) {
      this.#dispatch({ type: 'request', call: { ...call, status: 'waiting' } });
      if (!event.byProvider) this.#unansweredCalls.push(call);
    } else if (!isApproved) {
      const answered = { tool, event, call, step, end: paired.result };
      if (kind === 'running') this.#backgroundCalls.push(this.#start(answered));
      else if (paired.isLate) this.#lateCalls.set(answered.end, this.#start(answered));
      else if (isPaused) this.#answeredCalls.push(answered);
      else this.#settle(answered);
      // The model saw the provider's result before it made the calls that follow.
      if (isOwnStep && this.state.position.step === step.id) responseStep.position = this.state.position;
    }
  }

  #applyLateResult(event: ResultEvent): void {
    const answered = this.#lateCalls.get(event);
    if (answered && this.#lateCalls.delete(event)) this.#settle(answered);
  }

  #beginStep(): StepState {
    for (const call of this.#unansweredCalls.splice(0)) this.#dispatch({ type: 'drop', call });
    this.#pausedCalls = [];
    this.#step = createStepState(this.#createId(), this.state.position);
    return this.#step;
  }

  /** Ends the paused calls in the order that a live run does, whatever the transcript's order. */
  #resumePausedCalls(): void {
    if (!this.#answeredCalls.length && !this.#approvedCalls.length) return;
    for (const answered of this.#answeredCalls.splice(0)) this.#settle(answered);
    let step: StepState | undefined;
    for (const approved of this.#approvedCalls.splice(0)) {
      const { call, end } = approved;
      step ??= createStepState(call.step, call.position);
      step.calls.push(call);
      if (call.failures) {
        const stepAtRequest = { ...approved.step, calls: approved.step.calls.slice(0, call.index) };
        this.#reportVerdict({ ...this.#evaluateOnStart({ ...approved, step }), step: stepAtRequest });
      }
      if (end.recordedResult.kind !== 'blocked' && end.recordedResult.kind !== 'hidden')
        this.#settle({ ...approved, step });
    }
  }

  /** Adds the failures that a call has once it has waited for the earlier calls of its step. */
  #evaluateAfterWaiting(replayed: ReplayedCall): ReplayedCall {
    const { tool, call, step } = replayed;
    const isDependency = (earlier: CallRecord): boolean => mustWait(tool, call, earlier);
    if (getMode(call) === 'block' || !step.calls.some(isDependency)) return replayed;
    const failures = addFailures(call, getWaitFailures(tool, call, this.#pausedCalls.filter(isDependency)));
    const waited = { ...replayed, call: { ...call, failures } };
    return getMode(waited.call) === 'ask' ? waited : this.#evaluateOnStart(waited);
  }

  #evaluateOnStart(replayed: ReplayedCall): ReplayedCall {
    const { tool, event, call, step } = replayed;
    if (getMode(call) === 'block') return replayed;
    return {
      ...replayed,
      call: { ...call, failures: evaluateOnStart(this.#getContext(step), tool, call, event.input) },
    };
  }

  /** Passes a call's verdict to `onVerdict`, and returns its mode. */
  #reportVerdict({ tool, event, call, step }: ReplayedCall): Mode | undefined {
    const { failures: all = [] } = call;
    const failures = getCertainFailures(call);
    const unchecked = all.flatMap(({ id, lacks }) => (lacks ? { id, lacks } : []));
    for (const { key, id, readsValues, target, obligation } of call.values ? [] : tool.rules) {
      const needsInput = readsValues || (target !== tool.name && !obligation);
      if (needsInput && !all.some((failure) => failure.key === key)) unchecked.push({ id, lacks: 'results' });
    }
    this.#options.onVerdict?.({ event, call, failures, unchecked, context: this.#getContext(step) });
    return getMode({ failures });
  }

  #start(answered: AnsweredCall): AnsweredCall {
    this.#dispatch({ type: 'start', call: answered.call, time: answered.event.time, epoch: this.state.epoch });
    return answered;
  }

  #settle({ tool, event, call, step, end }: AnsweredCall): void {
    const recorded = readRecordedResult(tool, event.input, end.recordedResult);
    const { openCalls } = this.state;
    // A request affects only other open calls, and only an evaluation reads the journal of a step.
    const isUnrequested = !openCalls.size;
    if (!isUnrequested && !openCalls.has(call.token)) this.#dispatch({ type: 'request', call });
    const time = end.time ?? event.time;
    const settle: RunEvent = { type: 'settle', call, result: recorded, time, isUnrequested };
    const result = this.#dispatch(settle, call.failures && step) ?? recorded;
    if (result.outcome === 'succeeded' && tool.definition.remember && !result.data) this.state.lacksFacts = true;
    this.#options.onResult?.(event, result);
  }

  #dispatch(event: RunEvent, step?: StepState): CallResult | undefined {
    return reduce({ policy: this.#policy, state: this.state, serverFacts: this.#options.serverFacts, step }, event);
  }

  #getContext(step: StepState): EvaluationContext {
    const { serverFacts, lacksTable } = this.#options;
    const [userTexts, lacksText] = [this.#userTexts, this.#lacksText];
    return {
      policy: this.#policy,
      state: this.state,
      step,
      now: this.#now,
      serverFacts,
      lacksTable,
      userTexts,
      lacksText,
    };
  }

  #createId(): string {
    return `h${++this.#idCount}`;
  }
}

const getCertainFailures = ({ failures = [] }: CallRecord): CallFailure[] => failures.filter(({ lacks }) => !lacks);

/** The calls whose effect depends on their verdict, and the earlier calls of their steps, on which that depends. */
function findCallsToEvaluate(
  events: readonly TranscriptEvent[],
  results: ReadonlyMap<CallEvent, PairedResult>,
): Set<CallEvent> {
  const calls = new Set<CallEvent>();
  let isNeeded = false;
  for (const event of events.toReversed()) {
    if (event.type === 'call') {
      const kind = results.get(event)?.result.recordedResult.kind;
      isNeeded ||= !kind || kind === 'threw' || kind === 'blocked';
      if (isNeeded) calls.add(event);
    } else if (event.type !== 'result') isNeeded = false;
  }
  return calls;
}
