import { once } from 'node:events';
import { createServer } from 'node:http';
import { createMCPClient } from '@ai-sdk/mcp';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import axios from 'axios';
import Stripe from 'stripe';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { createOrderCall } from '../support/conversation.js';
import { SDK_MAJOR } from '../support/model.js';
import { bindings, createStoredChat } from './stored-chat.js';

const respondWith = (status) => (response) => response.writeHead(status).end('{"error":{"message":"failed"}}');

const FAILURES = {
  'a socket reset': (response) => response.socket.resetAndDestroy(),
  'a 500': respondWith(500),
  'a 504': respondWith(504),
  'a timeout': () => {},
};

/** A payment API that pays once for each idempotency key, and then fails the first `failureCount` requests. */
async function servePayments(fail, failureCount = Infinity) {
  const keys: unknown[] = [];
  const server = createServer((request, response) => {
    request.resume();
    if (keys.push(request.headers['idempotency-key'] ?? Symbol()) <= failureCount) fail(response);
    else response.end('{"id":"re_1"}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as any;
  const timeout = fail === FAILURES['a timeout'] ? 150 : 10_000;
  const stripe = new Stripe('unused', {
    host: '127.0.0.1',
    port,
    protocol: 'http',
    timeout,
    maxNetworkRetries: 0,
    telemetry: false,
  });
  const clients = {
    stripe: ({ orderId, amount }, { idempotencyKey = crypto.randomUUID() }) =>
      stripe.refunds.create({ charge: orderId, amount }, { idempotencyKey }),
    axios: async (input) => (await axios.post(`http://127.0.0.1:${port}`, input, { timeout, proxy: false })).data,
    'axios in a catch block': (input) => clients.axios(input).catch(({ message }) => ({ error: message })),
  };
  return { clients, keys, countPayments: () => new Set(keys).size };
}

const RETRIES = [1, 2, 3, 4, 5].map((attempt) =>
  createOrderCall('refund', 'A', { amount: 60, reason: `attempt ${attempt}` }),
);

describe.each(Object.keys(bindings))('with %s', (binding) => {
  describe.each(['stripe', 'axios', 'axios in a catch block'])('a payment through %s', (client) => {
    it.each(Object.keys(FAILURES))('is made once, and is in doubt after %s', async (failure) => {
      const { clients, countPayments } = await servePayments(FAILURES[failure]);
      const chat = createStoredChat(
        { refund: { limits: [{ max: 100, sum: 'amount' }], execute: clients[client] } },
        { binding },
      );
      await chat.sendMessage(RETRIES, chat.getSettings());
      await chat.sendMessage(RETRIES, chat.getSettings());
      const run = chat.createRun();
      await run.ready;
      expect([countPayments(), run.inDoubt]).toMatchObject([1, [{ tool: 'refund' }]]);
    });
  });

  it('retries within retryWithinMs with the same idempotency key, until a success', async () => {
    const { clients, keys } = await servePayments(FAILURES['a 504'], 1);
    const refund = { once: { same: 'orderId', retryWithinMs: 60_000 }, execute: clients.stripe };
    const chat = createStoredChat({ refund }, { binding });
    await chat.sendMessage(RETRIES.slice(0, 3), chat.getSettings());
    expect([keys, chat.verdicts()]).toEqual([[keys[0], keys[0]], ['refund:once']]);
  });

  // `@ai-sdk/mcp` builds its schemas for ai 7. On the older majors only its `execute` is used.
  it.each([
    ['throws', () => Promise.reject(new Error('ledger is down'))],
    ['breaks its outputSchema', () => ({ content: [], structuredContent: { id: 1 } })],
    ['returns a malformed result', () => ({ content: 'paid' })],
  ])('pays once through @ai-sdk/mcp when the server then %s', async (_, respond: any) => {
    let paymentCount = 0;
    const server = new McpServer({ name: 'payments', version: '1.0.0' });
    const schemas = { inputSchema: { orderId: z.string() }, outputSchema: { id: z.string() } };
    server.registerTool('refund', schemas, () => respond(paymentCount++));
    const [transport, serverTransport] = InMemoryTransport.createLinkedPair();
    await server.connect(serverTransport);
    const client = await createMCPClient({ transport });
    onTestFinished(() => client.close());
    const { refund } = await client.tools();
    const fields = SDK_MAJOR === 7 ? refund : { execute: refund?.execute };
    const chat = createStoredChat(
      { refund: { ...fields, notAfter: [{ tool: 'refund', same: 'orderId' }] } },
      { binding },
    );
    await chat.sendMessage(Array(4).fill(createOrderCall('refund', 'A')), chat.getSettings());
    expect([paymentCount, chat.verdicts()]).toEqual([1, Array(3).fill('refund:notAfter')]);
  });
});
