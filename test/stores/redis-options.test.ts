import { expect, it } from 'vitest';
import { redisStore } from '../../src/redis.js';

const client = { eval: async () => 0 };

it.each([
  [undefined, {}, 'expected a client from redis, ioredis or @upstash/redis'],
  [Promise.resolve(client), {}, 'expected a client'],
  [client, { ttl: 60 }, 'options.ttl is unknown'],
  [client, { prefix: 1 }, 'options.prefix: expected string'],
  [client, { ttlMs: 0 }, 'options.ttlMs: expected a whole number'],
  [client, { ttlMs: 1.5 }, 'options.ttlMs: expected a whole number'],
  [client, { ttlMs: Infinity }, 'options.ttlMs: expected a whole number'],
])('redisStore refuses %o with %o', (client: any, options: any, message) => {
  expect(() => redisStore(client, options)).toThrow(message);
});
