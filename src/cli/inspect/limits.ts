import { createHistoryView } from '../../engine/history-view.js';
import { type EvaluationContext, findOpenCalls, isUnstarted } from '../../engine/state.js';
import { addDecimal, getCounterKey } from '../../rules/counter.js';
import { findRestrictingCalls } from '../../rules/match.js';
import type { HistoryView, Match, Rule } from '../../rules/rule.js';
import { type CounterKeys, describeValues, splitValues } from './counter-keys.js';

/** How much of each limit a next call would find used. Calls that are running or in doubt count. */
export function describeLimits(context: EvaluationContext, counterKeys: CounterKeys): string[] {
  const { policy, state } = context;
  const history: HistoryView = {
    ...createHistoryView(context, { position: state.position }),
    callsInDoubt: findOpenCalls(state, (call) => !isUnstarted(call)),
  };
  const lines = [...policy.tools.values()].flatMap(({ name, rules }) =>
    rules.flatMap((rule) => describeLimit(name, rule, history, counterKeys)),
  );
  return [...new Set(lines)];
}

/** A line for each value that a rule keeps a count for. */
function describeLimit(
  tool: string,
  { id, text, target, limit, shared }: Rule,
  history: HistoryView,
  counterKeys: CounterKeys,
): string[] {
  if (!limit) return [];
  const { ownPaths, since } = limit.matches[0] as Match;
  const [path] = ownPaths;
  const known = limit.matches.flatMap(({ counter }) => [
    ...(counterKeys.get(counter.prefix) ?? []),
    ...history.callsInDoubt.flatMap(({ targets, values }) =>
      targets.includes(counter.target)
        ? getCounterKey(counter, counter.paths, values ?? {}).slice(counter.prefix.length)
        : [],
    ),
  ]);
  // What clears the count may depend on another field of the next call.
  const isExact = since.every((one) => one.ownPaths.every((field) => field === path));

  return (path ? [...new Set(known)] : ['']).flatMap((value) => {
    const parts = ownPaths.length > 1 ? splitValues(value) : [value === '*' ? undefined : value];
    const values = Object.fromEntries(ownPaths.map((ownPath, index) => [ownPath, parts[index]]));
    const call = { tool, targets: [target], values, step: '', index: 0, at: 0 };
    const found = limit.matches.flatMap((match) => findRestrictingCalls(match, call, history));
    const used = found.reduce((sum, { total }) => addDecimal(sum, total), 0);
    const amount = `${isExact ? '' : 'up to '}${used} of ${limit.max}${describeValues({ paths: ownPaths }, value)}`;
    return used ? `${id}: ${amount}${shared ? ', in this run alone' : ''} (${text})` : [];
  });
}
