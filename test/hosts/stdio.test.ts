import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { INFO } from './servers.js';

const resolvePath = (path) => join(import.meta.dirname, path);
const node = process.execPath;
const getProxyArgs = (...policy) => [resolvePath('../../dist/cli.js'), 'mcp', ...policy, '--'];
const getShopArgs = (name = 'shop') => getProxyArgs(resolvePath('fixtures/shop-policies.ts'), '--export', name);
const refusal = { isError: true, content: [{ text: expect.stringMatching(/^ToolRouteViolation: /) }] };

async function createTemporaryDirectory() {
  const directory = await realpath(await mkdtemp(join(tmpdir(), 'toolroute-')));
  onTestFinished(() => rm(directory, { recursive: true }));
  return directory;
}

async function connect(client, Transport, args) {
  onTestFinished(() => client.close());
  await client.connect(new Transport({ command: node, args, stderr: 'ignore' }));
  return (name, input) => client.callTool({ name, arguments: input });
}

it.each([
  ['sdk 1', OldClient, OldTransport],
  ['client 2', Client, StdioClientTransport],
])('has %s read a file before it edits it, on the filesystem server', async (_name, Client, Transport) => {
  const directory = await createTemporaryDirectory();
  const path = join(directory, 'note.txt');
  const server = [
    node,
    resolvePath('../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js'),
    directory,
  ];
  const call = await connect(new Client(INFO), Transport, [
    ...getProxyArgs(resolvePath('fixtures/files-policy.ts')),
    ...server,
  ]);
  const edit = () => call('edit_file', { path, edits: [{ oldText: 'old', newText: 'new' }] });

  expect(await call('read_text_file', { path })).toMatchObject({ isError: true });
  await call('write_file', { path, content: 'old' });
  await writeFile(join(directory, 'other.txt'), 'other');
  await call('read_text_file', { path: join(directory, 'other.txt') });
  expect(await edit()).toMatchObject(refusal);
  expect(await call('read_text_file', { path })).toMatchObject({ content: [{ text: 'old' }] });
  await edit();
  expect(await readFile(path, 'utf8')).toBe('new');
});

it.each([
  ['the proxy', [...getShopArgs(), node, resolvePath('fixtures/stdio-server.ts')]],
  ['guardServer', [resolvePath('fixtures/stdio-server.ts'), '--guard']],
])('serves the protocol that has no handshake through %s', async (_name, args) => {
  const client = new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  const call = await connect(client, StdioClientTransport, args);
  expect(await call('pay', { item: 'a' })).toMatchObject(refusal);
  await call('quote', { item: 'a' });
  expect(await call('pay', { item: 'a' })).toMatchObject({ content: [{ text: 'pay' }] });
});

it.each([
  ['sdk 1', OldClient, OldTransport, [undefined]],
  ['client 2', Client, StdioClientTransport, []],
])(
  'pays once for %s after a throw, a bad output or a timeout, with a tool that is listed late',
  async (_name, Client, Transport, schemaArgs) => {
    const ledger = join(await createTemporaryDirectory(), 'ledger.txt');
    const client: any = new Client(INFO);
    const call = await connect(client, Transport, [
      ...getShopArgs('oncePerItem'),
      node,
      resolvePath('fixtures/login-server.ts'),
      ledger,
    ]);
    expect(await call('login', {})).not.toHaveProperty('isError');
    for (const item of ['throw', 'mismatch', 'hang']) {
      const options = item === 'hang' ? { timeout: 1000 } : {};
      await client.callTool({ name: 'pay', arguments: { item } }, ...schemaArgs, options).catch(() => {});
      expect(await call('pay', { item })).toMatchObject(refusal);
    }
    expect(await readFile(ledger, 'utf8')).toBe('throw\nmismatch\nhang\n');
  },
);

it("passes a real client's cancellation on, and a real server's progress back", async () => {
  const client = new Client(INFO);
  const call = await connect(client, StdioClientTransport, [
    ...getShopArgs(),
    node,
    resolvePath('fixtures/stdio-server.ts'),
  ]);
  const stop = new AbortController();
  const onprogress = vi.fn(() => stop.abort());
  await expect(client.callTool({ name: 'wait' }, { signal: stop.signal, onprogress })).rejects.toThrow();
  expect(onprogress).toHaveBeenCalledWith(expect.objectContaining({ progress: 1 }));
  expect(await call('cancelled', {})).toMatchObject({ content: [{ text: 'cancelled' }] });
});

