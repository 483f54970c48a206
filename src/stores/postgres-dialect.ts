import type { SqlStatements } from './sql-store.js';

// Concurrent `CREATE TABLE IF NOT EXISTS` statements fail on the catalog's unique indexes, hence the lock. A block is one
// statement, which every client can send. Columns are text because jsonb refuses \u0000 and lone surrogates.
/** Creates the tables that `postgresStore` uses, if they are missing. Run it at startup, or copy it into a migration. */
export const createTableSql: string = `DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('toolroute'));
  CREATE TABLE IF NOT EXISTS toolroute_runs (
    id text PRIMARY KEY,
    revision bigint NOT NULL,
    origin text NOT NULL,
    snapshot text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
  );
  -- CREATE INDEX blocks writes even if the index exists.
  IF to_regclass('toolroute_records') IS NULL THEN
    CREATE TABLE IF NOT EXISTS toolroute_records (
      key text COLLATE "C" PRIMARY KEY,
      generation text NOT NULL,
      event_count bigint NOT NULL,
      log text NOT NULL,
      compacted_count bigint NOT NULL DEFAULT 0,
      summary text NOT NULL DEFAULT '',
      is_open boolean NOT NULL DEFAULT true,
      expires_at bigint
    );
    CREATE INDEX IF NOT EXISTS toolroute_records_open ON toolroute_records (key) WHERE is_open;
    CREATE INDEX IF NOT EXISTS toolroute_records_expiry ON toolroute_records (expires_at) WHERE expires_at IS NOT NULL;
  END IF;
END $$`;

const toUnixMs = (timestamp: string): string => `(extract(epoch FROM ${timestamp}) * 1000)::bigint`;

/** It is read after any wait for the row's lock, so the times in a log never decrease. */
const NOW = toUnixMs('clock_timestamp()');
const RECORD_COLUMNS = `${NOW} AS now, generation, event_count, log, summary`;
const NEW_LINES = `replace($4, chr(9), ${NOW}::text)`;

/** Every SELECT calls `clock_timestamp()`, since Hyperdrive caches a read unless it calls a volatile function. */
export const POSTGRES_STATEMENTS: SqlStatements = {
  selectRun: `SELECT revision, snapshot, ${NOW} AS now FROM toolroute_runs WHERE id = $1`,
  insertRun: `INSERT INTO toolroute_runs (id, revision, origin, snapshot) VALUES ($1, 1, $2, $3::text)
    ON CONFLICT (id) DO NOTHING RETURNING revision`,
  updateRun: `UPDATE toolroute_runs SET revision = revision + 1, origin = $2, snapshot = $3::text, updated_at = now()
    WHERE id = $1 AND revision = $4 AND $2 IN ('', origin) RETURNING revision`,
  deleteRun: 'DELETE FROM toolroute_runs WHERE id = $1',
  selectRecord: `SELECT ${RECORD_COLUMNS} FROM (SELECT) AS one LEFT JOIN toolroute_records ON key = $1`,
  appendEvents: `INSERT INTO toolroute_records AS record (key, generation, event_count, log) VALUES ($1, $2, $3, ${NEW_LINES})
    ON CONFLICT (key) DO UPDATE
    SET event_count = record.event_count + $3, log = record.log || ${NEW_LINES}, is_open = true, expires_at = NULL
    RETURNING ${RECORD_COLUMNS}`,
  // The DELETE runs after the UPDATE and waits for no lock, so two compactions can't deadlock.
  compactRecord: `WITH deleted AS (
      DELETE FROM toolroute_records WHERE key = ANY (ARRAY(
        SELECT key FROM toolroute_records WHERE expires_at <= ${toUnixMs('statement_timestamp()')}
        ORDER BY expires_at LIMIT 100 FOR UPDATE SKIP LOCKED
      ))
    )
    UPDATE toolroute_records SET compacted_count = $3::bigint, summary = $4,
      log = array_to_string((string_to_array(log, chr(10)))[$3::bigint - compacted_count + 1:], chr(10)),
      is_open = event_count > $3::bigint OR $5 = '1',
      expires_at = CASE WHEN event_count = $3::bigint THEN nullif($6, '')::bigint END
    WHERE key = $1 AND generation = $2 AND compacted_count < $3::bigint AND event_count >= $3::bigint`,
  selectOpenKeys: `SELECT key, ${NOW} AS now FROM toolroute_records WHERE is_open AND key > $1 ORDER BY key LIMIT $2`,
};
