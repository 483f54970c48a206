import { randomUUID } from 'node:crypto';
import { createClient } from 'redis';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { redisStore } from '../../src/redis.js';
import { buildRouter, sleep } from '../../test/support/routers.js';
import { connectUpstash, REDIS_CLIENTS } from './clients.js';
import { inspectRejection } from './inspect-rejection.js';
import { startRedis } from './redis-server.js';

const HOUR = 3_600_000;
const SECRET = 'hunter2';
const snapshot: any = { origin: 0.5, facts: [[`"${SECRET}" 日本語 🧭`, 1, 1]], open: [] };

let redis;
let id;
let key;

beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());
beforeEach(() => {
  id = randomUUID();
  key = `toolroute:${id}`;
});
afterEach(() => {
  redis.rest.intercept = undefined;
});

async function openStore(name, options?, server = redis) {
  const { client, close } = await REDIS_CLIENTS[name](server.urls);
  onTestFinished(close);
  return redisStore(client, options);
}

describe.each(Object.keys(REDIS_CLIENTS))('with %s', (name) => {
  it('keeps an id as text, under the prefix', async () => {
    const unusualId = `${id} "']] {a} \r\n 日本語`;
    await (await openStore(name, { prefix: 'app:' })).save(unusualId, snapshot, 0);
    expect(await redis.admin.keys(`*${id}*`)).toEqual([`app:${unusualId}`]);
  });

  it('renews the expiry on each read and write, and with no ttlMs removes it only by a write', async () => {
    const store = await openStore(name, { ttlMs: 2 * HOUR });
    for (const use of [() => store.save(id, snapshot, 0), () => store.load(id), () => store.save(id, snapshot, 1)]) {
      await use();
      expect(await redis.admin.pTTL(key)).toBeGreaterThan(HOUR);
      await redis.admin.pExpire(key, HOUR);
    }
    const storeWithoutTtl = await openStore(name);
    await storeWithoutTtl.load(id);
    expect(await redis.admin.pTTL(key)).toBeGreaterThan(0);
    await storeWithoutTtl.save(id, snapshot, 2);
    expect(await redis.admin.pTTL(key)).toBe(-1);
  });

  it('refuses the revision of a run that expired, also once it has been recreated', async () => {
    const store = await openStore(name);
    await (await openStore(name, { ttlMs: 1 })).save(id, snapshot, 0);
    await sleep(20);
    expect([await store.load(id), await store.save(id, snapshot, 1)]).toEqual([undefined, false]);
    await store.save(id, { ...snapshot, origin: 0.25 }, 0);
    expect(await store.save(id, snapshot, 1)).toBe(false);
  });

  it.each([
    ['a string', () => redis.admin.set(key, SECRET), 'WRONGTYPE'],
    ["another program's hash", () => redis.admin.hSet(key, 'name', SECRET), 'it has no revision'],
    ['revision 0', () => redis.admin.hSet(key, { revision: 0, origin: '0.5', snapshot: '{}' }), 'it has no revision'],
    ['no snapshot', () => redis.admin.hSet(key, 'revision', 3), 'is not JSON'],
    ['half a snapshot', () => redis.admin.hSet(key, { revision: 3, snapshot: `[${SECRET}` }), 'is not JSON'],
  ])('names the fault of a key that holds %s, and leaves it', async (_, writeDamagedRow, fault) => {
    const store = await openStore(name);
    await writeDamagedRow();
    const hashKeyDump = () => redis.admin.eval("return redis.sha1hex(redis.call('DUMP', KEYS[1]))", { keys: [key] });
    const before = await hashKeyDump();
    const failures = [await inspectRejection(store.load(id)), await inspectRejection(store.save(id, snapshot, 0))];
    expect(failures[0]).toContain(fault);
    expect(failures.join()).not.toContain(SECRET);
    expect(await hashKeyDump()).toBe(before);
  });

  it('reports why Redis refused a write, and nothing of the snapshot', async () => {
    const store = await openStore(name);
    await redis.admin.configSet('maxmemory', '1');
    onTestFinished(() => redis.admin.configSet('maxmemory', '0'));
    const failure = await inspectRejection(store.save(id, snapshot, 0));
    expect(failure).toContain('OOM command not allowed');
    expect(failure).not.toContain(SECRET);
  });
});

describe('a Redis that is down', () => {
  it('gives a clear error through each client, and no body runs', async () => {
    const server = await startRedis();
    const stores = await Promise.all(['redis', 'ioredis', 'upstash'].map((name) => openStore(name, {}, server)));
    const { router, ran, warnings } = buildRouter({ refund: { limits: [{ max: 1, same: 'orderId' }] } });
    const runs = stores.map((store) => router.createRun({ id, store, leaseMs: 1 }));
    await Promise.all(runs.map(({ ready }) => ready));
    await server.stop();

    const failures = await Promise.all(
      runs.map((run) => inspectRejection(run.tools.refund.execute({ orderId: SECRET }))),
    );
    for (const failure of failures) expect(failure).toContain('The store could not save the run');
    expect(warnings.filter((line) => /could not save the run: \w/.test(line))).toHaveLength(3);
    expect([...failures, ...warnings].join()).not.toContain(SECRET);
    expect(ran).toEqual([]);
  });
});

