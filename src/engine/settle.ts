// The part of the reducer that records an outcome.

import {
  addBucket,
  type CounterBucket,
  getAmount,
  getCallKeys,
  isCountedBy,
  type MergeContext,
} from '../rules/counter.js';
import { type CallView, type RuleTarget, type Tool, USER } from '../rules/rule.js';
import type { Values } from '../rules/values.js';
import type { SettleEvent } from './events.js';
import type { CallResult } from './outcome.js';
import { applyRemember, type ReduceContext } from './remember.js';
import { canTakeOver, findEarlierAttempts, withLargestAmounts } from './retry.js';
import { reduceSlices } from './slices.js';
import {
  type CallRecord,
  findOpenCalls,
  hashCallId,
  isInDoubt,
  isRestricted,
  isUnstarted,
  type RunState,
  setIfAbsent,
} from './state.js';

const MAX_NO_EFFECT_IDS = 500;

/** Returns the result as it was recorded, which is in doubt if `remember` threw or the lease had expired. */
export function settleCall(context: ReduceContext, event: SettleEvent): CallResult {
  const { policy, state } = context;
  const { time, resolvedTokens } = event;
  const { token } = event.call;
  const isSuccess = event.result.outcome === 'succeeded';
  // A late success overrides a resolution as 'failed'. Any other call that is not open was settled, or predates a reset.
  const openCall = event.isUnrequested ? event.call : state.openCalls.get(token);
  const call = openCall ?? (isSuccess && state.noEffectIds?.includes(token) ? event.call : undefined);
  const tool = policy.tools.get(event.call.tool);
  if (!call || (event.result.outcome === 'denied' && !isUnstarted(call))) return event.result;
  if (!isSuccess && !resolvedTokens && isInDoubt(call, time ?? 0)) return { outcome: 'doubt' };
  if (!event.isUnrequested) state.openCalls.delete(token);
  if (!tool) return event.result;

  let result = rememberResult(context, call, event);
  const attempts = resolvedTokens
    ? findOpenCalls(state, (other) => resolvedTokens.includes(other.token))
    : findEarlierAttempts(state, tool, { ...call, failures: event.call.failures }, time ?? 0, false);
  if (attempts.length && !isSuccess && !resolvedTokens) result = { ...result, outcome: 'doubt', cases: undefined };
  const hasNoEffect = result.outcome === 'failed' || result.outcome === 'denied';
  const replaced = attempts.filter((attempt) => hasNoEffect || canTakeOver(tool, call, attempt));
  for (const attempt of replaced) state.openCalls.delete(attempt.token);

  const at = isUnstarted(call) ? tickClock(state, call.step) : call.at;
  const ended = { ...withLargestAmounts(tool, call, replaced), at, ended: call.ended ?? state.clock, time };
  recordOutcome(context, tool, ended, result);
  if (result.outcome === 'succeeded' && tool.definition.nextAllowed) movePosition(context, ended, result.next);
  // History shows these as in doubt. It has no output for a resolved call, and would count that under another key.
  for (const exempt of hasNoEffect || (resolvedTokens && result.values) ? [call, ...replaced] : replaced)
    recordNoEffect(context, exempt, hasNoEffect && !!resolvedTokens);
  return result;
}

/** The clock value for a call of `step` that starts now. */
export function tickClock(state: RunState, step: string): number {
  if (state.latestStep !== step) state.clock++;
  state.latestStep = step;
  return state.clock;
}

function rememberResult(context: ReduceContext, { tool, index }: CallRecord, event: SettleEvent): CallResult {
  const { result, overtakenBy } = event;
  if (result.outcome !== 'succeeded' || !result.data || !context.policy.tools.get(tool)?.definition.remember)
    return result;
  try {
    applyRemember(context, { tool, index, ...result.data }, overtakenBy);
    return result;
  } catch (error) {
    return { outcome: 'doubt', fault: { error } };
  }
}

