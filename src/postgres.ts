export { type PostgresClient, postgresStore } from './stores/postgres.js';
export { createTableSql } from './stores/postgres-dialect.js';
