import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { serveJson } from '../../scripts/support/json-server.js';
import { startPgBouncer } from '../../scripts/support/pgbouncer-server.js';
import { startPostgresServer } from '../../scripts/support/postgres-server.js';
import { createTableSql } from '../../src/postgres.js';

/** Starts a Postgres that has the store's tables, with PgBouncer and Neon's two proxies in front. `admin` is a client for the test. */
export async function startPostgres() {
  const { url, restart, close } = await startPostgresServer();
  const admin = new pg.Pool({ connectionString: url }).on('error', () => {});
  await admin.query(createTableSql);
  const http = await startHttpProxy(admin);
  const sockets = await startWebSocketProxy(new URL(url));
  const pooler = await startPgBouncer(url);
  return {
    urls: { url, poolerUrl: pooler.url, httpUrl: http.url, socketHost: `127.0.0.1:${sockets.address().port}` },
    admin,
    restart,
    /** Locks the table of runs for `ms`. Resolves, to the promise of its end, once that has begun. */
    async stall(durationMs) {
      const client = await admin.connect();
      await client.query('BEGIN; LOCK TABLE toolroute_runs');
      const releaseLock = () => client.query('COMMIT').then(() => client.release());
      return { ended: sleep(durationMs).then(releaseLock) };
    },
    async stop() {
      sockets.close();
      await Promise.all([http.close(), pooler.close(), admin.end()]);
      await close();
    },
  };
}

/** As much of Neon's SQL over HTTP as its client needs: rows as arrays of text, and a failure as a 400. */
const startHttpProxy = (pool) =>
  serveJson<any>(async ({ query, params }, _request, response) => {
    const asText = { rowMode: 'array', types: { getTypeParser: () => String } };
    const reply = await pool.query({ text: query, values: params, ...asText }).then(
      ({ command, rowCount, fields, rows }) => ({ command, rowCount, fields, rows }),
      (error) => {
        response.statusCode = 400;
        return { ...error, message: error.message };
      },
    );
    response.end(JSON.stringify(reply));
  });

/** Carries Postgres's own protocol over WebSockets, as Neon's proxy does for a `Pool`. */
async function startWebSocketProxy({ hostname, port }: URL) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }).on('connection', (socket) => {
    const [client, database] = [createWebSocketStream(socket), connect(Number(port), hostname)];
    client.on('error', () => database.destroy());
    database.on('error', () => client.destroy());
    client.pipe(database).pipe(client);
  });
  await once(server, 'listening');
  return server;
}
