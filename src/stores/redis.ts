import { throwError } from '../support/errors.js';
import { validateExactShape } from '../support/shape.js';
import { addErrorListener } from './client-errors.js';
import { createStore, type ErasableRunStore, type Store } from './create-store.js';
import { type RedisClient, runScript } from './redis-client.js';
import { createRecordStore, RECORD_NAMESPACE } from './redis-records.js';
import { parseRun, serializeRun } from './rows.js';

export interface RedisStoreOptions {
  /** Starts every key. `toolroute:` by default. */
  readonly prefix?: string | undefined;
  /** Deletes a run, with its limits, this long after it was last read or written. Shared records are not affected. */
  readonly ttlMs?: number | undefined;
  /** Keeps shared records on a server that may evict keys or has no append-only file, and so may lose them. */
  readonly allowDataLoss?: boolean | undefined;
}

/** A run is a hash of `revision`, `origin` and `snapshot`. Replies 0 if the key is absent. */
const LOAD_SCRIPT = `
local key, ttl = KEYS[1], ARGV[1]
local revision, snapshot = unpack(redis.call('HMGET', key, 'revision', 'snapshot'))
if not revision then return redis.call('EXISTS', key) end
if ttl ~= '' then redis.call('PEXPIRE', key, ttl) end
return '=' .. revision .. ' ' .. (snapshot or '')
`;

const SAVE_SCRIPT = `
local key, ttl, expected, origin, snapshot = KEYS[1], unpack(ARGV)
local exists = redis.call('EXISTS', key) == 1
local stored = redis.call('HMGET', key, 'revision', 'origin')
if exists == (expected == '0') then return 0 end
if exists and (stored[1] ~= expected or origin ~= '' and stored[2] ~= origin) then return 0 end
redis.call('HSET', key, 'revision', expected + 1, 'origin', origin, 'snapshot', snapshot)
if ttl == '' then redis.call('PERSIST', key) else redis.call('PEXPIRE', key, ttl) end
return 1
`;

const DELETE_SCRIPT = "return redis.call('DEL', KEYS[1])";

/**
 * Keeps runs and shared records in Redis, through a client from `redis`, `ioredis` or `@upstash/redis`.
 *
 * @example
 * const store = redisStore(await createClient({ url }).connect(), { ttlMs: 30 * 86_400_000 });
 * const run = router.createRun({ id: chatId, store });
 */
export function redisStore(client: RedisClient, options: RedisStoreOptions = {}): Store {
  if (!client?.eval) {
    throwError('redisStore: expected a client from redis, ioredis or @upstash/redis. Await `connect()` first.');
  }
  validateExactShape(
    options,
    { 'prefix?': 'string', 'ttlMs?': 'number', 'allowDataLoss?': 'boolean' },
    'redisStore options',
  );
  const { prefix = 'toolroute:', ttlMs, allowDataLoss = false } = options;
  if (ttlMs !== undefined && !(Number.isSafeInteger(ttlMs) && ttlMs > 0)) {
    throwError('redisStore options.ttlMs: expected a whole number, 1 or more.');
  }
  addErrorListener(client);
  return createStore(createRunStore(client, prefix, ttlMs), createRecordStore(client, prefix, allowDataLoss));
}

function createRunStore(client: RedisClient, prefix: string, ttlMs: number | undefined): ErasableRunStore {
  async function runOnKey(script: string, id: string, ...args: string[]): Promise<string> {
    // An id may come from a client, and must not name a shared record.
    if (id.startsWith(RECORD_NAMESPACE)) throwError(`redisStore: a run's id can't start with '${RECORD_NAMESPACE}'.`);
    return runScript(client, script, [prefix + id], [`${ttlMs ?? ''}`, ...args]);
  }

  return {
    async load(id) {
      const reply = await runOnKey(LOAD_SCRIPT, id);
      if (reply === '0') return undefined;
      const [, revision, json] = /^=(\d*) (.*)$/s.exec(reply) ?? [];
      return parseRun(revision, json);
    },
    async save(id, snapshot, revision) {
      return (await runOnKey(SAVE_SCRIPT, id, `${revision}`, ...serializeRun(snapshot))) === '1';
    },
    async delete(id) {
      await runOnKey(DELETE_SCRIPT, id);
    },
  };
}
