import { Client as Client2, InMemoryTransport as Transport2 } from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport as Transport1 } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer as Server1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { McpServer as Server2 } from '@modelcontextprotocol/server';
import { z } from 'zod';

export const INFO = { name: 'test', version: '1.0.0' };

export const createTextResult = (value) => ({
  content: [{ type: 'text' as const, text: typeof value === 'string' ? value : JSON.stringify(value) }],
});

function createSdkFixture(Server, Client, Transport, elicit) {
  return {
    createServer(handlers, inputSchema: any = z.looseObject({})) {
      const server = new Server(INFO);
      for (const [name, handler] of Object.entries(handlers)) server.registerTool(name, { inputSchema }, handler);
      return server;
    },
    /** With `answer`, the client can ask its user. */
    async connect(server, answer?) {
      const client = new Client(INFO, { capabilities: answer ? { elicitation: { form: {} } } : {} });
      if (answer) client.setRequestHandler(elicit, answer);
      const [clientTransport, serverTransport] = Transport.createLinkedPair();
      await server.connect(serverTransport);
      await client.connect(clientTransport);
      return client;
    },
  };
}

export const MCP = {
  'sdk 1': createSdkFixture(Server1, Client1, Transport1, ElicitRequestSchema),
  'server 2': createSdkFixture(Server2, Client2, Transport2, 'elicitation/create'),
};
