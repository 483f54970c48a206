import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import { McpServer as OldServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { getIdempotencyKey, guardServer } from '../../src/mcp.js';
import { memoryStore as sharedMemoryStore } from '../../src/testing.js';
import { memoryStore } from '../stores/memory-store.js';
import { createShopPolicy, createSpies, createStrictPolicy, defineRules } from './policies.js';
import { createTextResult, INFO, MCP } from './servers.js';

async function callTool(client, name, input = {}) {
  const { isError, content } = await client.callTool({ name, arguments: input });
  return `${isError ? 'error: ' : ''}${content[0].text}`;
}

const refused = /^error: ToolRouteViolation: /;
const createAskPolicy = () =>
  createStrictPolicy([defineRules('quote'), defineRules('pay', { requires: ['quote'], mode: 'ask' })]);

describe.each(Object.keys(MCP))('%s', (version) => {
  const { createServer, connect } = MCP[version];

  it("refuses with the violation's text, whenever the tool was registered", async () => {
    const run = createShopPolicy().createRun();
    const { pay, ...rest } = createSpies(createTextResult);
    const server = guardServer(createServer(rest), run);
    server.registerTool('pay', {}, pay);
    const client = await connect(server);
    expect(await callTool(client, 'pay')).toBe(`error: ${run.violations[0]}`);
    expect([await callTool(client, 'other'), await callTool(client, 'quote'), await callTool(client, 'pay')]).toEqual([
      'outside',
      '{"price":5}',
      'paid',
    ]);
  });

  it.each([
    ['JSON in a text part', createTextResult({ id: 7 }), 'paid'],
    [
      'JSON after other text',
      { content: [...createTextResult('Here:').content, ...createTextResult({ id: 7 }).content] },
      'paid',
    ],
    ['structured content', { ...createTextResult('Seven.'), structuredContent: { id: 7 } }, 'paid'],
    ['another value', createTextResult({ id: 8 }), refused],
    ['an error, whatever `succeeded` says', { ...createTextResult({ id: 7 }), isError: true }, refused],
  ])('lets rules read %s', async (_name, result, expected) => {
    const policy = createStrictPolicy([
      defineRules('quote', { succeeded: () => true }),
      defineRules('pay', { requires: [{ tool: 'quote', same: { id: 'output.id' } }] }),
    ]);
    const client = await connect(
      guardServer(createServer({ ...createSpies(createTextResult), quote: () => result }), policy),
    );
    await callTool(client, 'quote');
    expect(await callTool(client, 'pay', { id: 7 })).toMatch(expected);
  });

  it('gives the next client of a server a new run', async () => {
    const server = guardServer(createServer(createSpies(createTextResult)), createShopPolicy());
    const first = await connect(server);
    await callTool(first, 'quote');
    await first.close();
    expect(await callTool(await connect(server), 'pay')).toMatch(refused);
  });

  it('leaves a cancelled call in doubt', async () => {
    const run = createStrictPolicy([defineRules('quote', { maxCalls: 2 })]).createRun();
    const stop = new AbortController();
    const quote = (_input, context) =>
      new Promise((_resolve, reject) => {
        (context.mcpReq ?? context).signal.addEventListener('abort', () => reject(new Error('Stopped.')));
        stop.abort();
      });
    const client = await connect(guardServer(createServer({ quote }), run));
    const options = [...(version === 'sdk 1' ? [undefined] : []), { signal: stop.signal }];
    await expect(client.callTool({ name: 'quote' }, ...options)).rejects.toThrow();
    await expect.poll(() => run.inDoubt).toMatchObject([{ tool: 'quote' }]);
  });

  it.each([
    [{ action: 'accept', content: { approve: true } }, 'paid'],
    [{ action: 'accept', content: { approve: false } }, 'error: Tool execution denied.'],
    [{ action: 'decline' }, 'error: Tool execution denied.'],
  ])('asks by elicitation, and takes %j', async (answer, expected) => {
    const run = createAskPolicy().createRun();
    const ask = vi.fn((_request) => answer);
    const client = await connect(guardServer(createServer(createSpies(createTextResult)), run), ask);
    expect(await callTool(client, 'pay', { sum: 5 })).toBe(expected);
    expect(ask.mock.calls.map(([{ params }]) => params.message)).toEqual([expect.stringContaining('{"sum":5}')]);
    expect(run.violations).toMatchObject([{ blocked: false }]);
  });

  it.each([
    ['throws', {}, () => Promise.reject(Object.assign(new Error('Invalid params.'), { code: -32602 }))],
    ['returns malformed content', {}, () => ({ content: [{ type: 'text', text: 5 }] })],
    [
      'does not match its outputSchema',
      { outputSchema: z.object({ id: z.string() }) },
      () => ({ ...createTextResult('paid'), structuredContent: { id: 5 } }),
    ],
    ['outlasts the timeout of the client', {}, () => new Promise(() => {})],
  ])('runs a limited tool once if it %s', async (name, config, body) => {
    const pay = vi.fn(body);
    const server = guardServer(
      createServer({}),
      createStrictPolicy([defineRules('pay', { maxCalls: 1, succeeded: ({ id }) => id === 're_1' })]),
    );
    server.registerTool('pay', config, pay);
    const client = await connect(server);
    const options = [...(version === 'sdk 1' ? [undefined] : []), name.includes('timeout') ? { timeout: 100 } : {}];
    await client.callTool({ name: 'pay' }, ...options).catch(() => {});
    expect(await callTool(client, 'pay')).toMatch(refused);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  it('reads `keys` from the request, gives the handler its key, and reads shared records before it asks', async () => {
    const policy = createStrictPolicy([
      defineRules('pay', { once: 'id', limits: [{ id: 'payments', max: 1, per: 'customer', mode: 'ask' }] }),
    ]);
    const sharedStore = sharedMemoryStore();
    const ask = vi.fn(() => ({ action: 'accept', content: { approve: true } }));
    async function pay(customer, id) {
      const server = createServer({ pay: (_input, context) => createTextResult(getIdempotencyKey(context)) });
      const options = { sharedStore, keys: async () => ({ customer }), facts: async () => {} };
      return [
        await callTool(await connect(guardServer(server, policy, options), ask), 'pay', { id }),
        ask.mock.calls.length,
      ];
    }
    const key = expect.stringMatching(/^[\da-f]{32}$/);
    expect([await pay('a', 1), await pay('a', 1), await pay('b', 2), await pay('a', 3)]).toEqual([
      [key, 0],
      [expect.stringMatching(refused), 0],
      [key, 0],
      [key, 1],
    ]);
  });

  it('blocks what a client cannot ask about', async () => {
    expect(
      await callTool(await connect(guardServer(createServer(createSpies(createTextResult)), createAskPolicy())), 'pay'),
    ).toMatch(refused);
  });

  it('warns of a tool that the server lacks, and runs none whose rule names a field that it lacks', async () => {
    const warn = vi.fn();
    const policy = createStrictPolicy([defineRules('quote', { serial: 'item' }), defineRules('pya')], warn);
    const tools = createSpies(createTextResult);
    const client = await connect(guardServer(createServer(tools, z.object({ id: z.string().optional() })), policy));
    expect(await callTool(client, 'quote')).toContain("'input.item'");
    expect(tools.quote).not.toHaveBeenCalled();
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("'pya'"));
  });

  it('names the fix for a store without `conversation`, and for a bare Server', () => {
    expect(() => guardServer(createServer({}), createShopPolicy(), { store: memoryStore() })).toThrow(
      'needs `conversation`',
    );
    expect(() => guardServer(createServer({}).server, createShopPolicy())).toThrow('takes an McpServer');
  });
});

it('runs an approved tool that has a question of its own', async () => {
  const { createServer, connect } = MCP['server 2'];
  const params = { mode: 'form', message: 'Which card?', requestedSchema: { type: 'object', properties: {} } };
  const question = { resultType: 'input_required', inputRequests: { card: { method: 'elicitation/create', params } } };
  const pay = (_input, { mcpReq }) => (mcpReq.inputResponses?.card ? createTextResult('paid') : question);
  const answer = () => ({ action: 'accept', content: { approve: true } });
  const client = await connect(
    guardServer(createServer({ ...createSpies(createTextResult), pay }), createAskPolicy()),
    answer,
  );
  expect(await callTool(client, 'pay')).toBe('paid');
});

it('guards a task of sdk 1 that a client calls as a plain tool', async () => {
  const server = new OldServer(INFO, { taskStore: new InMemoryTaskStore() });
  const createTask = vi.fn(async ({ taskStore }) => {
    const { taskId } = await taskStore.createTask({});
    await taskStore.storeTaskResult(taskId, 'completed', createTextResult('paid'));
    return { task: await taskStore.getTask(taskId) };
  });
  server.registerTool('quote', {}, () => createTextResult('quoted'));
  server.experimental.tasks.registerToolTask('pay', { execution: { taskSupport: 'optional' } }, { createTask } as any);
  const client = await MCP['sdk 1'].connect(guardServer(server, createShopPolicy()));
  expect(await callTool(client, 'pay')).toMatch(refused);
  await callTool(client, 'quote');
  expect(await callTool(client, 'pay')).toBe('paid');
  expect(createTask).toHaveBeenCalledTimes(1);
});

/** Each builds a server for every request, as a Worker does. */
const HTTP = {
  'sdk 1': (guard) => async (request) => {
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await guard(MCP['sdk 1'].createServer(createSpies(createTextResult))).connect(transport);
    return request.method === 'POST' ? transport.handleRequest(request) : new Response(null, { status: 405 });
  },
  'server 2': (guard) =>
    createMcpHandler(() => guard(MCP['server 2'].createServer(createSpies(createTextResult)))).fetch,
};

describe.each([
  ['sdk 1', 'legacy'],
  ['server 2', 'legacy'],
  ['server 2', 'auto'],
])('%s over HTTP, with a %s handshake', (version, mode) => {
  const conversation = ({ http, requestInfo }) => http?.req.headers.get('user') ?? requestInfo?.headers.user;

  async function connect(policy, options, user, answer?) {
    const handle = HTTP[version]((server) => guardServer(server, policy, options));
    const capabilities = answer ? { elicitation: { form: {} } } : {};
    const client = new Client(INFO, { versionNegotiation: { mode: mode as any }, capabilities });
    if (answer) client.setRequestHandler('elicitation/create', answer);
    const fetch = (url, init) => handle(new Request(url, init));
    await client.connect(
      new StreamableHTTPClientTransport(new URL('http://localhost/mcp'), { fetch, requestInit: { headers: { user } } }),
    );
    return client;
  }

  it('keeps a run for each conversation', async () => {
    const options = { conversation, store: memoryStore() };
    const [one, other] = await Promise.all(['one', 'other'].map((user) => connect(createShopPolicy(), options, user)));
    await callTool(one, 'quote');
    expect(await callTool(other, 'pay')).toMatch(refused);
    const twice = await Promise.all([callTool(one, 'pay'), callTool(one, 'pay')]);
    expect(twice.sort()).toEqual([expect.stringMatching(refused), 'paid']);
  });

  it.each([
    [{}, 'needs `conversation`'],
    [{ conversation }, 'needs a `store`'],
    [{ conversation: () => undefined, store: memoryStore() }, 'gave no name'],
  ])('runs no call whose run it cannot identify: %#', async (options, fix) => {
    const warn = vi.fn();
    const client = await connect(createStrictPolicy([defineRules('quote')], warn), options, 'one');
    expect(await callTool(client, 'quote')).toContain(fix);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining(fix));
  });

  it.runIf(mode === 'auto')('asks, though each round has a new server', async () => {
    const answer = () => ({ action: 'accept', content: { approve: true } });
    expect(
      await callTool(await connect(createAskPolicy(), { conversation, store: memoryStore() }, 'one', answer), 'pay'),
    ).toBe('paid');
  });
});

describe('an approval over HTTP, with a store', () => {
  /** Makes a call that needs approval, and returns a function that sends the client's last request again. */
  async function recordApproval(approve) {
    const handlers = createSpies(createTextResult);
    const options = { conversation: () => 'user', store: memoryStore() };
    const handler = createMcpHandler(() =>
      guardServer(MCP['server 2'].createServer(handlers), createAskPolicy(), options),
    );
    const client = new Client(INFO, {
      versionNegotiation: { mode: 'auto' },
      capabilities: { elicitation: { form: {} } },
    });
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { approve: approve ?? true } }));
    let last: any;
    const fetch = (url, init) => {
      last = { url, ...init, signal: undefined };
      if (approve === undefined && init.body?.includes('inputResponses')) return Promise.reject(new Error('Offline.'));
      return handler.fetch(new Request(url, init));
    };
    await client.connect(new StreamableHTTPClientTransport(new URL('http://localhost/mcp'), { fetch }));
    await callTool(client, 'pay', { sum: 60 }).catch(() => {});
    const resend = async (from = '', to = '') =>
      (await handler.fetch(new Request(last.url, { ...last, body: last.body.replace(from, to) }))).text();
    return { pay: handlers.pay, resend };
  }

  it.each([
    ['twice', true, [], 1],
    ['after its denial', false, ['"approve":false', '"approve":true'], 0],
    ['with another input', undefined, ['"sum":60', '"sum":900'], 0],
    ['for a call that never waited', undefined, ['toolroute-', 'toolroute-0'], 0],
  ])('is refused when it is sent %s', async (_name, approve, replacement, callCount) => {
    const { pay, resend } = await recordApproval(approve);
    expect(await resend(...replacement)).toContain('is waiting for approval');
    expect(pay).toHaveBeenCalledTimes(callCount);
  });
});
