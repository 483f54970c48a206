import { throwError } from '../support/errors.js';
import type { Store } from './create-store.js';
import { createSqliteStore } from './sqlite-dialect.js';

interface D1Statement {
  bind(...values: string[]): D1Statement;
  all(): Promise<{ results: object[] }>;
}

/** What the store uses of a D1 binding. */
export interface D1Binding {
  prepare(sql: string): D1Statement;
  batch(statements: D1Statement[]): Promise<unknown>;
}

/**
 * Keeps runs and shared records in a D1 database, and creates its tables there.
 *
 * @example
 * const run = router.createRun({ id: chatId, store: d1Store(env.DB) });
 */
export function d1Store(database: D1Binding): Store {
  if (typeof database?.batch !== 'function') throwError('d1Store: expected a D1 binding, such as `env.DB`.');
  return createSqliteStore(
    async (sql, values) => {
      const statement = database.prepare(sql).bind(...values);
      return (await statement.all()).results;
    },
    (statements) => database.batch(statements.map((sql) => database.prepare(sql))),
  );
}