describe('the listener for lost connections', () => {
  it.each(['redis', 'redis, a pool', 'ioredis'])('is added to %s once, however many stores use it', async (name) => {
    const { client, close } = await REDIS_CLIENTS[name](redis.urls);
    onTestFinished(close);
    for (let request = 0; request < 20; request++) redisStore(client);
    expect(client.listenerCount('error')).toBe(1);
  });

  it('logs only while the app has no listener of its own', () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const client = createClient({ url: redis.urls.url });
    redisStore(client);
    client.emit('error', new Error('first'));
    client.on('error', () => {}).emit('error', new Error('second'));
    expect(warn.mock.calls).toEqual([["[ToolRoute] The store's connection failed: first"]]);
  });
});

describe('shared records', () => {
  const recordKey = 'a'.repeat(64);

  async function configureServer(settings) {
    const previous = await redis.admin.configGet(Object.keys(settings));
    await redis.admin.configSet(settings);
    onTestFinished(() => redis.admin.configSet({ ...previous }));
  }

  describe.each(['redis', 'ioredis', 'upstash'])('with %s', (name) => {
    it.each([
      [{ appendonly: 'no' }, '`appendonly yes`'],
      [{ maxmemory: '1gb', 'maxmemory-policy': 'allkeys-lru' }, '`maxmemory-policy noeviction`'],
      [{ maxmemory: '1gb', 'maxmemory-policy': 'volatile-lru' }, '`maxmemory-policy noeviction`'],
    ])('fail under %o unless data loss is allowed, and runs work', async (settings, fix) => {
      await configureServer(settings);
      const store = await openStore(name, { prefix: id });
      await expect(store.records.append(recordKey, ['a'])).rejects.toThrow(`${fix}, or pass \`allowDataLoss: true\``);
      expect(await store.save('run', snapshot, 0)).toBe(true);
      const { records } = await openStore(name, { prefix: id, allowDataLoss: true });
      expect((await records.append(recordKey, ['b'])).eventCount).toBe(1);
    });
  });

  it.each([{ 'maxmemory-policy': 'allkeys-lru' }, { maxmemory: '1gb' }])(
    'work under %o, which evicts nothing',
    async (settings) => {
      await configureServer(settings);
      const { records } = await openStore('redis', { prefix: id });
      expect((await records.append(recordKey, ['a'])).eventCount).toBe(1);
    },
  );

  it('work for a user who may not run INFO', async () => {
    await redis.admin.aclSetUser('default', '-info');
    onTestFinished(() => redis.admin.aclSetUser('default', '+info'));
    const { records } = await openStore('redis', { prefix: id });
    expect((await records.append(recordKey, ['a'])).eventCount).toBe(1);
  });

  it("are not affected by a run's ttlMs and id", async () => {
    const store = await openStore('redis', { prefix: id, ttlMs: HOUR });
    await store.records.append(recordKey, ['a']);
    const keys = await redis.admin.keys(`${id}*`);
    for (const key of keys) await expect(store.delete(key.slice(id.length))).rejects.toThrow("id can't start with");
    expect(await Promise.all(keys.map((key) => redis.admin.pTTL(key)))).toEqual([-1, -1]);
  });
});

describe("Upstash's client", () => {
  it('asks for key locks in every script, and takes one request for each', async () => {
    const store = await openStore('upstash');
    redis.rest.locks = [];
    await store.save(id, snapshot, 0);
    await store.load(id);
    await store.delete(id);
    const record = await store.records.append('f'.repeat(64), ['a']);
    await store.records.compact('f'.repeat(64), { ...record, isOpen: false, expiresAt: undefined });
    await store.records.listOpen('f', 1);
    expect(redis.rest.locks).toEqual(Array(6).fill('keys'));
  });

  it('stops asking for key locks once a stock Redis behind a proxy has refused them', async () => {
    Object.assign(redis.rest, { acceptsKeyLocking: false, locks: [] });
    onTestFinished(() => void Object.assign(redis.rest, { acceptsKeyLocking: true }));
    const store = await openStore('upstash');
    expect([await store.save(id, snapshot, 0), await store.load(id)]).toEqual([true, { snapshot, revision: 1 }]);
    expect(redis.rest.locks).toEqual(['keys', 'database', 'database']);
  });

  it('does not report an aborted read as an absent run', async () => {
    const { client } = connectUpstash(redis.urls.restUrl, { signal: AbortSignal.abort(), enableAutoPipelining: false });
    await expect(redisStore(client).load(id)).rejects.toThrow('Redis gave no reply.');
  });

  it('does not quote a reply that was truncated', async () => {
    const store = await openStore('upstash');
    await store.save(id, snapshot, 0);
    redis.rest.intercept = (response, reply) => response.end(reply.slice(0, -5));
    const failure = await inspectRejection(store.load(id));
    expect(failure).toContain('Unable to parse response body');
    expect(failure).not.toContain(SECRET);
  });

  it.each([0, 1])('runs a call once when it sends write %i again after a dropped connection', async (dropped) => {
    const { router, ran, warnings } = buildRouter({ email: { anytime: true, maxCalls: 2 } });
    const run = router.createRun({ id, store: await openStore('upstash') });
    await run.ready;
    let writes = 0;
    redis.rest.intercept = (response) => writes++ === dropped && response.destroy();
    await run.tools.email.execute({});
    await run.tools.email.execute({});
    expect([ran, warnings, run.snapshot().open]).toEqual([['email', 'email'], [], []]);
    await expect(run.tools.email.execute({})).rejects.toMatchObject({ reason: 'maxCalls' });
  });
});
