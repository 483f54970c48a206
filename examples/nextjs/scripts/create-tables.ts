import { Pool } from 'pg';
import { createTableSql } from 'toolroute/postgres';

const connectionString = process.env.DATABASE_URL;
if (!connectionString) throw new Error('DATABASE_URL is not set. SQLite, the default, creates its own tables.');

const pool = new Pool({ connectionString });
await pool.query(createTableSql);
await pool.end();
