import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

const inputSchema = z.object({ file: z.string() });

const search = defineTool({
  name: 'search',
  description: 'Find the code to change in a file.',
  entry: true,
  nextAllowed: ['review'],
  retryable: true,
  inputSchema,
  async execute({ file }) {
    if (file.startsWith('/')) throw new Error('The path has to be relative to the repository.');
    return `found ${file}`;
  },
});

const review = defineTool({
  name: 'review',
  description: 'Review the change to a file.',
  nextAllowed: ['commit'],
  inputSchema,
  execute: async ({ file }) => `reviewed ${file}`,
});

const commit = defineTool({
  name: 'commit',
  description: 'Commit a reviewed file.',
  nextAllowed: [],
  requires: [{ tool: 'review', same: 'file' }],
  inputSchema,
  execute: async ({ file }) => `committed ${file}`,
});

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order that a bug affected.',
  inputSchema: z.object({ orderId: z.string() }),
  // A stub: pass `idempotencyKey` to your payment provider.
  execute: async (_input, { idempotencyKey }) => `re_${idempotencyKey.slice(-8)}`,
  once: { same: 'orderId', describeResult: (refundId) => `Refund ${refundId} was issued` },
});

/** One router serves every request. */
export const router = createRouterFromTools([search, review, commit, refund], { name: 'coding', strictMode: true });
