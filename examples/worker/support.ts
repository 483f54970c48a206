import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

const inputSchema = z.object({ orderId: z.string() });

const lookup = defineTool({
  name: 'lookup',
  description: 'Look up an order.',
  retryable: true,
  inputSchema,
  execute: async ({ orderId }) => ({ orderId, total: 20 }),
});

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order in full.',
  inputSchema,
  // A stub: pass `idempotencyKey` to your payment provider.
  execute: async (_input, { idempotencyKey }) => ({ refundId: `re_${idempotencyKey.slice(-8)}` }),
  requires: [{ tool: 'lookup', same: 'orderId' }],
  once: { same: 'orderId', describeResult: ({ refundId }) => `Refund ${refundId} was issued` },
});

export const supportRouter = createRouterFromTools([lookup, refund], { name: 'support-agent', strictMode: true });
