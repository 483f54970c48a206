import { afterAll, beforeAll, expect, it } from 'vitest';
import { startWorker } from '../../scripts/support/worker.js';
import { d1Store } from '../../src/cloudflare.js';
import { bundleBuilt } from '../../test/stores/bundle-built.js';
import { createRecordKey, recordStoreContract, runStoreContract } from '../../test/stores/contract-suite.js';

let worker;

beforeAll(async () => {
  const script = await bundleBuilt(new URL('d1-worker.ts', import.meta.url));
  worker = await startWorker(script, { compatibilityDate: '2026-12-01', d1Databases: ['DB'] });
});
afterAll(() => worker?.close());

async function callStore(method, ...args) {
  const response = await worker.post(`/${method}`, args);
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).value;
}

const bindMethods = (...methods) => Object.fromEntries(methods.map((name) => [name, callStore.bind(null, name)]));
const store = { ...bindMethods('load', 'save', 'delete'), records: bindMethods('append', 'compact', 'listOpen') };

it('creates its tables when 20 requests find an empty database concurrently', async () => {
  const key = createRecordKey();
  await Promise.all(Array.from({ length: 20 }, () => callStore('append', key, ['a'])));
  expect((await callStore('append', key, [])).eventCount).toBe(20);
});

runStoreContract(() => store);
recordStoreContract(() => store);

it('refuses a missing binding', () => {
  expect(() => d1Store(undefined as any)).toThrow('expected a D1 binding');
});
