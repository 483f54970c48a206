// Every verdict on a run's own state is made here. All of it is pure.

import type { CompiledPolicy } from '../policy/compile.js';
import { MODES } from '../policy/validate.js';
import type { Mode } from '../rules/definition.js';
import { getSuccessors, type Position } from '../rules/graph.js';
import {
  type CallFailure,
  type CallView,
  createParallelFailure,
  type HistoryView,
  REASONS,
  type Rule,
  type RuleFailure,
  type Tool,
} from '../rules/rule.js';
import { createHistoryView, type ViewOptions } from './history-view.js';
import { getLaterResults, getUndoLayer } from './remember.js';
import { findEarlierAttempts, mergeAttempts, withLargestAmounts } from './retry.js';
import { type CallRecord, type EvaluationContext, findOpenCalls, isRunning } from './state.js';

/** The mode of a call's deciding failure, or `undefined` if it is legal. */
export const getMode = ({ failures }: Pick<CallView, 'failures'>): Mode | undefined => failures?.[0]?.mode;

/**
 * Evaluates a call as the model made it: against the state at the start of its step, with the earlier calls of the step
 * as reservations whatever their outcome. Timing therefore changes no verdict.
 */
export function evaluateOnRequest(
  context: EvaluationContext,
  tool: Tool,
  call: CallView,
  input: unknown,
): CallFailure[] {
  if (!tool.rules.length) return [];
  const { step } = context;
  const pendingCalls = step.calls.slice(0, call.index).concat(findRunningCalls(context, call.step));
  return sortFailures(
    evaluateCall(context, tool, call, { position: step.position, input, pendingCalls, isBeforeStep: true }),
  );
}

/** Evaluates a call again just before its body, against the current state. That adds failures, and removes none. */
export function evaluateOnStart(
  context: EvaluationContext,
  tool: Tool,
  call: CallRecord,
  input: unknown,
): readonly CallFailure[] {
  if (!tool.rules.length) return call.failures ?? [];
  const { state, step } = context;
  // Later calls of the step were evaluated with this one reserved, so neither they nor their facts affect it.
  const pendingCalls = findOpenCalls(
    state,
    (other) => (other.step !== call.step || other.index < call.index) && isRunning(other, context.now),
  );
  const factsOverlay = getUndoLayer(getLaterResults(step, call.index), state.facts);
  const failures = evaluateCall(context, tool, call, {
    position: getCallPosition(context, call),
    input,
    pendingCalls,
    factsOverlay,
  });
  if (pendingCalls.length && mayWait(tool)) {
    const isUnawaited = ({ branch, token }: CallRecord): boolean =>
      branch === call.branch && !step.enclosing.includes(token);
    failures.push(...getWaitFailures(tool, call, pendingCalls.filter(isUnawaited)));
  }

  // If another call of this step has a warn-mode violation, omit new ones unless `reason` is 'requires' or 'check'.
  const isConsequence = ({ mode, reason }: CallFailure): boolean =>
    mode === 'warn' &&
    reason !== 'requires' &&
    reason !== 'check' &&
    step.calls.some((other) => other.token !== call.token && getMode(other) === 'warn');
  return addFailures(
    call,
    failures.filter((failure) => !isConsequence(failure)),
  );
}

/** The failures of `call`, with those of `added` that are of other rules. */
export function addFailures(
  { failures = [] }: Pick<CallView, 'failures'>,
  added: readonly CallFailure[],
): readonly CallFailure[] {
  if (!added.length) return failures;
  return sortFailures([...failures, ...added.filter(({ key }) => !failures.some((failure) => failure.key === key))]);
}

export const mayWait = ({ rules }: Tool): boolean => rules.some(({ waitsFor }) => waitsFor);

const getWaitingRules = ({ rules }: Tool, call: CallView, earlier: CallView): Rule[] =>
  rules.filter((rule) => rule.waitsFor?.(call, earlier) && call.targets.includes(rule.target));

/** Whether a rule makes `call` wait for `earlier`. Nothing waits for a blocked call. */
export const mustWait = (tool: Tool, call: CallView, earlier: CallView): boolean =>
  getMode(earlier) !== 'block' && getWaitingRules(tool, call, earlier).length > 0;

/** The failures of a call that starts before `earlierCalls` have ended. */
export const getWaitFailures = (tool: Tool, call: CallView, earlierCalls: readonly CallView[]): CallFailure[] =>
  earlierCalls.flatMap((earlier) =>
    getWaitingRules(tool, call, earlier).map((rule) => toCallFailure(rule, createParallelFailure(earlier))),
  );

