import { basename, join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { bundle } from '../scripts/support/bundle.ts';
import { startWorker } from '../scripts/support/worker.ts';
import { LOOPS } from '../test/hosts/loops.js';
import { createUserMessage } from '../test/hosts/policies.js';
import { startProviders } from '../test/hosts/providers.js';

const resolvePath = (path) => join(import.meta.dirname, path);

/** The loops of test/hosts import the entries' source. The Worker gets them as they are built. */
const built = {
  name: 'built',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[./]+\/src\/\w+\.js$/ }, ({ path }) => ({ path: resolvePath(`../dist/${basename(path)}`) })),
};

const providers = await startProviders();
const worker = await startWorker(await bundle(resolvePath('fixtures/other-hosts.ts'), { plugins: [built] }), {
  compatibilityDate: '2026-08-04',
  bindings: { MODEL_URL: providers.url },
  durableObjects: { RUNS: { className: 'Runs', useSQLite: true } },
});
afterAll(() => Promise.all([worker.close(), providers.close()]));

it.each(Object.keys(LOOPS))('%s keeps its run across requests to a Worker', async (loop) => {
  const pay = { tool: 'pay', input: { price: 5 } };
  async function request(steps) {
    providers.runScript(steps);
    return (await worker.post('/', { loop, messages: [createUserMessage()] })).json();
  }
  expect(await request([[pay, 'quote']])).toEqual([{ next: 'pay', reason: 'requires', blocked: true }]);
  expect(await request([[pay]])).toEqual([]);
  expect(JSON.stringify(providers.requests.at(-1))).toContain('paid');
  expect(await request([[pay]])).toEqual([{ next: 'pay', reason: 'maxCalls', blocked: true }]);
});

describe.each(['legacy', 'auto'] as const)('MCP server 2 in a Worker, with a %s handshake', (mode) => {
  async function connect(name) {
    const client = new Client({ name: 'test', version: '1.0.0' }, { versionNegotiation: { mode } });
    const requestInit = { headers: { user: name && `${name}-${mode}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${worker.url}/mcp`), { requestInit }));
    onTestFinished(() => client.close());
    return async (name, input = {}) => ((await client.callTool({ name, arguments: input })) as any).content[0].text;
  }

  it('reads the JSON of a result, isolates users, and pays once', async () => {
    const [one, other] = await Promise.all([connect('one'), connect('other')]);
    await one('quote');
    expect(await one('pay', { price: 4 })).toMatch(/^ToolRouteViolation/);
    expect(await other('pay', { price: 5 })).toMatch(/^ToolRouteViolation/);
    const concurrentResults = await Promise.all([1, 2, 3, 4].map(() => one('pay', { price: 5 })));
    expect(concurrentResults.sort()).toEqual([
      '"paid"',
      ...Array(3).fill(expect.stringMatching(/^ToolRouteViolation/)),
    ]);
  });

  it('runs nothing for a request that names no conversation', async () => {
    expect(await (await connect(''))('quote')).toContain('gave no name');
  });
});
