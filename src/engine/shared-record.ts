// The state of a record that runs share, as a pure fold of its log. Every reader folds the same events in the same
// order, so they agree on which reservations were admitted and no write is ever retried.

import { addDecimal, sumTotals } from '../rules/counter.js';
import { isCountedStatus } from '../rules/match.js';
import { getRetryAfterMs } from '../rules/quota.js';
import type { SharedLimit } from '../rules/rule.js';
import type { Values } from '../rules/values.js';
import type { Outcome } from './outcome.js';

/** A window is counted in this many buckets, so it holds a call for up to 2% longer than `withinMs`. */
const BUCKETS_PER_WINDOW = 50;
const MAX_TOMBSTONES = 100;
const TOMBSTONE_TTL_MS = 86_400_000;

export interface SharedState extends Pick<SharedLimit, 'withinMs' | 'attempts'> {
  /** The settled calls. `time` is rounded up to the end of its bucket, and is 0 if there is no window. */
  buckets: { readonly time: number; total: number }[];
  /** The calls that are running or in doubt. */
  reservations: Reservation[];
  /** The latest calls that were closed early. A late `reserve` of one is ignored, and a late success adds `amount`. */
  tombstones: Tombstone[];
  /** The `describeResult` text of the first success, and the hash of its run's `keys`. */
  result?: { readonly text: string; readonly keysHash: string | undefined } | undefined;
}

interface Tombstone {
  readonly token: string;
  readonly amount?: number;
  readonly keysHash?: string;
}

/** A call's reservation request for one record. */
export interface Claim {
  readonly token: string;
  readonly amount: number;
  readonly keysHash: string;
  /** Under `retryWithinMs`: attempts with the same `operation` count once, at the largest amount. */
  readonly retry?: { readonly operation: string; readonly withinMs: number; readonly isExclusive: boolean } | undefined;
  /** For `listInDoubt` and `resolve`. */
  readonly call: {
    readonly runId: string | undefined;
    readonly tool: string;
    readonly values: Values;
    readonly keys: Readonly<Record<string, string | undefined>>;
    readonly recordKeys: readonly string[];
    readonly idempotencyKey: string | undefined;
  };
}

export interface Reservation extends Claim {
  /** When it started, or ended in doubt. */
  readonly time: number;
  /** Lease expiry. It is in doubt once `now >= until`. */
  readonly until: number;
  /** The first attempt at its operation, which is itself unless it is a retry. */
  readonly first: { readonly token: string; readonly time: number };
}

export interface ReserveEvent extends Claim, Pick<SharedLimit, 'withinMs' | 'attempts'> {
  readonly type: 'reserve';
  readonly leaseMs: number;
  /** Absent for a warned or approved call, which is always admitted. */
  readonly max?: number | undefined;
}

export interface CloseEvent {
  readonly type: 'close';
  readonly token: string;
  /** A `released` call never ran. */
  readonly outcome: Outcome | 'released';
  readonly description?: string | undefined;
  /** For `resolve`: every attempt that the outcome applies to. */
  readonly resolvedTokens?: readonly string[] | undefined;
}

export type SharedEvent = ReserveEvent | CloseEvent;

export const createSharedState = (): SharedState => ({ buckets: [], reservations: [], tombstones: [] });

/** The earlier attempts that `claim` would take over. An exclusive claim takes over none while one is running. */
export function findRetriedAttempts(
  { reservations }: SharedState,
  { retry, token }: Claim,
  now: number,
): Reservation[] {
  if (!retry) return [];
  const attempts = reservations.filter(
    (other) =>
      other.token !== token && other.retry?.operation === retry.operation && now - other.first.time <= retry.withinMs,
  );
  return retry.isExclusive && attempts.some(({ until }) => until > now) ? [] : attempts;
}

/** One counted amount. */
interface Usage {
  readonly total: number;
  readonly expiresInMs: number;
  readonly status: 'settled' | 'doubt' | 'running';
  readonly tool?: string;
}

