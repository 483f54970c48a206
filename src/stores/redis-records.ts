// A record is a hash. The keys of open records are in 16 sorted sets, one for each first digit. A record and its set
// have the same hash tag, so one script changes both, in a cluster too.

import type { RecordStore } from '../storage/record-store.js';
import { throwError } from '../support/errors.js';
import { type RedisClient, runScript } from './redis-client.js';
import { parseRecord, serializeCompaction, serializeEvents } from './rows.js';

export const RECORD_NAMESPACE = '{records:';
const SHARDS = [...'0123456789abcdef'];

/**
 * Replies with the columns for `parseRecord`, separated by tabs, or with the name of a setting under which the server
 * may lose records. A server that refuses INFO, or omits a field, has reported no such setting.
 */
const APPEND_SCRIPT = `
local record, index, key, allowDataLoss, newGeneration, addedCount, lines = KEYS[1], KEYS[2], unpack(ARGV)
local function reports(section, pattern)
  local ok, info = pcall(redis.call, 'INFO', section)
  return ok and type(info) == 'string' and info:find(pattern)
end
if allowDataLoss == 'false' then
  if reports('persistence', 'aof_enabled:0') then return 'appendonly' end
  if reports('memory', '\\nmaxmemory:[1-9].*maxmemory_policy:[av]') then return 'maxmemory-policy' end
end
local time = redis.call('TIME')
local now = string.format('%.0f', time[1] * 1000 + math.floor(time[2] / 1000))
local generation, count, log, summary = unpack(redis.call('HMGET', record, 'generation', 'event_count', 'log', 'summary'))
if lines ~= '' then
  generation, count, log = generation or newGeneration, (count or 0) + addedCount, (log or '') .. lines:gsub('\\t', now)
  redis.call('HSET', record, 'generation', generation, 'event_count', count, 'log', log)
  redis.call('PERSIST', record)
  redis.call('ZADD', index, 0, key)
end
return '=' .. table.concat({ now, generation or '', count or 0, log or '', summary or '' }, '\\t')
`;

const COMPACT_SCRIPT = `
local record, index, key, generation, count, summary, isOpen, expiresAt = KEYS[1], KEYS[2], unpack(ARGV)
local stored = redis.call('HMGET', record, 'generation', 'event_count', 'compacted_count', 'log')
local lineCount = count - (stored[3] or 0)
if stored[1] ~= generation or lineCount <= 0 or tonumber(count) > tonumber(stored[2]) then return 0 end
local offset = 0
for _ = 1, lineCount do offset = stored[4]:find('\\n', offset + 1, true) end
redis.call('HSET', record, 'compacted_count', count, 'summary', summary, 'log', stored[4]:sub(offset + 1))
if offset < #stored[4] then return 1 end
if isOpen == '0' then redis.call('ZREM', index, key) end
if expiresAt ~= '' then redis.call('PEXPIREAT', record, expiresAt) end
return 1
`;

const LIST_SCRIPT = `
return '=' .. table.concat(redis.call('ZRANGEBYLEX', KEYS[1], '(' .. ARGV[1], '+', 'LIMIT', 0, ARGV[2]), ' ')
`;

const UNSAFE_SETTINGS = new Map([
  ['appendonly', 'Redis has no append-only file, so a crash would lose shared records. Set `appendonly yes`'],
  ['maxmemory-policy', 'Redis may evict shared records. Set `maxmemory-policy noeviction`'],
]);

export function createRecordStore(client: RedisClient, prefix: string, allowDataLoss: boolean): RecordStore {
  const getShardPrefix = (key: string): string => `${prefix}${RECORD_NAMESPACE}${key[0]}}:`;
  const getIndexKey = (key: string): string => `${getShardPrefix(key)}open`;
  const runOnRecord = (script: string, key: string, args: string[]): Promise<string> =>
    runScript(client, script, [getShardPrefix(key) + key, getIndexKey(key)], [key, ...args]);

  return {
    async append(key, events) {
      const args = [`${allowDataLoss}`, crypto.randomUUID(), `${events.length}`, serializeEvents(events)];
      const reply = await runOnRecord(APPEND_SCRIPT, key, args);
      const problem = UNSAFE_SETTINGS.get(reply);
      if (problem) throwError(`${problem}, or pass \`allowDataLoss: true\` to redisStore.`);
      const [now, generation, eventCount, log, ...summary] = reply.slice(1).split('\t');
      return parseRecord([now, generation, eventCount, log, summary.join('\t')]);
    },
    async compact(key, compaction) {
      await runOnRecord(COMPACT_SCRIPT, key, serializeCompaction(compaction));
    },
    async listOpen(afterKey, limit) {
      const replies = await Promise.all(
        SHARDS.filter((shard) => shard >= afterKey.charAt(0)).map((shard) =>
          runScript(client, LIST_SCRIPT, [getIndexKey(shard)], [afterKey, `${limit}`]),
        ),
      );
      return replies.flatMap((reply) => reply.match(/\w+/g) ?? []).slice(0, limit);
    },
  };
}
