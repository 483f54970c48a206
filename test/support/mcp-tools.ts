import { createMCPClient } from '@ai-sdk/mcp';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { onTestFinished } from 'vitest';
import { z } from 'zod';

/** The tools of a real MCP server, through a real client. Order 0 does not exist. */
export async function connectMcpTools(refunded) {
  const server = new McpServer({ name: 'orders', version: '1.0.0' });
  const config = { description: 'About an order', inputSchema: { orderId: z.number() } };
  const createTextResult = (text) => ({ content: [{ type: 'text' as const, text }] });
  server.registerTool('lookup', config, ({ orderId }) =>
    orderId ? createTextResult('found') : { ...createTextResult('gone'), isError: true },
  );
  server.registerTool('refund', config, ({ orderId }) => createTextResult(`refund ${refunded.push(orderId)}`));
  const [transport, serverSide] = InMemoryTransport.createLinkedPair();
  await server.connect(serverSide);
  const client = await createMCPClient({ transport });
  onTestFinished(() => client.close());
  return client.tools();
}
