// Reads and appends to one shared record, and encodes its summary and events.

import {
  createSharedState,
  dropExpired,
  getExpiry,
  reduceShared,
  type SharedEvent,
  type SharedState,
} from '../engine/shared-record.js';
import { throwError } from '../support/errors.js';
import { parseJson } from '../support/json.js';
import { withTimeout } from '../support/timer.js';
import type { RecordStore, StoredRecord } from './record-store.js';
import { STORE_TIMEOUT_MS } from './run-store.js';

const RECORD_FORMAT = 1;

/** A record with its whole log applied. */
export interface FoldedRecord {
  readonly key: string;
  readonly state: SharedState;
  /** The database's time for the last appended event, or for the read. */
  readonly now: number;
  readonly stored: StoredRecord;
}

const encodeVersioned = (value: SharedState | SharedEvent): string =>
  JSON.stringify({ version: RECORD_FORMAT, ...value });

function decodeVersioned<VALUE>(text: string): VALUE {
  const { version, ...value } = Object(parseJson(text, 'Damaged shared record: it is not JSON.'));
  if (version !== RECORD_FORMAT) {
    throwError(
      `Shared record format version ${version} is unknown to this release, which reads version ${RECORD_FORMAT}.`,
    );
  }
  return value as VALUE;
}

/** Appends `events`, or with none only reads. */
export async function appendEvents(records: RecordStore, key: string, ...events: SharedEvent[]): Promise<FoldedRecord> {
  const stored = await withTimeout(records.append(key, events.map(encodeVersioned)), STORE_TIMEOUT_MS);
  const state = stored.summary ? decodeVersioned<SharedState>(stored.summary) : createSharedState();
  for (const { event, time } of stored.log) reduceShared(state, decodeVersioned(event), time);
  const now = (events.length && stored.log.at(-1)?.time) || stored.now;
  dropExpired(state, now);
  return { key, state, now, stored };
}

/** Replaces the log with its summary, which removes the inputs of ended calls and sets the record's expiry. */
export async function compactRecord(records: RecordStore, { key, state, now, stored }: FoldedRecord): Promise<void> {
  if (!stored.log.length) return;
  const { generation, eventCount } = stored;
  const compaction = {
    generation,
    eventCount,
    summary: encodeVersioned(state),
    isOpen: state.reservations.length > 0,
    expiresAt: getExpiry(state, now),
  };
  await withTimeout(records.compact(key, compaction), STORE_TIMEOUT_MS);
}

/**
 * Closes a call in each of its records, and in `lastKey` only after the others. With `retryWithinMs` only the record of
 * `once` has the idempotency key, and a call that ran must be listed with it for as long as any record holds the call.
 */
export async function closeRecords(
  keys: readonly string[],
  closeRecord: (key: string) => Promise<void>,
  lastKey: string | undefined,
): Promise<void> {
  await Promise.all(keys.filter((key) => key !== lastKey).map(closeRecord));
  if (lastKey) await closeRecord(lastKey);
}
