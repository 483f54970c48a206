// Finds and settles the calls in doubt that hold shared reservations, across all runs.

import type { Reservation } from '../engine/shared-record.js';
import { decodeValues } from '../rules/values.js';
import { throwError } from '../support/errors.js';
import { withTimeout } from '../support/timer.js';
import type { RecordStore } from './record-store.js';
import { STORE_TIMEOUT_MS } from './run-store.js';
import { appendEvents, closeRecords, compactRecord, type FoldedRecord } from './shared-log.js';
import type { InDoubtPage, Resolution, SharedCallInDoubt } from './shared-protocol.js';

/** Small, because each key is then read, and D1 allows few queries in one invocation. */
const KEYS_PER_PAGE = 20;
const STILL_RUNNING = 'That call is not in doubt: an attempt is running within its lease.';

const findReservation = ({ state }: FoldedRecord, token: string): Reservation | undefined =>
  state.reservations.find((reservation) => reservation.token === token);

/** The open records in key order, starting with `firstKey` if that is given. */
async function* readOpenRecords(records: RecordStore, firstKey = ''): AsyncGenerator<FoldedRecord> {
  if (firstKey) yield appendEvents(records, firstKey);
  for (let afterKey: string | undefined = firstKey; afterKey !== undefined;) {
    const keys: string[] = await withTimeout(records.listOpen(afterKey, KEYS_PER_PAGE), STORE_TIMEOUT_MS);
    yield* await Promise.all(keys.map((key) => appendEvents(records, key)));
    afterKey = keys[KEYS_PER_PAGE - 1];
  }
}

/** A cursor is the record key and the token of the last call that was listed. */
export async function listInDoubt(
  records: RecordStore,
  limit: number,
  cursor: string | undefined,
): Promise<InDoubtPage> {
  const [, firstKey, lastToken = ''] =
    cursor === undefined
      ? []
      : (/^([0-9a-f]{64}):(.+)$/.exec(cursor) ?? throwError('listInDoubt: `cursor` is not from an earlier page.'));
  const calls: SharedCallInDoubt[] = [];
  let lastCursor: string | undefined;
  for await (const record of readOpenRecords(records, firstKey)) {
    // Its last writer stopped before compacting it.
    if (!record.state.reservations.length) await compactRecord(records, record);
    for (const { token, time, call } of await findListedReservations(records, record)) {
      if (record.key === firstKey && token <= lastToken) continue;
      if (calls.length === limit) return { calls, cursor: lastCursor };
      calls.push({ ...call, runId: call.runId, token, time, values: decodeValues(call.values) });
      lastCursor = `${record.key}:${token}`;
    }
  }
  return { calls, cursor: undefined };
}

/** A call is listed under the first of its records that holds it, and the attempts at one operation are listed once. */
async function findListedReservations(records: RecordStore, { key, state, now }: FoldedRecord): Promise<Reservation[]> {
  const otherRecords = new Map<string, Promise<FoldedRecord>>();
  async function isHeldEarlier({ token, call: { recordKeys } }: Reservation): Promise<boolean> {
    const earlierKeys = recordKeys.slice(0, recordKeys.indexOf(key));
    const earlier = earlierKeys.map((other) =>
      otherRecords.getOrInsertComputed(other, () => appendEvents(records, other)),
    );
    return (await Promise.all(earlier)).some((record) => findReservation(record, token));
  }

  const listed: Reservation[] = [];
  for (const attempts of Map.groupBy(state.reservations, ({ first }) => first.token).values()) {
    if (attempts.some(({ until }) => until > now)) continue;
    for (const attempt of attempts[0]?.retry?.isExclusive ? attempts.slice(0, 1) : attempts) {
      if (!(await isHeldEarlier(attempt))) listed.push(attempt);
    }
  }
  return listed.sort((a, b) => (a.token < b.token ? -1 : 1));
}

export async function resolveCall(
  records: RecordStore,
  { token, recordKeys, tool, getResult }: Resolution,
): Promise<readonly string[] | undefined> {
  const keys = recordKeys ?? (await findRecordKeys(records, token));
  const folded = await Promise.all(keys.map((key) => appendEvents(records, key)));
  const holder = folded.find((record) => findReservation(record, token));
  const own = holder && findReservation(holder, token);
  const name = own?.call.tool ?? tool;
  if (!name) return undefined;

  const { outcome, description } = getResult(name);
  const attempts = (holder?.state.reservations ?? []).filter(
    (other) => other === own || (own?.retry?.isExclusive && other.first.token === own.first.token),
  );
  const resolvedTokens = attempts.map((attempt) => attempt.token);
  const hasRunningAttempt = ({ state, now }: FoldedRecord): boolean =>
    state.reservations.some((other) => resolvedTokens.includes(other.token) && other.until > now);
  if (folded.some(hasRunningAttempt)) throwError(STILL_RUNNING);

  async function closeAttempts(key: string): Promise<void> {
    const event = {
      type: 'close',
      token,
      outcome,
      resolvedTokens,
      description: key === keys[0] ? description : undefined,
    } as const;
    const record = await appendEvents(records, key, event);
    await compactRecord(records, record);
    // A retry has started since the read.
    if (findReservation(record, token)) throwError(STILL_RUNNING);
  }
  if (!holder) {
    // Another process may have resolved it as 'failed'. A success overrides that here, as it does in the run.
    const hasTombstone = ({ state }: FoldedRecord): boolean => state.tombstones.some((other) => other.token === token);
    if (outcome === 'succeeded') await Promise.all(folded.filter(hasTombstone).map(({ key }) => closeAttempts(key)));
    return undefined;
  }
  await closeRecords([...new Set(attempts.flatMap(({ call }) => call.recordKeys))], closeAttempts, holder.key);
  return resolvedTokens;
}

async function findRecordKeys(records: RecordStore, token: string): Promise<readonly string[]> {
  for await (const record of readOpenRecords(records)) {
    const reservation = findReservation(record, token);
    if (reservation) return reservation.call.recordKeys;
  }
  return [];
}
