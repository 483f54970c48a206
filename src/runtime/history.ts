// Updates a run from a transcript. These are not methods of `HostRun`, so that only an app with an adapter bundles them.

import { findMissingTotals } from '../engine/reconcile.js';
import type { Branch } from '../engine/state.js';
import { Replay, type ReplayOptions } from '../replay/replay.js';
import { createReconcileEvent, createRestoreEvent } from '../replay/restore.js';
import type { TranscriptEvent } from '../replay/transcript.js';
import { START } from '../rules/graph.js';
import type { HostRun } from './host-run.js';

type RestoreOptions = Pick<ReplayOptions, 'isClientSide'>;

/** Initializes a new run. One in memory trusts its history. In a persistent one, history restricts and unlocks nothing. */
export function restoreFromHistory(run: HostRun, events: readonly TranscriptEvent[], options?: RestoreOptions): void {
  const { policy, manager } = run.context;
  const { state } = manager;
  const now = Date.now();
  if (run.isPersistent) {
    const event = createRestoreEvent(policy, new Replay(policy, { ...options, now }).apply(events).state);
    manager.dispatchDecision(() => (manager.isNew ? event : undefined));
    return;
  }
  const { position } = state;
  new Replay(policy, { ...options, state, now }).apply(events);
  // A position that live calls have already given the run is the later one.
  if (position.prev !== null) state.position = { ...position, at: ++state.clock, reopened: true };
}

/** Counts the calls in history that a persistent run has no count of. Returns whether there were any. */
export function reconcileWithHistory(run: HostRun, readEvents: () => readonly TranscriptEvent[]): boolean {
  const { policy, manager } = run.context;
  const { state } = manager;
  const hasPermanentCounter = policy.targets
    .values()
    .some(({ counters }) => counters.some(({ isPermanent }) => isPermanent));
  if (!run.isPersistent || state.epoch !== undefined || (state.noEffectIds && !hasPermanentCounter)) return false;
  const event = createReconcileEvent(policy, readEvents(), state.noEffectIds);
  const isMissing = findMissingTotals({ policy, state }, event).length > 0;
  if (isMissing || !state.noEffectIds) manager.dispatch(event);
  return isMissing;
}

/** A subagent's position, which is where its own messages lead. */
export function createBranch(run: HostRun, events: readonly TranscriptEvent[]): Branch {
  const { policy, manager } = run.context;
  const { prev, next, reopened } = new Replay(policy).apply(events).state.position;
  return { id: manager.createId(), position: { ...START, prev, next, reopened } };
}
