import { expect, it } from 'vitest';
import { COMPILERS, getTypeErrors } from '../support/tsc.js';

const REDIS = `
import { Redis as Upstash } from '@upstash/redis';
import { Cluster, Redis } from 'ioredis';
import { createClient, createClientPool, createCluster } from 'redis';
import { redisStore } from 'toolroute/redis';
redisStore(await createClient().connect(), { prefix: 'app:', ttlMs: 1000 });
redisStore(createClientPool());
redisStore(createCluster({ rootNodes: [] }));
redisStore(new Redis());
redisStore(new Cluster([]));
redisStore(Upstash.fromEnv());
// @ts-expect-error: not awaited
redisStore(createClient().connect());
`;

const CLOUDFLARE = `
import type { D1Database, DurableObjectState, ExecutionContext } from '@cloudflare/workers-types/index.js';
import type { RouterOptions, RunOptions } from 'toolroute';
import { cloudflareTracing, d1Store, durableObjectStore } from 'toolroute/cloudflare';
declare const object: DurableObjectState;
declare const ctx: ExecutionContext;
const run: RunOptions = { id: 'chat', store: durableObjectStore(object.storage) };
declare const database: D1Database;
const d1Run: RunOptions = { id: 'chat', store: d1Store(database) };
const router: RouterOptions = { onViolation: cloudflareTracing(ctx.tracing) };
// @ts-expect-error: not its storage
durableObjectStore(object);
// @ts-expect-error: not its tracing
cloudflareTracing(ctx);
`;

it.each(Object.entries(COMPILERS))('TypeScript %s accepts the real clients and bindings', (_, compiler) => {
  expect(getTypeErrors({ 'redis.ts': REDIS, 'cloudflare.ts': CLOUDFLARE }, { compiler })).toEqual([]);
});
