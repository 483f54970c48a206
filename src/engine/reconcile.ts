// The part of the reducer that takes counts from untrusted history. They restrict, and unlock nothing.

import type { CompiledPolicy } from '../policy/compile.js';
import { addDecimal, type CounterBucket, getAmount, getCallKeys, isCountedBy, sumTotals } from '../rules/counter.js';
import type { CallView } from '../rules/rule.js';
import type { Values } from '../rules/values.js';
import type { ReconcileEvent, RestoreEvent } from './events.js';
import type { ReduceContext } from './remember.js';
import { findOpenCalls, isUnstarted, type RunState } from './state.js';

function appendBuckets({ counters }: RunState, key: string, buckets: readonly CounterBucket[]): void {
  counters.set(key, [...(counters.get(key) ?? []), ...buckets]);
}

export function restoreCounts({ state }: ReduceContext, event: RestoreEvent): void {
  for (const [key, buckets] of event.counters) appendBuckets(state, key, buckets);
  for (const call of event.callsInDoubt) state.openCalls.set(call.token, call);
  state.clock = Math.max(state.clock, event.clock);
  state.latestStep = '';
  state.isNew = false;
  state.undatedSince = event.undatedSince;
  state.noEffectIds = event.noEffectIds;
}

/** Adds a call to `totals`, under its key in each counter of its targets that a permanent restriction reads. */
export function addToPermanentTotals(
  totals: Map<string, number>,
  policy: CompiledPolicy,
  { targets, values }: Pick<CallView, 'targets' | 'values'>,
  output?: Values,
): void {
  for (const name of targets) {
    for (const counter of policy.targets.get(name)?.counters ?? []) {
      if (!counter.isPermanent || !isCountedBy(counter, targets) || (!values && counter.paths.length)) continue;
      for (const key of getCallKeys(counter, values, output))
        totals.set(key, addDecimal(totals.get(key) ?? 0, getAmount(counter, values) ?? 0));
    }
  }
}

/** By counter key, how far the history's total exceeds the run's own. After a reset, no history counts. */
export function findMissingTotals({ policy, state }: ReduceContext, { totals }: ReconcileEvent): [string, number][] {
  if (state.epoch !== undefined) return [];
  const openTotals = new Map<string, number>();
  for (const call of findOpenCalls(state, (open) => !isUnstarted(open))) addToPermanentTotals(openTotals, policy, call);
  return [...totals].flatMap(([key, total]): [string, number][] => {
    const counted = (state.counters.get(key) ?? []).filter(({ status }) => status !== 'failed' && status !== 'denied');
    const missing = addDecimal(total, -sumTotals(counted, openTotals.get(key)));
    return missing > 0 ? [[key, missing]] : [];
  });
}

export function reconcileCounts(context: ReduceContext, event: ReconcileEvent): void {
  const { state } = context;
  for (const [key, total] of findMissingTotals(context, event)) {
    // The time 0 keeps it out of every window.
    appendBuckets(state, key, [{ status: 'unproven', total, at: 0, ended: 0, time: 0 }]);
  }
  state.noEffectIds ??= event.noEffectIds;
}
