import { getCallPosition, getLegalTools, toCallFailure } from '../engine/evaluate.js';
import type { CallRecord, EvaluationContext } from '../engine/state.js';
import { DEFAULT_CHECK_ADVICE } from '../rules/checks.js';
import { getPrev } from '../rules/graph.js';
import type { CallFailure, Rule } from '../rules/rule.js';
import { formatDuration } from '../support/duration.js';
import { ToolRouteViolation, type ViolationFields } from './violation.js';

export type FailedCall = Pick<CallRecord, 'tool' | 'id' | 'position' | 'step' | 'failures'>;

/** @param resultDescription The `describeResult` text of the call that this one repeats. */
export function createViolation(
  context: EvaluationContext,
  call: FailedCall,
  origin: Pick<ViolationFields, 'router' | 'routerVersion' | 'runId' | 'blocked'>,
  resultDescription?: string,
): ToolRouteViolation {
  const { failures = [] } = call;
  const { reason, mode, doubt = false } = failures[0] as CallFailure;
  const position = getCallPosition(context, call);
  const retryAfterMs = getRetryAfterMs(failures.filter((failure) => failure.mode === mode));
  const fields = {
    prev: getPrev(context.policy.graph, position),
    next: call.tool,
    legalNext: getLegalTools(context, position, true),
    reason,
    rules: failures
      .filter(({ id }, index) => failures.findIndex((other) => other.id === id) === index)
      .map(({ id, reason, mode }) => ({ id, reason, mode })),
    inDoubt: doubt,
    toolCallId: call.id,
    ...(retryAfterMs && { retryAfterMs }),
  };
  const advice = [
    ...describeFailures(failures, origin.blocked),
    retryAfterMs && `it can run again in ${formatDuration((Math.ceil((retryAfterMs - 1) / 1000) || 1) * 1000)}`,
    resultDescription && `the earlier call's result: ${resultDescription}`,
  ];
  return new ToolRouteViolation({ ...fields, ...origin }, advice.filter(Boolean).join('; '));
}

/** Waiting helps only if it clears every failure. */
const getRetryAfterMs = (failures: readonly CallFailure[]): number | undefined =>
  failures.every(({ retryAfterMs }) => retryAfterMs)
    ? Math.max(...failures.map(({ retryAfterMs = 0 }) => retryAfterMs))
    : undefined;

/** The deciding failure's advice, then each check's message. With a `requires` unmet, a check may lack its facts. */
function describeFailures(failures: readonly CallFailure[], isBlocked: boolean): (string | undefined)[] {
  const [{ advice, remedy, hint, mode }, ...others] = failures as [CallFailure, ...CallFailure[]];
  const checks = failures.some(({ reason }) => reason === 'requires')
    ? []
    : others.filter(
        (other) =>
          other.reason === 'check' &&
          other.advice !== DEFAULT_CHECK_ADVICE &&
          (other.mode !== 'warn' || mode === 'warn'),
      );
  return [
    ...new Set([
      isBlocked && remedy ? `${advice}, so ${remedy}` : advice,
      hint,
      ...checks.map((check) => check.advice),
    ]),
  ];
}

/** A placeholder for the call that would meet the outstanding obligation of `rule`. */
export function createMissingCall({ policy, state }: EvaluationContext, rule: Rule): FailedCall {
  const advice = rule.obligation?.after.length ? `it is ${rule.text}` : '';
  return {
    tool: policy.targets.get(rule.target)?.tool.name as string,
    position: state.position,
    step: '',
    failures: [toCallFailure(rule, { reason: 'incomplete', advice })],
  };
}
