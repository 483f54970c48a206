import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { startWorker } from '../../scripts/support/worker.js';
import { bundleBuilt } from '../../test/stores/bundle-built.js';
import { defineSharedSuite } from '../../test/stores/shared/suite.js';

const directory = mkdtempDisposableSync(join(tmpdir(), 'toolroute-d1-'));
const eventHandlers: ((event) => unknown)[] = [];
let script;
let server;

async function startServer() {
  const worker = await startWorker(script, {
    compatibilityDate: '2026-12-01',
    d1Databases: ['DB'],
    resourcePersistencePath: directory.path,
    serviceBindings: {
      async TEST(request) {
        const { requestId, event }: any = await request.json();
        await eventHandlers[requestId](event);
        return new Response();
      },
    },
  });
  server = { ...worker, isKilled: false };
}

/** One workerd process has both the Worker and its database, and miniflare ends it with SIGKILL. */
async function restartServer() {
  server.isKilled = true;
  await server.close();
  await startServer();
}

beforeAll(async () => {
  script = await bundleBuilt(new URL('d1-worker.ts', import.meta.url));
  await startServer();
});

afterAll(async () => {
  await server?.close();
  directory.remove();
});

defineSharedSuite({
  async request(request, onEvent) {
    const target = server;
    try {
      return await (await target.post('/', { request, requestId: eventHandlers.push(onEvent) - 1 })).json();
    } catch (error) {
      if (!target.isKilled) throw error;
    }
  },
  kill: restartServer,
  restartStore: restartServer,
});
