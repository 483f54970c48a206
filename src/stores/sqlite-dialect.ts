// The SQL of `sqliteStore` and `d1Store`. D1 has no interactive transactions, so each operation is one statement.

import type { Store } from './create-store.js';
import { createSqlStore, type ExecuteSql, type SqlStatements } from './sql-store.js';

const NOW = "CAST(round(unixepoch('subsec') * 1000) AS INTEGER)";
const RECORD_COLUMNS = `${NOW} AS now, generation, event_count, log, summary`;

const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS toolroute_runs (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    origin TEXT NOT NULL,
    snapshot TEXT NOT NULL,
    updated_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
  )`,
  `CREATE TABLE IF NOT EXISTS toolroute_records (
    key TEXT PRIMARY KEY,
    generation TEXT NOT NULL,
    event_count INTEGER NOT NULL,
    log TEXT NOT NULL,
    compacted_count INTEGER NOT NULL DEFAULT 0,
    summary TEXT NOT NULL DEFAULT '',
    is_open INTEGER NOT NULL DEFAULT 1,
    expires_at INTEGER
  )`,
  'CREATE INDEX IF NOT EXISTS toolroute_records_open ON toolroute_records (key) WHERE is_open',
  'CREATE INDEX IF NOT EXISTS toolroute_records_expiry ON toolroute_records (expires_at) WHERE expires_at IS NOT NULL',
  `CREATE TRIGGER IF NOT EXISTS toolroute_records_delete_expired AFTER UPDATE OF compacted_count ON toolroute_records BEGIN
    DELETE FROM toolroute_records WHERE key IN (SELECT key FROM toolroute_records WHERE expires_at <= ${NOW} LIMIT 100);
  END`,
];

const STATEMENTS: SqlStatements = {
  selectRun: 'SELECT revision, snapshot FROM toolroute_runs WHERE id = ?1',
  insertRun: `INSERT INTO toolroute_runs (id, revision, origin, snapshot) VALUES (?1, 1, ?2, ?3)
    ON CONFLICT (id) DO NOTHING RETURNING revision`,
  updateRun: `UPDATE toolroute_runs SET revision = revision + 1, origin = ?2, snapshot = ?3, updated_at = CURRENT_TIMESTAMP
    WHERE id = ?1 AND revision = ?4 AND ?2 IN ('', origin) RETURNING revision`,
  deleteRun: 'DELETE FROM toolroute_runs WHERE id = ?1',
  selectRecord: `SELECT ${RECORD_COLUMNS} FROM (SELECT 1) LEFT JOIN toolroute_records ON key = ?1`,
  appendEvents: `INSERT INTO toolroute_records (key, generation, event_count, log) VALUES (?1, ?2, ?3, replace(?4, char(9), ${NOW}))
    ON CONFLICT (key) DO UPDATE
    SET event_count = event_count + excluded.event_count, log = log || excluded.log, is_open = 1, expires_at = NULL
    RETURNING ${RECORD_COLUMNS}`,
  compactRecord: `UPDATE toolroute_records SET compacted_count = ?3, summary = ?4,
      log = (
        SELECT coalesce(group_concat(line.value || char(10), '' ORDER BY line.key), '')
        FROM json_each('[' || replace(log, char(10), ',') || 'null]') AS line
        WHERE line.key >= ?3 - compacted_count
      ),
      is_open = event_count > ?3 OR ?5 = '1',
      expires_at = CASE WHEN event_count = ?3 THEN nullif(?6, '') END
    WHERE key = ?1 AND generation = ?2 AND compacted_count < ?3 AND event_count >= ?3`,
  selectOpenKeys: 'SELECT key FROM toolroute_records WHERE is_open AND key > ?1 ORDER BY key LIMIT ?2',
};

/**
 * The schema is created when a statement finds a table missing, so a request to an existing database has no extra round trip.
 * @param executeTransaction Runs statements that have no parameters, all or none.
 */
export function createSqliteStore(
  execute: ExecuteSql,
  executeTransaction: (statements: readonly string[]) => unknown,
): Store {
  return createSqlStore(STATEMENTS, async (sql, values) => {
    try {
      return await execute(sql, values);
    } catch (error) {
      if (!`${error}`.includes('no such table')) throw error;
      await executeTransaction(SCHEMA);
      return execute(sql, values);
    }
  });
}
