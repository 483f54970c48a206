// Runs and shared records as the text that every database holds. A record's log has one `[time, event]` line of JSON
// for each event, so a database can append to it and cut it without parsing an event.

import type { Compaction, StoredRecord } from '../storage/record-store.js';
import type { StoredRun } from '../storage/run-store.js';
import { throwError } from '../support/errors.js';
import { parseJson } from '../support/json.js';

/** A run's `origin` and `snapshot` columns. `origin` distinguishes it from a deleted run that had the same id and revisions. */
export const serializeRun = (snapshot: StoredRun['snapshot']): [origin: string, json: string] => [
  `${snapshot.origin ?? ''}`,
  JSON.stringify(snapshot),
];

export function parseRun(revision: unknown, json: unknown): StoredRun {
  if (!/^[1-9]\d*$/.test(`${revision}`)) throwError('Damaged value: it has no revision.');
  return { snapshot: parseJson(`${json}`, 'Damaged value: its snapshot is not JSON.'), revision: Number(revision) };
}

/** Log lines with a tab in place of each time, which the database replaces. JSON text has no other tab. */
export const serializeEvents = (events: readonly string[]): string =>
  events.map((event) => `[\t,${JSON.stringify(event)}]\n`).join('');

/** Parses the columns of a record. All but `now` are null if it is absent. */
export function parseRecord([now, generation, eventCount, log, summary]: readonly unknown[]): StoredRecord {
  const lines = `${log ?? ''}`.split('\n').slice(0, -1);
  const entries = parseJson<[number, string][]>(`[${lines}]`, 'Damaged value: its log is not JSON.');
  return {
    generation: `${generation ?? ''}`,
    summary: `${summary ?? ''}`,
    log: entries.map(([time, event]) => ({ time, event })),
    eventCount: Number(eventCount ?? 0),
    now: Number(now),
  };
}

/** The parameters of a compaction, in the order in which each database takes them. No expiry is ''. */
export const serializeCompaction = ({ generation, eventCount, summary, isOpen, expiresAt }: Compaction): string[] => [
  generation,
  `${eventCount}`,
  summary,
  isOpen ? '1' : '0',
  expiresAt === undefined ? '' : `${Math.min(Math.ceil(expiresAt), Number.MAX_SAFE_INTEGER)}`,
];