/** The usage that counts against `claim`, and the amount that `claim` would add to that. */
function getUsage(state: SharedState, claim: Claim, now: number): { usage: Usage[]; amount: number } {
  const { withinMs = Infinity } = state;
  const retried = findRetriedAttempts(state, claim, now);
  const byOperation = new Map<string, Usage>();
  for (const other of state.reservations) {
    if (other.token === claim.token || retried.includes(other)) continue;
    const isRunning = other.until > now;
    const earlier = byOperation.get(other.first.token);
    byOperation.set(other.first.token, {
      total: Math.max(other.amount, earlier?.total ?? 0),
      expiresInMs: (isRunning ? 0 : other.time - now) + withinMs,
      status: isRunning && !earlier ? 'running' : 'doubt',
      tool: other.call.tool,
    });
  }
  const settled = state.buckets.map(
    ({ time, total }): Usage => ({ total, expiresInMs: time + withinMs - now, status: 'settled' }),
  );
  const usage = [...settled, ...byOperation.values()].filter(({ expiresInMs }) => expiresInMs > 0);
  return { usage, amount: getLargestAmount([claim, ...retried]) };
}

const getLargestAmount = (claims: readonly Claim[]): number => Math.max(...claims.map(({ amount }) => amount));

/** Why a claim does not fit. */
export interface Rejection {
  /** The tool of a running call, if only running calls are the cause. */
  readonly runningTool?: string | undefined;
  /** Whether it would fit but for a call in doubt. */
  readonly doubt: boolean;
  readonly retryAfterMs?: number | undefined;
}

/** Whether `claim` fits even if everything in the record counts in full, with a margin for rounding. */
function fitsUpperBound({ buckets, reservations }: SharedState, claim: Claim, max: number): boolean {
  let upperBound = claim.amount;
  for (const { total } of buckets) upperBound += total;
  for (const { amount } of reservations) upperBound += amount;
  return upperBound * (1 + 1e-9) < max;
}

export function evaluateClaim(state: SharedState, claim: Claim, max: number, now: number): Rejection | undefined {
  // In a burst every caller folds every reservation, so the usual case must allocate nothing.
  if (fitsUpperBound(state, claim, max)) return undefined;
  const { usage, amount } = getUsage(state, claim, now);
  if (sumTotals(usage, amount) <= max) return undefined;
  const fitsWithout = (...statuses: Usage['status'][]): boolean =>
    sumTotals(
      usage.filter(({ status }) => !statuses.includes(status)),
      amount,
    ) <= max;
  const runningTool = fitsWithout('running') ? usage.find(({ status }) => status === 'running')?.tool : undefined;
  return { runningTool, doubt: fitsWithout('running', 'doubt'), retryAfterMs: getRetryAfterMs(usage, amount, max) };
}

/** Applies `event` to `state` in place. Applying it again changes nothing. */
export function reduceShared(state: SharedState, event: SharedEvent, now: number): void {
  dropExpired(state, now);
  if (event.type === 'reserve') applyReserveEvent(state, event, now);
  else applyCloseEvent(state, event, now);
}

function applyReserveEvent(state: SharedState, event: ReserveEvent, now: number): void {
  const { type: _type, withinMs, attempts, leaseMs, max, ...claim } = event;
  Object.assign(state, { withinMs, attempts });
  const hasToken = ({ token }: { token: string }): boolean => token === claim.token;
  if (state.reservations.some(hasToken) || state.tombstones.some(hasToken)) return;
  if (max !== undefined && evaluateClaim(state, claim, max, now)) return;
  const [retried] = findRetriedAttempts(state, claim, now);
  const first = retried?.first ?? { token: claim.token, time: now };
  const call = { ...claim.call, idempotencyKey: (retried ?? claim).call.idempotencyKey };
  state.reservations.push({ ...claim, call, time: now, until: now + leaseMs, first });
}

