import { DatabaseSync, type StatementSync } from 'node:sqlite';
import { throwError } from '../support/errors.js';
import type { Store } from './create-store.js';
import { createSqliteStore } from './sqlite-dialect.js';

export interface SqliteStore extends Store {
  /** Closes the database file. */
  close(): void;
}

const BUSY_TIMEOUT_MS = 5000;
const SQLITE_BUSY = 5;

/**
 * Keeps runs and shared records in the SQLite file at `path`, which it creates. Several processes may share the file.
 *
 * @example
 * const store = sqliteStore('toolroute.db');
 * const run = router.createRun({ id: chatId, store });
 */
export function sqliteStore(path: string | URL): SqliteStore {
  // SQLite takes '' for a temporary database, which would lose every limit at exit.
  if (!path) throwError("sqliteStore: expected the path of a database file, such as 'toolroute.db'.");
  const database = openDatabase(path);
  const prepared = new Map<string, StatementSync>();

  const store = createSqliteStore(
    async (sql, values) => prepared.getOrInsertComputed(sql, () => database.prepare(sql)).all(...values),
    (statements) => {
      try {
        database.exec(['BEGIN IMMEDIATE', ...statements, 'COMMIT'].join(';'));
      } finally {
        if (database.isTransaction) database.exec('ROLLBACK');
      }
    },
  );
  return { ...store, close: () => database.close() };
}

function openDatabase(path: string | URL): DatabaseSync {
  try {
    const database = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
    enableWriteAheadLog(database);
    return database;
  } catch (cause) {
    throwError(`sqliteStore: could not open '${path}': ${(cause as Error).message}.`, { cause });
  }
}

/** When two processes switch a new file at once, SQLite fails one of them without waiting for the busy timeout. */
function enableWriteAheadLog(database: DatabaseSync): void {
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (Object(error).errcode !== SQLITE_BUSY || performance.now() > deadline) throw error;
    }
  }
}