/** Counts the call for each of its targets. If a restriction counts one that is in doubt, the call stays open instead. */
function recordOutcome(
  context: ReduceContext,
  tool: Tool,
  call: CallRecord,
  { outcome, cases, values }: CallResult,
): void {
  const targets = call.targets.filter((name) => (cases?.[name] ?? outcome) === 'doubt');
  const staysOpen = isRestricted(context.policy, { targets });
  if (staysOpen) {
    context.state.openCalls.set(call.token, {
      ...call,
      targets,
      status: 'doubt',
      until: undefined,
      failures: undefined,
    });
  }
  for (const target of tool.targets) {
    const status = cases?.[target.name] ?? outcome;
    if (!call.targets.includes(target.name) || (staysOpen && status === 'doubt')) continue;
    countCall(context, target, status, call, status === 'doubt' ? undefined : values);
    if (status === 'succeeded') reduceSlices(context, target, { input: call.values, output: values });
  }
}

export function countCall(
  { state, step }: ReduceContext,
  { counters }: RuleTarget,
  status: CounterBucket['status'],
  { targets, values, at, ended = at, time }: Pick<CallView, 'targets' | 'values' | 'at' | 'ended' | 'time'>,
  output?: Values,
): void {
  const mergeContext: MergeContext = {
    now: time ?? 0,
    getSuccessClocks: ({ prefix, target }) => [
      getLatestSuccessClock(state, prefix),
      ...findOpenCalls(state, (call) => call.targets.includes(target)).map((call) => call.at),
    ],
  };
  for (const counter of counters) {
    if (!isCountedBy(counter, targets)) continue;
    // A success with an unknown input may have had any values, so it proves nothing about particular ones.
    const isUnproven = status === 'succeeded' && !values && counter.paths.length > 0;
    const bucket = {
      status: isUnproven ? 'unproven' : status,
      total: getAmount(counter, values) ?? 0,
      at,
      ended,
      time,
    };
    for (const key of getCallKeys(counter, values, output)) {
      const buckets = state.counters.get(key) ?? [];
      if (step) step.countersBefore = setIfAbsent(step.countersBefore, key, buckets);
      state.counters.set(key, addBucket(buckets, bucket, counter, mergeContext));
    }
  }
}

const getLatestSuccessClock = ({ counters }: RunState, key: string): number =>
  counters.get(key)?.reduce((latest, { status, at }) => (status === 'succeeded' ? Math.max(latest, at) : latest), 0) ??
  0;

/** The logical clock at the latest user message, or 0. */
export const getTurnClock = ({ policy, state }: ReduceContext): number =>
  getLatestSuccessClock(state, (policy.targets.get(USER) as RuleTarget).counters[0].prefix);

function movePosition(
  context: ReduceContext,
  { tool, branch, step, index, at }: CallRecord,
  next: CallResult['next'],
): void {
  const owner = branch ? context.step?.branch : context.state;
  if (!owner) return;
  const { position } = owner;
  if (step === position.step ? index <= position.index : at <= position.at) return;
  owner.position = { prev: tool, next, reopened: position.reopened && getTurnClock(context) > at, at, step, index };
}

/** Records a call that history must not count. With `withToken`, a late success of it is recognized too. */
export function recordNoEffect(
  { policy, state }: ReduceContext,
  call: Pick<CallRecord, 'token' | 'tool' | 'id'>,
  withToken = false,
): void {
  // History shows an error of a tool with `retryable: true` as having had no effect.
  const needsId =
    call.id !== undefined && state.noEffectIds && policy.tools.get(call.tool)?.definition.retryable !== true;
  const ids = [...(needsId ? [hashCallId(call)] : []), ...(withToken ? [call.token] : [])];
  if (ids.length) state.noEffectIds = [...(state.noEffectIds ?? []), ...ids].slice(-MAX_NO_EFFECT_IDS);
}