function applyCloseEvent(state: SharedState, event: CloseEvent, now: number): void {
  const { token, outcome, description, resolvedTokens } = event;
  const own = state.reservations.find((reservation) => reservation.token === token);
  if (outcome === 'doubt') {
    if (own?.until) Object.assign(own, { time: now, until: 0 });
    return;
  }
  // A success also ends the other attempts at its operation that are in doubt.
  const isClosed = (other: Reservation): boolean =>
    resolvedTokens?.includes(other.token) ??
    (other === own || (outcome === 'succeeded' && other.first.token === own?.first.token && other.until <= now));
  const closed = state.reservations.filter(isClosed);
  const last = closed.at(-1);
  if (!last) {
    closeUnreserved(state, event, now);
    return;
  }
  const isSameOperation = (other: Reservation): boolean =>
    closed.includes(other) || (!!last.retry?.isExclusive && other.first.token === last.first.token);
  if (resolvedTokens && state.reservations.some((other) => other.until > now && isSameOperation(other))) return;

  state.reservations = state.reservations.filter((other) => !closed.includes(other));
  const amount = getLargestAmount(closed);
  const isCounted = outcome !== 'released' && isCountedStatus(state.attempts, outcome);
  if (isCounted) addToWindow(state, amount, resolvedTokens ? last.time : now);
  if (outcome === 'succeeded') deductFromAttempts(state, last.first.token, amount);
  if (description !== undefined) state.result ??= { text: description, keysHash: last.keysHash };
  // A denial is appended with its `reserve`, so both may be sent again.
  if (outcome === 'denied' || (resolvedTokens && outcome === 'failed')) {
    for (const attempt of closed)
      addTombstone(state, { token: attempt.token, amount: isCounted ? 0 : attempt.amount, keysHash: attempt.keysHash });
  }
}

/** The provider deduplicates the attempts that are still running, so each may add only what it has above `countedAmount`. */
function deductFromAttempts(state: SharedState, firstToken: string, countedAmount: number): void {
  state.reservations = state.reservations.map((other) =>
    other.first.token === firstToken
      ? { ...other, amount: Math.max(0, addDecimal(other.amount, -countedAmount)) }
      : other,
  );
}

/** A late success overrides a resolution as 'failed', and a release may overtake its own reservation. */
function closeUnreserved(state: SharedState, { token, outcome, description }: CloseEvent, now: number): void {
  const tombstone = state.tombstones.find((other) => other.token === token);
  if (outcome === 'succeeded' && tombstone?.amount) {
    addToWindow(state, tombstone.amount, now);
    if (description !== undefined) state.result ??= { text: description, keysHash: tombstone.keysHash };
    state.tombstones = state.tombstones.filter((other) => other !== tombstone);
  } else if (outcome === 'released' && !tombstone) addTombstone(state, { token });
}

function addTombstone(state: SharedState, tombstone: Tombstone): void {
  state.tombstones = [...state.tombstones, tombstone].slice(-MAX_TOMBSTONES);
}

function addToWindow({ buckets, withinMs }: SharedState, amount: number, settledAt: number): void {
  const width = Math.max(1, Math.floor((withinMs ?? 0) / BUCKETS_PER_WINDOW));
  const time = withinMs === undefined ? 0 : Math.ceil(settledAt / width) * width;
  const bucket = buckets.find((other) => other.time === time);
  if (bucket) bucket.total = Math.min(addDecimal(bucket.total, amount), Number.MAX_VALUE);
  else buckets.push({ time, total: amount });
}

export function dropExpired(state: SharedState, now: number): void {
  const { withinMs = Infinity } = state;
  state.buckets = state.buckets.filter(({ time }) => time + withinMs > now);
  if (!state.buckets.length) state.result = undefined;
}

/** When the record no longer affects any call, or `undefined` if that is never. */
export function getExpiry(
  { buckets, reservations, tombstones, withinMs }: SharedState,
  now: number,
): number | undefined {
  if (reservations.length || (buckets.length && withinMs === undefined)) return undefined;
  return Math.ceil(
    Math.max(now + (tombstones.length && TOMBSTONE_TTL_MS), ...buckets.map(({ time }) => time + (withinMs ?? 0))),
  );
}
