import {
  createRouterFromTools,
  defineTool,
} from 'toolroute';
import { z } from 'zod';

const inputSchema = z.object({ id: z.string() });

const getOrder = defineTool({
  name: 'get_order',
  inputSchema,
  execute: () => ({ total: 20 }),
});

const refund = defineTool({
  name: 'refund',
  inputSchema,
  execute: ({ id }) => ({ refundId: `re_${id}` }),
  // Look the order up first, in this chat.
  requires: [{ tool: 'get_order', same: 'id' }],
  // Refund it once, across all chats.
  once: {
    same: 'id',
    describeResult: ({ refundId }) =>
      `Refund ${refundId} was issued`,
  },
});

export const router = createRouterFromTools(
  [getOrder, refund],
  { strictMode: true },
);
