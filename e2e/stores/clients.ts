import { Pool as NeonPool, neon, neonConfig } from '@neondatabase/serverless';
import { Redis as Upstash } from '@upstash/redis';
import { Cluster as IoCluster, Redis as IoRedis } from 'ioredis';
import pg from 'pg';
import postgres from 'postgres';
import { createClient, createClientPool, createCluster, RESP_TYPES } from 'redis';

// No client here is given an `error` listener: that is left to the store.

const connectNodeRedis = (client, adapt = (connected) => connected) =>
  client.connect().then(() => ({ client: adapt(client), close: () => client.destroy() }));

const wrapIoRedis = (client) => ({ client, close: () => client.disconnect() });

const wrapPostgresClient = (client) => ({ client, close: () => client.end() });

const wrapHttpClient = (client) => ({ client, close() {} });

export const connectUpstash = (url, options = {}) =>
  wrapHttpClient(new Upstash({ url, token: 'unused', enableTelemetry: false, ...options }));

/** Each client, with its defaults and with the settings that change its requests or replies. */
export const REDIS_CLIENTS = {
  redis: ({ url }) => connectNodeRedis(createClient({ url })),
  'redis, a pool': ({ url }) => connectNodeRedis(createClientPool({ url })),
  'redis, with Buffer replies': ({ url }) =>
    connectNodeRedis(createClient({ url }), (client) => client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer })),
  ioredis: ({ url }) => wrapIoRedis(new IoRedis(url)),
  'ioredis, with numbers as strings': ({ url }) =>
    wrapIoRedis(new IoRedis(url, { stringNumbers: true, enableAutoPipelining: true })),
  upstash: ({ restUrl }) => connectUpstash(restUrl),
  'upstash, with no pipelining or parsing': ({ restUrl }) =>
    connectUpstash(restUrl, {
      enableAutoPipelining: false,
      automaticDeserialization: false,
      responseEncoding: 'base64',
    }),
};

export const CLUSTER_CLIENTS = {
  'redis, a cluster': ({ url }) => connectNodeRedis(createCluster({ rootNodes: [{ url }] })),
  'ioredis, a cluster': ({ url }) => wrapIoRedis(new IoCluster([url])),
};

function connectNeonOverHttp({ url, httpUrl }, options = {}) {
  neonConfig.fetchEndpoint = httpUrl;
  return wrapHttpClient(neon(url, options));
}

export const POSTGRES_CLIENTS = {
  'pg, a pool': ({ url }) => wrapPostgresClient(new pg.Pool({ connectionString: url })),
  async 'pg, a client'({ url }) {
    const client = new pg.Client(url);
    await client.connect();
    return wrapPostgresClient(client);
  },
  postgres: ({ url }) => wrapPostgresClient(postgres(url)),
  'pg, behind PgBouncer': ({ poolerUrl }) => wrapPostgresClient(new pg.Pool({ connectionString: poolerUrl })),
  'postgres, behind PgBouncer': ({ poolerUrl }) => wrapPostgresClient(postgres(poolerUrl)),
  'postgres, with renamed columns and BigInt': ({ url }) =>
    wrapPostgresClient(postgres(url, { transform: postgres.pascal, types: { bigint: postgres.BigInt } })),
  neon: (urls) => connectNeonOverHttp(urls),
  'neon, with full results as arrays': (urls) => connectNeonOverHttp(urls, { arrayMode: true, fullResults: true }),
  'neon, a pool'({ url, socketHost }) {
    neonConfig.wsProxy = () => socketHost;
    neonConfig.useSecureWebSocket = false;
    return wrapPostgresClient(new NeonPool({ connectionString: url }));
  },
};
