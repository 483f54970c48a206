// Under `retryWithinMs`, a call takes over the run's earlier attempts at the same operation that are in doubt.

import { getCallKeys, isCountedBy } from '../rules/counter.js';
import type { CallView, HistoryView, SharedRule, Tool } from '../rules/rule.js';
import { type CallRecord, type EvaluationContext, findOpenCalls, isInDoubt, type RunState } from './state.js';

export const getRetryRule = (tool: Tool | undefined): SharedRule | undefined =>
  tool?.definition.once ? tool.rules.find((rule): rule is SharedRule => !!rule.shared?.retryWithinMs) : undefined;

/** Whether `call` repeats the operation of `earlier`, within `windowMs`. One that failed `once` has a key of its own. */
const isRetryOf = (once: SharedRule, call: CallView, earlier: CallView, now: number, windowMs: number): boolean =>
  earlier.tool === call.tool &&
  (earlier.keysHash ?? call.keysHash) === call.keysHash &&
  earlier.at < (call.at || Infinity) &&
  now - (earlier.time ?? now) <= windowMs &&
  !call.failures?.some(({ key }) => key === once.key) &&
  once.shared.counter.paths.every((path) => earlier.values?.[path] === call.values?.[path]);

/** @param isTimed Whether to apply `retryWithinMs` here. For a live call the shared record does, on the database's clock. */
export function findEarlierAttempts(
  state: RunState,
  tool: Tool,
  call: CallView,
  now: number,
  isTimed: boolean,
): CallRecord[] {
  const once = getRetryRule(tool);
  if (!once || !call.values) return [];
  const { withinMs = Infinity, retryWithinMs = 0 } = once.shared;
  const windowMs = Math.max(withinMs, retryWithinMs);
  const attempts = findOpenCalls(
    state,
    (other) => isInDoubt(other, now) && isRetryOf(once, call, other, now, windowMs),
  );
  return isTimed && attempts.some(({ time = now }) => now - time > retryWithinMs) ? [] : attempts;
}

/** Whether `retry` counts under every key that `attempt` does. If not, `attempt` stays in doubt, since its input may have run. */
export function canTakeOver(tool: Tool, retry: CallView, attempt: CallView): boolean {
  const counters = tool.targets.flatMap((target) => target.counters);
  const getKeys = ({ targets, values }: CallView): Set<string> =>
    new Set(counters.flatMap((counter) => (isCountedBy(counter, targets) ? [...getCallKeys(counter, values)] : [])));
  return getKeys(attempt).isSubsetOf(getKeys(retry));
}

/** `history`, in which a retry that has not settled, and so has not taken over its earlier attempts, replaces them. */
export function mergeAttempts({ policy, now }: EvaluationContext, history: HistoryView): HistoryView {
  const { callsInDoubt, pendingCalls } = history;
  if (!callsInDoubt.length) return history;
  const replacements = new Map<CallView, CallView[]>();
  for (const call of [...callsInDoubt.filter(({ ended }) => ended === undefined), ...pendingCalls]) {
    const tool = policy.tools.get(call.tool) as Tool;
    const once = getRetryRule(tool);
    if (!once || call.failures?.length) continue;
    const attempts = callsInDoubt.filter(
      (other) =>
        isRetryOf(once, call, other, call.time ?? now, once.shared.retryWithinMs as number) &&
        canTakeOver(tool, call, other),
    );
    replacements.set(call, [withLargestAmounts(tool, call, attempts)]);
    for (const attempt of attempts) replacements.set(attempt, []);
  }
  const replaceAttempts = (calls: readonly CallView[]): CallView[] =>
    calls.flatMap((call) => replacements.get(call) ?? call);
  return { ...history, callsInDoubt: replaceAttempts(callsInDoubt), pendingCalls: replaceAttempts(pendingCalls) };
}

/** `call`, with the largest amount that it or any of `attempts` has in each summed field. */
export function withLargestAmounts<CALL extends CallView>(tool: Tool, call: CALL, attempts: readonly CallView[]): CALL {
  if (!attempts.length) return call;
  const values = { ...call.values };
  for (const { sumPath = '' } of tool.targets.flatMap(({ counters }) => counters)) {
    for (const attempt of attempts) {
      if (Number(attempt.values?.[sumPath]) > Number(values[sumPath])) values[sumPath] = attempt.values?.[sumPath];
    }
  }
  return { ...call, values };
}
