import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface LoopbackServer {
  /** The origin, with no trailing slash. */
  readonly url: string;
  close(): Promise<void>;
}

/** Serves JSON requests on a free loopback port. An error thrown by `handle` becomes a 400, which clients don't retry. */
export async function serveJson<BODY>(
  handle: (body: BODY, request: IncomingMessage, response: ServerResponse) => unknown,
): Promise<LoopbackServer> {
  const server = createServer(async (request, response) => {
    response.setHeader('content-type', 'application/json');
    try {
      await handle((await json(request)) as BODY, request, response);
    } catch (error) {
      response.statusCode = 400;
      response.end(JSON.stringify({ error: { message: String(error) } }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