/** The proxy before a server of single lines. Every line of its standard output is parsed. */
function startProxy(args = [...getShopArgs(), node, resolvePath('fixtures/line-server.ts'), '--help']) {
  const child = spawn(node, args);
  const closed = once(child, 'close');
  onTestFinished(() => child.kill() && closed.then(() => {}));
  const out = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (out[name] += text));
  const getMessages = () =>
    out.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const waitForMessage = (test) => vi.waitUntil(() => getMessages().find(test), { timeout: 30_000, interval: 5 });
  const write = (line) => child.stdin.write(`${line}\n`);
  const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  let ids = 0;
  const sendCall = (name, input = {}) => send({ id: ++ids, method: 'tools/call', params: { name, arguments: input } });
  return {
    ...{ child, closed, out, waitForMessage, write, send, sendCall },
    getReceivedLines: () => getMessages().flatMap(({ method, params }) => (method === 'received' ? params.line : [])),
    call(name, input = {}) {
      sendCall(name, input);
      const expectedId = ids;
      return waitForMessage(({ id }) => id === expectedId);
    },
  };
}

describe('toolroute mcp', () => {
  const item = 'a';

  it('passes lines on as they came, and ends after the last answer', async () => {
    const { write, child, closed, getReceivedLines, out } = startProxy();
    const lines = [
      '{"jsonrpc":"2.0","method":"notifications/initialized"}\r',
      '{"jsonrpc":"2.0","id":1,"result":{"roots":[]}}',
      `{ "jsonrpc":"2.0", "id":"1", "method":"tools/call", "params":{"name":"quote","arguments":{"item":"é\u2028${'x'.repeat(300_000)}","act":12345678901234567890}} }`,
    ];
    lines.forEach(write);
    child.stdin.end('\n');
    expect(await closed).toEqual([0, null]);
    expect(getReceivedLines()).toEqual(lines);
    expect(out.stdout).toContain('{ "jsonrpc": "2.0", "id": "1", "result": { "content": [], "n": 1.0 } }\r\n');
    expect(out.stderr).toBe('A module may print as it loads.\n');
  });

  it('passes a cancellation on, and holds its call in doubt', async () => {
    const { call, sendCall, send, waitForMessage, getReceivedLines } = startProxy();
    await call('quote', { item });
    sendCall('pay', { item, act: 'hang' });
    await waitForMessage(({ params }) => params?.line.includes('hang'));
    send({ method: 'notifications/cancelled', params: { requestId: 2 } });
    expect((await call('pay', { item })).result.content[0].text).toContain('in doubt');
    await expect.poll(() => getReceivedLines().at(-1)).toContain('notifications/cancelled');
  });

  it('never sends a call that was cancelled while it was held', async () => {
    const { call, write, getReceivedLines } = startProxy();
    write(
      '{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"quote","arguments":{"item":"held"}}}\n' +
        '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}',
    );
    await call('quote', { item });
    expect(getReceivedLines().join()).not.toContain('held');
  });

  it('holds in doubt a call that the server answers with error -32602', async () => {
    const { call } = startProxy();
    await call('quote', { item });
    expect(await call('pay', { item, act: 'reject' })).toMatchObject({ error: { message: 'Invalid.' } });
    expect(await call('pay', { item })).toMatchObject({ result: refusal });
  });

  it('replies to an oversize request, wherever its id is, and continues', async () => {
    const { write, waitForMessage, call } = startProxy();
    const params = `"method":"tools/call","params":{"name":"quote","arguments":{"id":7,"item":"${'x'.repeat(65 * 2 ** 20)}"}}`;
    write(`{"jsonrpc":"2.0","id":"first",${params}}`);
    write(`{${params},"jsonrpc":"2.0","id":"last"}`);
    for (const expectedId of ['first', 'last'])
      expect((await waitForMessage(({ id }) => id === expectedId)).error.message).toContain('64 MiB');
    expect(await call('quote')).toMatchObject({ result: { n: 1 } });
  });

  it("runs nothing if a server whose list is static lacks a policy's tool", async () => {
    const { call, send, waitForMessage } = startProxy([
      ...getShopArgs('unlisted'),
      node,
      resolvePath('fixtures/line-server.ts'),
    ]);
    send({ id: 'init', method: 'initialize' });
    await waitForMessage(({ id }) => id === 'init');
    expect((await call('quote')).result.content[0].text).toContain("'refund', which the server lacks");
  });

  it("keeps its run in the module's store across reconnects, and sees a call that a terminal resolves", async () => {
    vi.stubEnv('DATABASE_PATH', join(await createTemporaryDirectory(), 'runs.db'));
    onTestFinished(() => void vi.unstubAllEnvs());
    const module = resolvePath('fixtures/stored-policy.ts');
    const args = [...getProxyArgs(module), node, resolvePath('fixtures/line-server.ts')];
    const runDoubt = (...rest) =>
      promisify(execFile)(node, [resolvePath('../../dist/cli.js'), 'doubt', ...rest]).catch((error) => error);
    const first = startProxy(args);
    await first.call('quote');
    await first.call('pay', { item, act: 'die' });
    await first.closed;
    expect(JSON.parse(first.getReceivedLines().at(-1)).params._meta['toolroute/idempotencyKey']).toMatch(
      /^[\da-f]{32}$/,
    );

    const { call } = startProxy(args);
    expect((await call('pay', { item })).result.content[0].text).toContain('in doubt');
    const { token } = JSON.parse((await runDoubt('list', module, '--json')).stdout);
    await runDoubt('resolve', module, token, 'failed');
    expect(await call('pay', { item })).toMatchObject({ result: { n: 1 } });
    expect(await call('pay', { item: 'b' })).toMatchObject({ result: { n: 1 } });
    expect(await call('pay', { item: 'c' })).toMatchObject({ result: refusal });
  });

  it("uses the module's sharedStore and async facts, in two proxies that keep no run", async () => {
    vi.stubEnv('DATABASE_PATH', join(await createTemporaryDirectory(), 'shared.db'));
    onTestFinished(() => void vi.unstubAllEnvs());
    const module = resolvePath('fixtures/shared-policy.ts');
    const args = [...getProxyArgs(module), node, resolvePath('fixtures/line-server.ts')];
    const [first, second] = [startProxy(args), startProxy(args)];

    expect(await first.call('pay', { item })).toMatchObject({ result: { n: 1 } });
    expect(await second.call('pay', { item })).toMatchObject({ result: refusal });
    expect(await second.call('pay', { item: 'unlisted' })).toMatchObject({ result: refusal });
    expect(await second.call('pay', { item: 'b' })).toMatchObject({ result: { n: 1 } });
    expect(second.getReceivedLines()).toHaveLength(1);
  });

  it.each(['die', 'leave'])('tells the client when the server dies, and ends with its code: %s', async (act) => {
    const { call, closed } = startProxy();
    expect((await call('quote', { act })).error.message).toContain('The server ended with exit code 3.');
    expect(await closed).toEqual([3, null]);
  });

  it('fails a call that is answered by a bad line, and not one that only logs', async () => {
    const { call, out } = startProxy();
    expect(await call('quote', { item: 'b', act: 'log' })).toMatchObject({ result: { n: 1 } });
    expect((await call('quote', { item, act: 'garble' })).error.message).toContain('not JSON-RPC');
    await call('other', { act: 'late' });
    expect(out.stdout).not.toContain('isLate');
    expect(await call('pay', { item })).toMatchObject({ result: refusal });
    expect(out.stderr).toContain('Not JSON.');
  });

  it('relays no call that it cannot evaluate', async () => {
    const { write, send, call, getReceivedLines, out } = startProxy();
    const pay = { jsonrpc: '2.0', method: 'tools/call', params: { name: 'pay' } };
    write(`${JSON.stringify({ ...pay, id: 'a' })},`);
    write(
      JSON.stringify([
        { ...pay, id: 'b' },
        { ...pay, id: 'c' },
      ]),
    );
    send(pay);
    send({ ...pay, id: 'd', params: { name: ['pay'] } });
    await call('quote');
    expect(getReceivedLines()).toEqual([expect.stringContaining('quote')]);
    expect(out.stdout.match(/"error"/g)).toHaveLength(5);
  });

  it('runs nothing under rules that name a tool or a field that the server lacks', async () => {
    const { call, getReceivedLines } = startProxy([
      ...getShopArgs('misspelt'),
      node,
      resolvePath('fixtures/line-server.ts'),
    ]);
    for (const name of ['pay', 'quote']) {
      expect((await call(name)).result.content[0].text).toMatch(/'input\.itme'.*'pya'.*It has: quote, pay\./);
    }
    expect(getReceivedLines()).toEqual([]);
  });

  it('only warns of that where no rule can block', async () => {
    const { call, out } = startProxy([...getShopArgs('lenient'), node, resolvePath('fixtures/line-server.ts')]);
    expect(await call('pay')).toMatchObject({ result: { n: 1 } });
    await expect.poll(() => out.stderr).toContain("'pya'");
  });

  it.each([
    [[...getShopArgs(), resolvePath('no-such-server')], 'The server did not start'],
    [getShopArgs(), "Name the server's command"],
  ])('ends with 2 if there is no server: %#', async (args, reason) => {
    const { closed, out } = startProxy(args);
    expect(await closed).toEqual([2, null]);
    expect(out).toEqual({ stdout: '', stderr: expect.stringContaining(reason) });
  });
});
