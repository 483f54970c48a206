import { createStore, type Store } from './create-store.js';
import { parseRecord, parseRun, serializeCompaction, serializeEvents, serializeRun } from './rows.js';

/** The statements of one SQL dialect. Every parameter is text. */
export interface SqlStatements {
  /** (id) → revision, snapshot */
  readonly selectRun: string;
  /** (id, origin, snapshot) → a row if it wrote */
  readonly insertRun: string;
  /** (id, origin, snapshot, revision) → a row if it wrote */
  readonly updateRun: string;
  /** (id) */
  readonly deleteRun: string;
  /** (key) → one row for `parseRecord` */
  readonly selectRecord: string;
  /** (key, new generation, event count, log lines) → one row for `parseRecord` */
  readonly appendEvents: string;
  /** (key, ...serializeCompaction). It also deletes some expired records. */
  readonly compactRecord: string;
  /** (afterKey, limit) → key */
  readonly selectOpenKeys: string;
}

/** Runs `sql` in one round trip, and resolves to its rows. */
export type ExecuteSql = (sql: string, values: string[]) => Promise<readonly object[]>;

export function createSqlStore(statements: SqlStatements, execute: ExecuteSql): Store {
  /** Columns are read by position, since a client may be set to rename them. */
  const runStatement = async (name: keyof SqlStatements, ...values: string[]): Promise<unknown[][]> =>
    Array.from(await execute(statements[name], values), (row) => Object.values(row));

  return createStore(
    {
      async load(id) {
        const [row] = await runStatement('selectRun', id);
        return row && parseRun(row[0], row[1]);
      },
      async save(id, snapshot, revision) {
        const values = [id, ...serializeRun(snapshot)];
        const rows = await (revision
          ? runStatement('updateRun', ...values, `${revision}`)
          : runStatement('insertRun', ...values));
        return rows.length > 0;
      },
      async delete(id) {
        await runStatement('deleteRun', id);
      },
    },
    {
      async append(key, events) {
        const [row] = await (events.length
          ? runStatement('appendEvents', key, crypto.randomUUID(), `${events.length}`, serializeEvents(events))
          : runStatement('selectRecord', key));
        return parseRecord(row as unknown[]);
      },
      async compact(key, compaction) {
        await runStatement('compactRecord', key, ...serializeCompaction(compaction));
      },
      async listOpen(afterKey, limit) {
        return (await runStatement('selectOpenKeys', afterKey, `${limit}`)).map(([key]) => `${key}`);
      },
    },
  );
}
