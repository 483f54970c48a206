import { afterAll, beforeAll, describe } from 'vitest';
import { startRedisCluster } from '../../scripts/support/redis-server.js';
import { postgresStore } from '../../src/postgres.js';
import { redisStore } from '../../src/redis.js';
import { recordStoreContract, runStoreContract } from '../../test/stores/contract-suite.js';
import { CLUSTER_CLIENTS, POSTGRES_CLIENTS, REDIS_CLIENTS } from './clients.js';
import { startPostgres } from './postgres-server.js';
import { startRedis } from './redis-server.js';

const startCluster = () => startRedisCluster().then(({ url, close }) => ({ urls: { url }, stop: close }));

describe.each([
  ['Postgres', startPostgres, POSTGRES_CLIENTS, postgresStore],
  ['Redis', startRedis, REDIS_CLIENTS, redisStore],
  ['Redis Cluster', startCluster, CLUSTER_CLIENTS, redisStore],
])('%s', (_, startServer, clients, createStore) => {
  let server;
  beforeAll(async () => {
    server = await startServer();
  });
  afterAll(() => server?.stop());

  describe.each(Object.keys(clients))('with %s', (name) => {
    let store;
    beforeAll(async () => {
      const { client, close } = await clients[name](server.urls);
      store = createStore(client);
      return close;
    });
    runStoreContract(() => store);
    recordStoreContract(() => store);
  });
});
