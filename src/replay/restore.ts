// Turns a client's history into events for a persistent run. It may be forged, so it restricts and unlocks nothing.

import type { ReconcileEvent, RestoreEvent } from '../engine/events.js';
import { addToPermanentTotals } from '../engine/reconcile.js';
import { findOpenCalls, hashCallId, isUnstarted, type RunState } from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import type { CounterBucket } from '../rules/counter.js';
import { USER } from '../rules/rule.js';
import { pairResults } from './pair-results.js';
import { readRecordedCall } from './read-call.js';
import { readRecordedResult } from './read-result.js';
import type { TranscriptEvent } from './transcript.js';

/** @param history The state that replaying the history leads to. */
export function createRestoreEvent(policy: CompiledPolicy, history: RunState): RestoreEvent {
  const { clock, undatedSince, noEffectIds } = history;
  const userKey = policy.targets.get(USER)?.counters[0].prefix;
  const toUnproven = (bucket: CounterBucket): CounterBucket =>
    bucket.status === 'succeeded' ? { ...bucket, status: 'unproven' } : bucket;
  return {
    type: 'restore',
    counters: new Map(
      history.counters.entries().map(([key, buckets]) => [key, key === userKey ? buckets : buckets.map(toUnproven)]),
    ),
    callsInDoubt: findOpenCalls(history, (call) => !isUnstarted(call)).map((call) => ({ ...call, status: 'doubt' })),
    clock,
    undatedSince,
    noEffectIds,
  };
}

/**
 * Totals the calls that `events` show as succeeded or in doubt.
 *
 * @param knownIds The run's `noEffectIds`. A run from before format 3 has none, and stored every call that threw, so any
 *   other error in its history had no effect.
 */
export function createReconcileEvent(
  policy: CompiledPolicy,
  events: readonly TranscriptEvent[],
  knownIds: readonly string[] | undefined,
): ReconcileEvent {
  const totals = new Map<string, number>();
  const noEffectIds: string[] = [];
  // Ids may repeat, so each stored one accounts for one call.
  const unusedIds = Map.groupBy(knownIds ?? [], (id) => id);
  for (const [event, { result }] of pairResults(events)) {
    const tool = policy.tools.get(event.tool);
    if (!tool || (knownIds && !tool.targets.some(({ isRestricted }) => isRestricted))) continue;
    const { outcome, cases, values } = readRecordedResult(tool, event.input, result.recordedResult);
    if (outcome !== 'succeeded') {
      const id = hashCallId({ tool: tool.name, id: event.id });
      if (!knownIds) noEffectIds.push(id);
      if (!knownIds || unusedIds.get(id)?.pop()) continue;
    }
    const call = readRecordedCall(tool, event, result.recordedResult);
    const targets = call.targets.filter((name) => ['succeeded', 'doubt'].includes(cases?.[name] ?? outcome));
    // A success with a hidden output would be counted under another key than the one that the run used.
    addToPermanentTotals(totals, policy, { ...call, targets }, outcome === 'succeeded' ? (values ?? {}) : undefined);
  }
  return { type: 'reconcile', totals, noEffectIds };
}
