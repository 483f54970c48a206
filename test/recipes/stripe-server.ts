import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Stripe from 'stripe';
import { onTestFinished } from 'vitest';

/** The real client, and a loopback server that deduplicates by key. Each of `faults` leaves one request unanswered. */
export async function startStripe(...faults: ('reply lost' | 'request lost')[]) {
  const refunds = new Map<string, any>();
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') {
      const paymentId = new URL(`${request.url}`, 'http://localhost').searchParams.get('payment_intent');
      const data = [...refunds.values()].filter(({ payment_intent }) => payment_intent === paymentId);
      return response.end(JSON.stringify({ object: 'list', data, has_more: false }));
    }
    const form = new URLSearchParams(await text(request));
    const fault = faults.shift();
    if (fault === 'request lost') return;
    const refund = refunds.getOrInsert(`${request.headers['idempotency-key']}`, {
      id: `re_${refunds.size + 1}`,
      payment_intent: form.get('payment_intent'),
      metadata: { idempotencyKey: form.get('metadata[idempotencyKey]') },
    });
    if (!fault) response.end(JSON.stringify(refund));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as any;
  const options = {
    host: '127.0.0.1',
    port,
    protocol: 'http',
    timeout: 1000,
    maxNetworkRetries: 0,
    telemetry: false,
  } as const;
  return { stripe: new Stripe('sk_test_loopback', options), refunds };
}
