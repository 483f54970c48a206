// Finds the earlier calls that a match selects.

import { type CounterBucket, getAmount, getCounterKey, getWildcardKey, isCountedBy } from './counter.js';
import {
  type CallView,
  type Clause,
  createParallelFailure,
  type HistoryView,
  type Match,
  type RuleFailure,
} from './rule.js';
import { isOutputPath } from './values.js';

/** Calls that match or, with `lacks`, that may. */
export interface MatchedCalls extends Omit<CounterBucket, 'status'>, Pick<RuleFailure, 'lacks'> {
  readonly status: CounterBucket['status'] | 'pending';
  /** Set for a pending call. */
  readonly tool?: string;
}

export type MatchFilter = (calls: MatchedCalls) => boolean;

export const isSatisfied = (clause: Clause, test: (match: Match) => boolean): boolean =>
  'parts' in clause ? clause.parts[clause.operator]((part) => isSatisfied(part, test)) : test(clause);

/** Whether `other`, which has no known output, may be a call that `match` selects for `call`. */
export function mayMatch({ counter, ownPaths }: Match, { values }: CallView, other: CallView): boolean {
  // This runs for each pair of calls in a step, so the test that usually fails comes first.
  for (let index = 0; index < ownPaths.length; index++) {
    const path = counter.paths[index] as string;
    if (!values) return false;
    const isDifferent = other.values && other.values[path] !== values[ownPaths[index] as string];
    if (isDifferent && !isOutputPath(path)) return false;
  }
  return isCountedBy(counter, other.targets);
}

/** The ended calls that match, within `withinMs`. For a call with no values, those of the whole target. */
export function findEndedCalls(match: Match, call: CallView, history: HistoryView): readonly MatchedCalls[] {
  const { target, counter, ownPaths, withinMs } = match;
  const { values } = call;
  const isBound = !!values && ownPaths.length > 0;
  const key = isBound
    ? getCounterKey(counter, ownPaths, values)
    : (ownPaths.length ? target.counters[0] : counter).prefix;
  const found: MatchedCalls[] = [...history.getBuckets(key)];
  for (const wildcard of isBound ? new Set([getWildcardKey(counter), getWildcardKey(counter, ownPaths, values)]) : []) {
    for (const bucket of history.getBuckets(wildcard)) found.push({ ...bucket, lacks: 'results' });
  }
  for (const other of history.callsInDoubt) {
    if (mayMatch(match, call, other)) found.push(toMatchedCall(match, other, 'doubt'));
  }
  if (withinMs === undefined) return found;
  return found
    .filter(({ time = history.undatedSince }) => history.now - time <= withinMs)
    .map((calls) => (calls.time === undefined ? { ...calls, lacks: 'times' } : calls));
}

function toMatchedCall({ counter }: Match, call: CallView, status: 'doubt' | 'pending'): MatchedCalls {
  const { tool, values, at, ended = at, time } = call;
  return { status, tool, total: getAmount(counter, values) ?? 0, at, ended, time };
}

/** Two missing values are never equal where that would unlock a call. */
const hasBoundValues = ({ ownPaths }: Match, { values }: CallView): boolean =>
  !values || ownPaths.every((path) => values[path]);

/** The highest clock value that `getClock` gives for the calls of `matches`, or 0. */
function getLatestClock(
  matches: readonly Match[],
  call: CallView,
  history: HistoryView,
  getClock: (calls: MatchedCalls) => number,
): number {
  let latest = 0;
  for (const match of matches) {
    for (const calls of findEndedCalls(match, call, history)) latest = Math.max(latest, getClock(calls));
  }
  return latest;
}

/** The matching calls that started after every call of `since` had ended and, with `latest`, after every failure. */
export function findFreshCalls(match: Match, call: CallView, history: HistoryView): readonly MatchedCalls[] {
  if (!hasBoundValues(match, call)) return [];
  let found = findEndedCalls(match, call, history);
  if (match.latest && (call.values || !match.ownPaths.length)) {
    const failures = found.filter(({ status }) => status !== 'succeeded' && status !== 'denied');
    found = found.filter(({ status, at }) => status !== 'succeeded' || failures.every((failure) => failure.at < at));
  }
  if (!match.since.length) return found;
  const since = match.since.filter(({ ownPaths }) => call.values || !ownPaths.length);
  const staleAt = getLatestClock(since, call, history, ({ status, ended }) => (status === 'denied' ? 0 : ended));
  return found.filter(({ at }) => at > staleAt);
}

/** Whether calls with `status` count toward a restriction with `attempts`. */
export function isCountedStatus(attempts: Match['attempts'], status: MatchedCalls['status']): boolean {
  if (status === 'succeeded' || status === 'unproven') return attempts !== 'failed';
  return status === 'failed' ? !!attempts : status !== 'denied' || attempts === true;
}

/** The ended and pending calls that count toward a restriction. Only a certain success in `since` clears them. */
export function findRestrictingCalls(match: Match, call: CallView, history: HistoryView): readonly MatchedCalls[] {
  if (match.ownPaths.length && !call.values) return [];
  const since = match.since.filter((event) => hasBoundValues(event, call));
  const clearedAt = getLatestClock(since, call, history, ({ status, lacks, at }) =>
    status === 'succeeded' && !lacks ? at : 0,
  );
  const found = findEndedCalls(match, call, history).filter(
    ({ status, at }) => isCountedStatus(match.attempts, status) && (!clearedAt || at > clearedAt),
  );
  for (const other of history.pendingCalls) {
    if ((!other.at || other.at > clearedAt) && mayMatch(match, call, other)) {
      found.push(toMatchedCall(match, other, 'pending'));
    }
  }
  return found;
}

/**
 * Evaluates a restriction over `found`, and attributes a violation to pending calls, doubt or missing data.
 *
 * @param isViolated Whether the restriction is violated, counting only the calls that pass its argument.
 */
export function evaluateRestriction(
  failure: RuleFailure,
  found: readonly MatchedCalls[],
  isViolated: (filter: MatchFilter) => boolean,
): RuleFailure | undefined {
  if (!isViolated(() => true)) return undefined;
  const isViolatedWithout = (isOmitted: MatchFilter): boolean =>
    isViolated((calls) => calls.status !== 'pending' && !isOmitted(calls));
  if (!isViolatedWithout(() => false)) {
    return createParallelFailure(found.find(({ status }) => status === 'pending') as Required<MatchedCalls>);
  }
  const isUncertain: MatchFilter = ({ status, lacks }) => status === 'succeeded' && !!lacks;
  const lacks = isViolatedWithout(isUncertain) ? undefined : found.find(isUncertain)?.lacks;
  return { ...failure, lacks, doubt: !isViolatedWithout(({ status }) => status === 'doubt') };
}
