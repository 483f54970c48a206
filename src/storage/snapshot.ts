import type { RunState } from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import type { CounterBucket } from '../rules/counter.js';
import { throwError } from '../support/errors.js';
import { cloneJson } from '../support/json.js';
import { validateShape } from '../support/shape.js';
import { migrateFormat1 } from './migrate-format-1.js';
import { migrateFormat2 } from './migrate-format-2.js';
import { FORMAT, SNAPSHOT, type Snapshot, type StoredBucket } from './snapshot-format.js';

export const MAX_SNAPSHOT_LENGTH = 2_000_000;

const DAMAGED = 'Damaged snapshot';

/** @param leaseEnd The lease expiry for a running call that has none. */
export function toSnapshot(state: RunState, leaseEnd: number): Snapshot {
  const { position, clock, latestStep: latest, undatedSince, epoch, keysHash, isNew, noEffectIds, writers } = state;
  const open = [...state.openCalls.values()].map(({ targets: subjects, failures: findings, ...call }) => ({
    ...call,
    subjects,
    findings,
    until: call.status === 'running' ? (call.until ?? leaseEnd) : undefined,
  }));
  const tallies: StoredBucket[] = [];
  for (const [key, buckets] of state.counters) {
    for (const { status, total, at, ended, time = null } of buckets)
      tallies.push([key, status, total, at, ended, time]);
  }
  return {
    version: FORMAT,
    ...cloneJson({ position, clock, latest, undatedSince, epoch, keysHash, noEffectIds, open }),
    ...(isNew && { isNew }),
    ...(writers.size > 0 && { writers: [...writers] }),
    ...(state.slices.size > 0 && { slices: cloneJson([...state.slices]) }),
    turn: [...state.userMessageHashes],
    messageIds: [...state.messageIdHashes],
    tallies,
    facts: [...state.facts] as [string, string][],
  };
}

/** What a snapshot holds for tools that the policy no longer has is kept, and matches no rule. */
export function fromSnapshot(stored: Snapshot, policy: CompiledPolicy): RunState {
  validateShape(stored, { version: 'number' }, DAMAGED);
  if (![1, 2, FORMAT].includes(stored.version)) {
    throwError(
      `Snapshot format version ${stored.version} is unknown to this release, which reads versions 1 to ${FORMAT}.`,
    );
  }
  let snapshot = stored.version === 1 ? migrateFormat1(stored, policy.defaultMode, DAMAGED) : stored;
  validateShape(snapshot, SNAPSHOT, DAMAGED);
  if (snapshot.version === 2) snapshot = migrateFormat2(snapshot, policy);

  const { clock, latest, undatedSince, epoch, keysHash, messageIds = [], isNew = false } = snapshot;
  const [position, open] = cloneJson([snapshot.position, snapshot.open] as const);
  const counters = new Map<string, CounterBucket[]>();
  for (const [key, status, total, at, ended, time] of snapshot.tallies) {
    counters.getOrInsert(key, []).push({ status, total, at, ended, time: time ?? undefined });
  }
  return {
    position,
    clock,
    latestStep: latest,
    counters,
    facts: new Map(snapshot.facts),
    slices: new Map(cloneJson(snapshot.slices ?? [])),
    openCalls: new Map(
      open.map(({ subjects: targets, findings: failures, ...call }) => [call.token, { ...call, targets, failures }]),
    ),
    userMessageHashes: [...snapshot.turn],
    messageIdHashes: [...messageIds],
    noEffectIds: snapshot.noEffectIds?.slice(),
    writers: new Map(snapshot.writers),
    epoch,
    keysHash,
    isNew,
    undatedSince,
    isFromFormat1: stored.version === 1,
  };
}

/** If the facts and bound values exceed `MAX_SNAPSHOT_LENGTH`, the snapshot field that holds most of them. */
export function findOversizeField({ facts, counters }: RunState): string | undefined {
  let [factsLength, keysLength] = [0, 0];
  for (const [key, json = ''] of facts) factsLength += key.length + json.length;
  for (const key of counters.keys()) keysLength += key.length;
  if (factsLength + keysLength <= MAX_SNAPSHOT_LENGTH) return undefined;
  return factsLength > keysLength ? 'facts' : 'tallies';
}
