import { McpServer } from '@modelcontextprotocol/server';
import { getBodyCount, getToolFields, ORDER_RULES } from './shop.ts';

export const INFO = { name: 'shop', version: '1.0.0' };

const toTextResult = (value: unknown) => ({ content: [{ type: 'text' as const, text: JSON.stringify(value) }] });

/** The shop's tools, each with `padding` more bytes in its result, and one outside the policy that returns the body count. */
export function createShopServer(padding: number): McpServer {
  const server = new McpServer(INFO);
  const paddingText = 'x'.repeat(padding);
  for (const { name } of ORDER_RULES) {
    const { execute, ...fields } = getToolFields(name);
    server.registerTool(name, fields, async (input) => toTextResult({ ...(await execute(input)), paddingText }));
  }
  server.registerTool('get_body_count', {}, () => toTextResult(getBodyCount()));
  return server;
}