export const toCallFailure = ({ key, id, mode, hint }: Rule, failure: RuleFailure): CallFailure => ({
  ...failure,
  key,
  id,
  mode,
  hint,
});

/** The position at the start of a call's step, unless another step has moved the run since. */
export function getCallPosition(
  { state, step }: EvaluationContext,
  call: Pick<CallRecord, 'position' | 'step'>,
): Position {
  const current = (step.branch ?? state).position;
  return current.step === call.position.step || current.step === call.step ? call.position : current;
}

/** The tools that are legal with some input. */
export function getLegalTools(context: EvaluationContext, position: Position, ignoresRunning = false): string[] {
  const { policy, state, step } = context;
  const pendingCalls = ignoresRunning ? [] : findRunningCalls(context);
  const history = createHistoryView(context, { position, pendingCalls, isBeforeStep: true });
  return getOrderCandidates(policy, position).filter((name) => {
    const call = { tool: name, targets: [name], step: step.id, index: 0, at: 0, branch: step.branch?.id };
    const rules = (policy.tools.get(name) as Tool).rules.filter(({ hides }) => hides);
    // A tool whose rule can't be decided stays available, so that a call gets the error that names the fix.
    return evaluateRules(context, rules, call, history).every(({ lacks }) => lacks && state.isFromTranscript);
  });
}

/** The rules whose obligation is outstanding. */
export function getOutstandingRules(context: EvaluationContext): Rule[] {
  const history = createHistoryView(context, { position: context.state.position });
  return context.policy.rules.filter(({ obligation }) => obligation?.isOutstanding(history));
}

/** The tools that may come next, and those whose order rule only warns or asks. */
function getOrderCandidates({ graph, tools }: CompiledPolicy, position: Position): string[] {
  const lenient = [...tools.values()].filter(({ definition: { mode = 'block' } }) => mode !== 'block');
  return [...new Set([...getSuccessors(graph, position), ...lenient.map(({ name }) => name)])];
}

function evaluateCall(context: EvaluationContext, tool: Tool, call: CallView, options: ViewOptions): CallFailure[] {
  const attempts = findEarlierAttempts(context.state, tool, call, context.now, context.keysHash === undefined);
  const history = createHistoryView(context, { ...options, omittedCalls: attempts });
  return evaluateRules(context, tool.rules, withLargestAmounts(tool, call, attempts), mergeAttempts(context, history));
}

function evaluateRules(
  context: EvaluationContext,
  rules: readonly Rule[],
  call: CallView,
  history: HistoryView,
): CallFailure[] {
  const failures: CallFailure[] = [];
  for (const rule of rules) {
    const failure =
      rule.evaluate &&
      call.targets.includes(rule.target) &&
      rule.evaluate(call, narrowView(context, rule, call, history));
    if (failure) failures.push(toCallFailure(rule, failure));
  }
  return failures;
}

/** The part of `history` that counts for `rule`. */
function narrowView(
  { state, keysHash }: EvaluationContext,
  rule: Rule,
  call: CallView,
  history: HistoryView,
): HistoryView {
  const { shared, mode } = rule;
  if (!shared && !history.pendingCalls.some(getMode)) return history;
  // Warn mode shows what strict mode would block, and there an illegal call would not have run.
  const pendingCalls = history.pendingCalls.filter((other) =>
    mode === 'warn' ? !getMode(other) : getMode(other) !== 'block',
  );
  // A run's own calls are a lower bound on a shared count, unless that depends on the database's clock or on other `keys`.
  const hasOtherKeys = !!shared?.per.length && (state.keysHash ?? keysHash) !== keysHash;
  if (keysHash === undefined || (shared?.withinMs === undefined && !hasOtherKeys)) return { ...history, pendingCalls };
  return {
    ...history,
    getBuckets: () => [],
    callsInDoubt: [],
    pendingCalls: pendingCalls.filter(({ step }) => step === call.step),
  };
}

/** Sorts by mode and then reason, and keeps one failure for each rule. */
function sortFailures(failures: CallFailure[]): CallFailure[] {
  if (failures.length < 2) return failures;
  const getRank = ({ mode, reason }: CallFailure): number =>
    MODES.indexOf(mode) * REASONS.length + REASONS.indexOf(reason);
  const keys = new Set<string>();
  return failures.sort((a, b) => getRank(a) - getRank(b)).filter(({ key }) => !keys.has(key) && keys.add(key));
}

const findRunningCalls = ({ state, now }: EvaluationContext, exceptStep?: string): CallRecord[] =>
  findOpenCalls(state, (call) => call.step !== exceptStep && isRunning(call, now));
