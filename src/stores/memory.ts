import type { RecordStore, StoredRecord } from '../storage/record-store.js';
import { createStore, type ErasableRunStore, type Store } from './create-store.js';
import { parseRun, serializeRun } from './rows.js';

/**
 * Keeps runs and shared records in this process's memory, for tests. Its clock is `Date.now()`.
 *
 * @example
 * const store = memoryStore();
 * const run = router.createRun({ id: 'chat-1', store });
 */
export const memoryStore = (): Store => createStore(createRunStore(), createRecordStore());

function createRunStore(): ErasableRunStore {
  const rows = new Map<string, { revision: number; origin: string; json: string }>();
  return {
    async load(id) {
      const row = rows.get(id);
      return row && parseRun(row.revision, row.json);
    },
    async save(id, snapshot, revision) {
      const row = rows.get(id);
      const [origin, json] = serializeRun(snapshot);
      if ((row?.revision ?? 0) !== revision || (row && origin && origin !== row.origin)) return false;
      rows.set(id, { revision: revision + 1, origin, json });
      return true;
    },
    async delete(id) {
      rows.delete(id);
    },
  };
}

const ABSENT_RECORD = { generation: '', summary: '', log: [], eventCount: 0 };

function createRecordStore(): RecordStore {
  const records = new Map<string, Omit<StoredRecord, 'now'>>();
  const openKeys = new Set<string>();
  const expiries = new Map<string, number>();

  function deleteExpired(): void {
    const now = Date.now();
    for (const [key, expiresAt] of expiries) {
      if (expiresAt <= now) for (const collection of [records, openKeys, expiries]) collection.delete(key);
    }
  }

  return {
    async append(key, events) {
      const now = Date.now();
      if (events.length) {
        const { generation, summary, log, eventCount } = records.get(key) ?? ABSENT_RECORD;
        records.set(key, {
          generation: generation || crypto.randomUUID(),
          summary,
          log: [...log, ...events.map((event) => ({ time: now, event }))],
          eventCount: eventCount + events.length,
        });
        openKeys.add(key);
        expiries.delete(key);
      }
      return { ...(records.get(key) ?? ABSENT_RECORD), now };
    },
    async compact(key, { generation, summary, eventCount, isOpen, expiresAt }) {
      const record = records.get(key);
      if (record?.generation !== generation) return;
      const remainingCount = record.eventCount - eventCount;
      if (remainingCount < 0 || remainingCount >= record.log.length) return;
      records.set(key, { ...record, summary, log: record.log.slice(record.log.length - remainingCount) });
      if (!remainingCount && !isOpen) openKeys.delete(key);
      if (!remainingCount && expiresAt !== undefined) expiries.set(key, expiresAt);
      deleteExpired();
    },
    async listOpen(afterKey, limit) {
      const keys = [...openKeys].filter((key) => key > afterKey);
      return keys.sort().slice(0, limit);
    },
  };
}
