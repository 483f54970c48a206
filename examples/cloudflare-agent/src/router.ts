import { tracing } from 'cloudflare:workers';
import { createRouterFromTools, defineTool } from 'toolroute';
import { cloudflareTracing } from 'toolroute/cloudflare';
import { z } from 'zod';
import { provider } from './telemetry';

const inputSchema = z.object({ orderId: z.string() });

const getOrder = defineTool({
  name: 'get_order',
  description: 'Look up an order.',
  retryable: true,
  inputSchema,
  execute: async ({ orderId }) => ({ orderId, status: 'delivered' }),
});

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order in full.',
  inputSchema,
  // A stub: pass `idempotencyKey` to your payment provider.
  async execute({ orderId }, { idempotencyKey }) {
    if (orderId.startsWith('timeout')) throw new Error('The payment provider timed out.');
    return { orderId, status: 'refunded', refundId: `re_${idempotencyKey.slice(-8)}` };
  },
  needsApproval: true,
  requires: [{ tool: 'get_order', same: 'orderId' }],
  once: { same: 'orderId', describeResult: ({ refundId }) => `Refund ${refundId} was issued` },
});

const traceInCloudflare = cloudflareTracing(tracing);

export const router = createRouterFromTools([getOrder, refund], {
  name: 'support',
  strictMode: true,
  onViolation(violation) {
    traceInCloudflare(violation);
    // The promise goes to the run's `waitUntil`.
    return provider.forceFlush();
  },
});
