import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startWorker } from '../../scripts/support/worker.js';
import { bundleBuilt } from '../../test/stores/bundle-built.js';
import { type Host, lookup, openChat, refund } from '../../test/stores/chat.js';
import { runStoreContract } from '../../test/stores/contract-suite.js';
import ROW_V1 from '../../test/stores/fixtures/durable-object-row-v1.json' with { type: 'json' };
import ROW_V2 from '../../test/stores/fixtures/durable-object-row-v2.json' with { type: 'json' };
import { defineFormat1Suite } from '../../test/stores/format-1-suite.js';
import { defineFormat2Suite } from '../../test/stores/format-2-suite.js';
import { defineStoreSuite } from '../../test/stores/suite.js';
import { PIPELINE, REFUNDS } from '../../test/support/routers.js';

const effects: ((tool: string) => Promise<unknown>)[] = [];
const activeRequests = new Set<any>();
let script;
let persistenceDirectory;
let worker;

async function startChatWorker() {
  worker = await startWorker(script, {
    name: 'chats',
    compatibilityDate: '2026-12-01',
    durableObjects: { CHAT: { className: 'Chat', useSQLite: true }, LEGACY: 'Legacy' },
    resourcePersistencePath: persistenceDirectory,
    serviceBindings: {
      async EFFECTS({ url }) {
        const [, requestId, tool] = new URL(url).pathname.split('/');
        await effects[requestId](tool);
        return new Response();
      },
    },
  });
}

async function callMethod(method, ...args) {
  const { value, error } = await (await worker.post(`/${method}`, args)).json();
  if (error) throw new Error(error);
  return value;
}

const store = {
  load: (id) => callMethod('load', id),
  save: (...args) => callMethod('save', ...args),
  delete: (id) => callMethod('delete', id),
};

const host: Host = {
  request(request, effect) {
    // A failed write is retried until the lease ends, and the object can't be evicted meanwhile.
    const lease = request.faults?.save === 'down' && { leaseMs: 500 };
    activeRequests.add(request);
    const reply = callMethod('serve', request.id, { ...request, ...lease }, effects.push(effect) - 1);
    return reply.finally(() => activeRequests.delete(request));
  },
  // Miniflare ends workerd with SIGKILL.
  kill: () => worker.close().then(startChatWorker),
  async evict(name) {
    const isBusy = [...activeRequests].some(({ id }) => id === name);
    if (!isBusy) await worker.miniflare.unsafeEvictDurableObject('chats', 'Chat', { name });
  },
  store,
  expiresLeasesOnRestart: true,
  writeDamagedRow: (id) => callMethod('put', id, 'something else'),
  readRawRow: (id) => callMethod('get', id),
  deleteRow: (id) => callMethod('deleteRow', id),
};

beforeAll(async () => {
  script = await bundleBuilt(new URL('chat-worker.ts', import.meta.url));
  persistenceDirectory = await mkdtemp(join(tmpdir(), 'toolroute-objects-'));
  await startChatWorker();
});

afterAll(async () => {
  await worker?.close();
  await rm(persistenceDirectory, { recursive: true, force: true });
});

defineStoreSuite(host);
defineFormat1Suite(host, (id) => callMethod('put', id, ROW_V1), 'notAfter');
defineFormat2Suite({
  store,
  snapshot: ROW_V2.snapshot,
  putRow: (id) => callMethod('put', id, ROW_V2),
  keepsLeases: false,
});
runStoreContract(() => store);

describe.each([
  ['its process is killed', () => host.kill()],
  ['it aborts, in an isolate that survives', (id) => expect(callMethod('abort', id)).rejects.toThrow(/abort/)],
])('an object that restarts in a tool, as %s', (_, restart) => {
  it('continues at once, and the interrupted call unlocks nothing', async () => {
    const chat = openChat(host, PIPELINE);
    await chat.suspendInTool('review', ['search', 'review']);
    await restart(chat.id);
    expect((await chat.turn(['commit', 'review', 'commit'])).verdicts).toEqual(['commit:order']);
    expect(chat.ran).toEqual(['search', 'review', 'review', 'commit']);
  });

  it('makes no second refund, also after the new instance has written', async () => {
    const chat = openChat(host, REFUNDS);
    await chat.suspendInTool('refund', [lookup(), refund()]);
    await restart(chat.id);
    expect((await chat.send([refund(), lookup('B')])).verdicts).toEqual(['refund:notAfter']);
    expect((await chat.send([refund()])).verdicts).toEqual(['refund:notAfter']);
    expect(chat.count('refund')).toBe(1);
  });

  it('treats its own calls as running, through every store that it creates', async () => {
    const chat = openChat(host, PIPELINE);
    await chat.suspendInTool('review', ['search', 'review']);
    await restart(chat.id);
    const live = await chat.suspendInTool('review', ['review']);
    expect((await chat.send(['review'])).verdicts).toEqual(['review:parallel']);
    await live.finish();
    expect((await chat.turn(['commit'])).results).toEqual(['commit done']);
  });
});

describe('durableObjectStore', () => {
  it('is tested on an object that really loses its memory between turns', async () => {
    const chat = openChat(host, REFUNDS);
    await chat.send([lookup()]);
    expect(await callMethod('count', chat.id)).toBe(1);
    await chat.turn([]);
    expect(await callMethod('count', chat.id)).toBe(0);
  });

  it('runs calls with an id that is larger than a value may be', async () => {
    const chat = openChat(host, REFUNDS);
    const orderId = 'x'.repeat(9_000_000);
    const { verdicts, faults } = await chat.turn([lookup(orderId), refund(orderId), refund(orderId)]);
    expect([chat.ran, verdicts, faults]).toEqual([['lookup', 'refund'], ['refund:notAfter'], []]);
  });

  it('names the size limit when a snapshot is over it, and keeps the stored one', async () => {
    await store.save('oversize', { text: 'x'.repeat(4_000_000) }, 0);
    const write = store.save('oversize', { text: 'x'.repeat(9_000_000) }, 1);
    await expect(write).rejects.toThrow('larger than a Durable Object allows for one value');
    expect((await store.load('oversize')).revision).toBe(1);
  });

  it('does not write over a damaged value', async () => {
    await host.writeDamagedRow('damaged');
    await expect(host.store.save('damaged', {}, 0)).rejects.toThrow('Damaged value: expected object, got string.');
    expect(await host.readRawRow('damaged')).toBe('something else');
  });

  it('refuses the key-value backend when it is created', async () => {
    await expect(callMethod('legacy', 'old')).rejects.toThrow(
      'expected the `ctx.storage` of a SQLite-backed Durable Object',
    );
  });
});
