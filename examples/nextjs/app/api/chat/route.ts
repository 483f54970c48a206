import { Pool } from 'pg';
import type { RunStore } from 'toolroute';
import { postgresStore } from 'toolroute/postgres';
import { sqliteStore } from 'toolroute/sqlite';
import { handleChat } from '../../../lib/chat';

/** Opened by the first request, since `next build` loads this module too. */
let store: RunStore | undefined;

export function POST(request: Request): Promise<Response> {
  const connectionString = process.env.DATABASE_URL;
  store ??= connectionString ? postgresStore(new Pool({ connectionString })) : sqliteStore('toolroute.db');
  return handleChat(request, store);
}
