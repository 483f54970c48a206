import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createShopServer } from '../support/mcp-server.ts';

serveStdio(() => createShopServer(Number(process.argv[2])));
