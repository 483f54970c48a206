import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { startRedisCluster } from '../../scripts/support/redis-server.js';
import { waitUntil } from '../../scripts/support/wait-until.js';
import { postgresStore } from '../../src/postgres.js';
import { redisStore } from '../../src/redis.js';
import { startProcesses } from '../../test/stores/processes.js';
import { CLUSTER_CLIENTS } from './clients.js';
import { startPostgres } from './postgres-server.js';
import { startRedis } from './redis-server.js';

const PROCESS_ENTRY = new URL('chat-process.ts', import.meta.url);
const TRUNCATED_SNAPSHOT = '{"version":1,"posi';

/** A host for the store suite that lasts for the enclosing `describe`: a `database`, and a process for each client. */
function useHost(start, createStore, clients: string[], getRowAccessors) {
  const host: any = {
    // The suite takes these before anything has started.
    store: {
      load: (id) => createStore(host.database.admin).load(id),
      save: (...args) => createStore(host.database.admin).save(...args),
    },
    async restartStore() {
      await host.database.restart();
      const readRecord = () => host.request({ command: 'readRecord', key: randomBytes(32).toString('hex') });
      const isReconnected = async () =>
        (await Promise.all(Array.from({ length: 60 }, readRecord))).every(({ error }) => !error);
      await waitUntil(isReconnected, 'every process to reconnect');
    },
  };
  beforeAll(async () => {
    host.database = await start();
    const settings = clients.map((name) => ({ name, urls: host.database.urls }));
    Object.assign(host, getRowAccessors(host.database.admin), await startProcesses(PROCESS_ENTRY, settings));
  });
  afterAll(async () => {
    await host.stop?.();
    await host.database?.stop();
  });
  return host;
}

const getRedisRowAccessors = (redis) => ({
  writeDamagedRow: (id) => redis.hSet(`toolroute:${id}`, { revision: 1, snapshot: TRUNCATED_SNAPSHOT }),
  readRawRow: (id) => redis.hGetAll(`toolroute:${id}`),
  deleteRow: (id) => redis.del(`toolroute:${id}`),
});

const getPostgresRowAccessors = (pool) => ({
  writeDamagedRow: (id) => pool.query("INSERT INTO toolroute_runs VALUES ($1, 1, '', $2)", [id, TRUNCATED_SNAPSHOT]),
  readRawRow: async (id) => (await pool.query('SELECT * FROM toolroute_runs WHERE id = $1', [id])).rows,
  deleteRow: (id) => pool.query('DELETE FROM toolroute_runs WHERE id = $1', [id]),
});

async function startCluster() {
  const { url, restart, close } = await startRedisCluster();
  const admin = await CLUSTER_CLIENTS['redis, a cluster']({ url });
  return { urls: { url }, admin: admin.client, restart, stop: () => Promise.resolve(admin.close()).then(close) };
}

export const useRedis = (clients = ['redis', 'ioredis', 'upstash'], settings?) =>
  useHost(() => startRedis(settings), redisStore, clients, getRedisRowAccessors);

export const useRedisCluster = () =>
  useHost(startCluster, redisStore, Object.keys(CLUSTER_CLIENTS), getRedisRowAccessors);

export const usePostgres = (clients = ['pg, a pool', 'pg, a client', 'postgres', 'neon', 'neon, a pool']) =>
  useHost(startPostgres, postgresStore, clients, getPostgresRowAccessors);
