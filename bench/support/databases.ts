// Real databases for a group. Each is closed when `stack` is disposed.
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Pool } from 'pg';
import { createClient, type RedisClientType } from 'redis';
import { createTableSql } from '../../dist/postgres.js';
import { type SqliteStore, sqliteStore } from '../../dist/sqlite.js';
import { startPostgresServer } from '../../scripts/support/postgres-server.ts';
import { DURABLE_SETTINGS, startRedisServer } from '../../scripts/support/redis-server.ts';
import type { DatabaseServer } from '../../scripts/support/server-process.ts';

function forwardWithDelay(source: Socket, destination: Socket, delayMs: number): void {
  source.on('data', (chunk) => setTimeout(() => destination.write(chunk), delayMs));
  source.on('close', () => setTimeout(() => destination.destroy(), delayMs));
  source.on('error', () => destination.destroy());
}

/** The URL of `server`, or with `latencyMs` that of a loopback TCP proxy which adds it to each round trip. */
async function getUrl(stack: AsyncDisposableStack, server: DatabaseServer, latencyMs?: number): Promise<string> {
  stack.defer(() => server.close());
  if (!latencyMs) return server.url;
  const url = new URL(server.url);
  const target = { host: url.hostname, port: Number(url.port), noDelay: true };
  const proxy = createServer({ noDelay: true }, (client) => {
    const upstream = connect(target);
    forwardWithDelay(client, upstream, latencyMs / 2);
    forwardWithDelay(upstream, client, latencyMs / 2);
  });
  await once(stack.use(proxy).listen(0, '127.0.0.1'), 'listening');
  url.port = `${(proxy.address() as AddressInfo).port}`;
  return url.href;
}

export async function openRedis(stack: AsyncDisposableStack, latencyMs?: number): Promise<RedisClientType> {
  const url = await getUrl(stack, await startRedisServer(DURABLE_SETTINGS), latencyMs);
  const client: RedisClientType = createClient({ url });
  await client.connect();
  return stack.adopt(client, () => client.destroy());
}

/** All connections of the pool are open, so that no measurement includes a handshake. */
export async function openPostgres(stack: AsyncDisposableStack, latencyMs?: number): Promise<Pool> {
  const connectionString = await getUrl(stack, await startPostgresServer(), latencyMs);
  const pool = stack.adopt(new Pool({ connectionString, idleTimeoutMillis: 0 }), (opened) => opened.end());
  await Promise.all(Array.from({ length: pool.options.max }, () => pool.query('SELECT 1')));
  await pool.query(createTableSql);
  return pool;
}

export function openSqlite(stack: AsyncDisposableStack): { store: SqliteStore; path: string } {
  const path = join(stack.use(mkdtempDisposableSync(join(tmpdir(), 'toolroute-bench-'))).path, 'toolroute.db');
  return { store: stack.adopt(sqliteStore(path), (store) => store.close()), path };
}
