import { randomBytes, randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';

const HOUR_MS = 3_600_000;
const AWKWARD_TEXT = '"日本語" \\ 🧭 \t\r\n\n\u0000 \ud800 $1 ?1 %1 \'; --],[';

export const createRecordKey = () => randomBytes(32).toString('hex');
const getEvents = ({ log }) => log.map(({ event }) => event);
const omitNow = ({ now: _now, ...record }) => record;
const ABSENT_RECORD = { generation: '', summary: '', log: [], eventCount: 0 };

/** What `load`, `save` and `delete` do in every store. */
export function runStoreContract(getStore) {
  describe('runs', () => {
    const snapshot = { origin: 0.5, text: AWKWARD_TEXT };

    it('admits one of 20 concurrent writes at a revision', async () => {
      const [store, id] = [getStore(), `${randomUUID()} '"; -- $2 \\ 日本語`];
      expect(await store.load(id)).toBeUndefined();
      for (const revision of [0, 1]) {
        const results = await Promise.all(Array.from({ length: 20 }, () => store.save(id, snapshot, revision)));
        expect(results.filter(Boolean)).toEqual([true]);
      }
      expect(await store.load(id)).toEqual({ snapshot, revision: 2 });
    });

    it('deletes one run, and a write above revision 0 does not recreate it', async () => {
      const [store, id, otherId] = [getStore(), randomUUID(), randomUUID()];
      await store.save(id, snapshot, 0);
      await store.save(otherId, snapshot, 0);
      await store.delete(id);
      await store.delete(id);
      expect([await store.save(id, snapshot, 1), await store.load(id)]).toEqual([false, undefined]);
      expect(await store.load(otherId)).toEqual({ snapshot, revision: 1 });
    });

    it('refuses a write from a deleted run once its id is in use again', async () => {
      const [store, id] = [getStore(), randomUUID()];
      await store.save(id, snapshot, 0);
      await store.delete(id);
      expect([await store.save(id, { origin: 0.25 }, 0), await store.save(id, snapshot, 1)]).toEqual([true, false]);
    });
  });
}

/** The contract of `RecordStore`. */
export function recordStoreContract(getStore) {
  const appendEvents = (key, ...events) => getStore().records.append(key, events);
  const compactRecord = (key, { generation, eventCount }, fields = {}) =>
    getStore().records.compact(key, { generation, eventCount, summary: 'summary', isOpen: false, ...fields });
  const isListed = async (key) => (await getStore().records.listOpen('', 10_000)).includes(key);

  /** Creates a closed record. A store may defer the removal of expired records until it compacts another. */
  async function createClosedRecord(expiresInMs?: number) {
    const key = createRecordKey();
    const record = await appendEvents(key, 'a');
    await compactRecord(key, record, { expiresAt: expiresInMs && record.now + expiresInMs });
    return { key, record };
  }

  describe('records', () => {
    it('creates nothing on a read', async () => {
      const key = createRecordKey();
      await appendEvents(key);
      const record = await appendEvents(key);
      expect([omitNow(record), await isListed(key)]).toEqual([ABSENT_RECORD, false]);
      expect(Math.abs(record.now - Date.now())).toBeLessThan(60_000);
    });

    it('appends events in order, as opaque text, with the time of the database', async () => {
      const key = createRecordKey();
      const before = await appendEvents(key);
      const first = await appendEvents(key, AWKWARD_TEXT, '');
      const second = await appendEvents(key, '{"a":1}');
      expect(getEvents(second)).toEqual([AWKWARD_TEXT, '', '{"a":1}']);
      expect([first.eventCount, second.eventCount, second.generation]).toEqual([2, 3, first.generation]);
      const times = [before.now, ...second.log.map(({ time }) => time), second.now];
      expect(times).toEqual(times.filter(Number.isInteger).toSorted((a, b) => a - b));
      expect(omitNow(await appendEvents(key))).toEqual(omitNow(second));
    });

    it('gives 50 concurrent appends one order, and shows each its own prefix', async () => {
      const key = createRecordKey();
      const replies = await Promise.all(Array.from({ length: 50 }, (_, index) => appendEvents(key, `${index}`)));
      const { log } = await appendEvents(key);
      expect(log).toHaveLength(50);
      expect(log).toEqual(log.toSorted((a, b) => a.time - b.time));
      for (const [index, reply] of replies.entries()) {
        expect([reply.log, getEvents(reply).at(-1)]).toEqual([log.slice(0, reply.eventCount), `${index}`]);
      }
    });

    it('compacts a prefix, and then neither closes nor expires the record', async () => {
      const key = createRecordKey();
      const prefix = await appendEvents(key, ...'abcdefghi');
      const fullRecord = await appendEvents(key, AWKWARD_TEXT, 'k');
      const summary = JSON.stringify({ text: AWKWARD_TEXT });
      await compactRecord(key, prefix, { summary, expiresAt: 1 });
      await createClosedRecord();
      expect(omitNow(await appendEvents(key))).toEqual({
        ...omitNow(fullRecord),
        summary,
        log: fullRecord.log.slice(9),
      });
      expect(await isListed(key)).toBe(true);

      await compactRecord(key, { ...fullRecord, eventCount: 10 });
      expect(getEvents(await appendEvents(key, 'l'))).toEqual(['k', 'l']);
    });

    it.each([
      ['another generation', { generation: 'other', eventCount: 3 }],
      ['an earlier prefix', { eventCount: 1 }],
      ['the same prefix', { eventCount: 2 }],
      ['more events than the record has', { eventCount: 4 }],
    ])('ignores a compaction of %s', async (_, fields) => {
      const key = createRecordKey();
      await compactRecord(key, await appendEvents(key, 'a', 'b'));
      const record = await appendEvents(key, 'c');
      await compactRecord(key, { ...record, ...fields }, { summary: 'stale', expiresAt: 1 });
      expect([omitNow(await appendEvents(key)), await isListed(key)]).toEqual([omitNow(record), true]);
    });

    it('creates nothing on a compaction', async () => {
      const key = createRecordKey();
      await compactRecord(key, { generation: '', eventCount: 1 }, { isOpen: true });
      expect([omitNow(await appendEvents(key)), await isListed(key)]).toEqual([ABSENT_RECORD, false]);
    });

    it('lists a record from an append until a compaction closes it', async () => {
      const key = createRecordKey();
      await compactRecord(key, await appendEvents(key, 'a'), { isOpen: true });
      expect(await isListed(key)).toBe(true);
      await compactRecord(key, await appendEvents(key, 'b'));
      expect(await isListed(key)).toBe(false);
      await appendEvents(key, 'c');
      expect(await isListed(key)).toBe(true);
    });

    it('lists open records in ascending pages', async () => {
      const { records } = getStore();
      const keys = [...'00019aaaff'].map((digit) => digit + createRecordKey().slice(1));
      await Promise.all(keys.map((key) => appendEvents(key, 'a')));
      const allKeys = await records.listOpen('', 10_000);
      expect(allKeys.filter((key) => keys.includes(key))).toEqual(keys.toSorted());
      for (let index = 0; index <= allKeys.length; index += 4) {
        expect(await records.listOpen(allKeys[index - 1] ?? '', 4)).toEqual(allKeys.slice(index, index + 4));
      }
    });

    it('removes an expired record and no other, and gives its key a new generation', async () => {
      const expired = await createClosedRecord(-1);
      const unexpired = [
        await createClosedRecord(HOUR_MS),
        await createClosedRecord(1e300),
        await createClosedRecord(),
      ];
      expect(omitNow(await appendEvents(expired.key))).toEqual(ABSENT_RECORD);
      for (const { key } of unexpired)
        expect(await appendEvents(key)).toMatchObject({ summary: 'summary', eventCount: 1 });

      await appendEvents(expired.key, 'b');
      await compactRecord(expired.key, expired.record);
      expect(getEvents(await appendEvents(expired.key))).toEqual(['b']);
    });

    it('removes a record when its expiry passes, unless it was appended to', async () => {
      const reopened = await createClosedRecord(200);
      const { generation } = await appendEvents(reopened.key, 'b');
      const expiring = await createClosedRecord(200);
      const readAfterCompaction = () => createClosedRecord().then(() => appendEvents(expiring.key));
      await expect.poll(readAfterCompaction, { timeout: 30_000, interval: 50 }).toMatchObject(ABSENT_RECORD);
      expect((await appendEvents(reopened.key)).generation).toBe(generation);
    });
  });
}
