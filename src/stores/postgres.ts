import { throwError } from '../support/errors.js';
import { addErrorListener, redactClientError } from './client-errors.js';
import type { Store } from './create-store.js';
import { POSTGRES_STATEMENTS } from './postgres-dialect.js';
import { createSqlStore } from './sql-store.js';

interface NodePostgres {
  query(sql: string, values: string[]): PromiseLike<object[] | { rows: object[] }>;
}

interface PostgresJs {
  unsafe(sql: string, values: string[]): PromiseLike<readonly object[]>;
  /** Only the pool has it. */
  reserve?(): PromiseLike<PostgresJs & { release(): void }>;
}

/** A `Pool` or `Client` from `pg` or `@neondatabase/serverless`, Neon's `neon(url)`, or `postgres(url)`. */
export type PostgresClient = NodePostgres | PostgresJs;

const UNDEFINED_TABLE = '42P01';
/** A concurrent write committed first, where the default isolation level is above read committed. Nothing was written. */
const SERIALIZATION_FAILURE = '40001';
const MAX_ATTEMPTS = 100;

/**
 * Keeps runs and shared records in Postgres, in the tables that `createTableSql` creates.
 *
 * @example
 * const store = postgresStore(new Pool({ connectionString }));
 * const run = router.createRun({ id: chatId, store });
 */
export function postgresStore(client: PostgresClient): Store {
  const { query, unsafe } = Object(client);
  if (typeof (query ?? unsafe) !== 'function') {
    throwError('postgresStore: expected a client from pg, postgres or @neondatabase/serverless.');
  }
  addErrorListener(client);

  return createSqlStore(POSTGRES_STATEMENTS, async (sql, values) => {
    for (let attempt = 1; ; attempt++) {
      try {
        return await executeSql(client, sql, values);
      } catch (error) {
        const { code } = Object(error);
        if (code === SERIALIZATION_FAILURE && attempt < MAX_ATTEMPTS) continue;
        // No cause: the client's error carries the query's values or the failing row.
        if (code !== UNDEFINED_TABLE) throwError(`Postgres: ${redactClientError(error)}`);
        const table = /toolroute_\w+/.exec(sql);
        throwError(
          `Postgres has no table ${table}. Create it by running \`createTableSql\` from 'toolroute/postgres'.`,
        );
      }
    }
  });
}

async function executeSql(client: PostgresClient, sql: string, values: string[]): Promise<readonly object[]> {
  // Neon's function has an `unsafe` too, which runs nothing.
  if ('query' in client) {
    const result = await client.query(sql, values);
    return 'rows' in result ? result.rows : result;
  }
  // A busy pool pipelines queries on one connection, and a pooler in transaction mode loses their replies.
  const connection = await client.reserve?.();
  try {
    return await (connection ?? client).unsafe(sql, values);
  } finally {
    connection?.release();
  }
}
