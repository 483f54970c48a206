import { Client, InMemoryTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { McpServer } from '@modelcontextprotocol/server';
import { guardServer } from '../../dist/mcp.js';
import { createShopServer, INFO } from '../support/mcp-server.ts';
import { CLI, getProgramPath } from '../support/paths.ts';
import { type Call, createShopPolicy, OUT_OF_ORDER_CALLS } from '../support/shop.ts';
import { createCostReport, createCostRow, type Report, type Row } from '../support/table.ts';
import { type Batch, type Round, repeat, timeVariants } from '../support/timing.ts';
import { type RunCalls, verifyVariant } from '../support/verify.ts';

async function connectInMemory(server: McpServer): Promise<Transport> {
  const [clientTransport, serverTransport] = InMemoryTransport.createLinkedPair();
  await server.connect(serverTransport);
  return clientTransport;
}

const createProxiedTransport = (proxy: string[], padding: number): Transport =>
  new StdioClientTransport({
    command: process.execPath,
    args: [...proxy, process.execPath, getProgramPath('stdio-server.ts'), `${padding}`],
  });

async function timeClients(guarded: Transport, unguarded: Transport): Promise<Round<'toolRoute' | 'bare'>[]> {
  async function connect(transport: Transport, illegal?: Call[]): Promise<Batch> {
    const client = new Client(INFO);
    await client.connect(transport);
    const runCalls: RunCalls = async (calls) => {
      for (const { name, input } of calls) await client.callTool({ name, arguments: { ...input } });
    };
    async function count(): Promise<number> {
      const [part] = (await client.callTool({ name: 'get_body_count' })).content;
      return Number(part?.type === 'text' && part.text);
    }
    return repeat(await verifyVariant('An MCP server', runCalls, { illegal, count }));
  }
  try {
    return await timeVariants(
      { toolRoute: await connect(guarded, OUT_OF_ORDER_CALLS), bare: await connect(unguarded) },
      1.5,
    );
  } finally {
    await Promise.all([guarded.close(), unguarded.close()]);
  }
}

export async function measure(): Promise<Report> {
  const rows: Row[] = [];
  for (const [size, padding] of Object.entries({ 'small results': 0, '100 kB results': 100_000 })) {
    const proxy = [CLI, 'mcp', getProgramPath('policies.ts'), '--export', 'order', '--'];
    const proxied = await timeClients(
      createProxiedTransport(proxy, padding),
      createProxiedTransport([getProgramPath('relay.ts')], padding),
    );
    const guarded = guardServer(createShopServer(padding), createShopPolicy('order'));
    const direct = await timeClients(await connectInMemory(guarded), await connectInMemory(createShopServer(padding)));
    rows.push(
      createCostRow(`\`toolroute mcp\`, ${size}`, proxied, ['toolRoute', 'bare'], 'relay', 2),
      createCostRow(`\`guardServer\`, ${size}`, direct, ['toolRoute', 'bare'], 'no guard'),
    );
  }
  return createCostReport(rows, 0);
}
