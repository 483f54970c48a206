import { createClient } from 'redis';
import { serveJson } from '../../scripts/support/json-server.js';
import { DURABLE_SETTINGS, startRedisServer } from '../../scripts/support/redis-server.js';

/** Starts a Redis, with a REST proxy in front of it. `admin` is a client for the test. */
export async function startRedis(settings = DURABLE_SETTINGS) {
  const { url, restart, stall, close } = await startRedisServer(settings);
  const admin = await createClient({ url, RESP: 2 })
    .on('error', () => {})
    .connect();
  const rest = await startRestProxy(admin);
  return {
    urls: { url, restUrl: rest.url },
    admin,
    rest,
    restart,
    stall: async (durationMs) => ({ ended: stall(durationMs) }),
    async stop() {
      await rest.close();
      admin.destroy();
      await close();
    },
  };
}

/** As much of Upstash's REST API as its client needs, in front of a real Redis. `intercept` may handle a reply. */
async function startRestProxy(redis) {
  /** Stock Redis refuses the flag that Upstash takes, unless `acceptsKeyLocking` has it removed here. */
  function toStockCommand([name, script, ...args]: string[]) {
    const stockScript = script.replace(/^#!lua flags=allow-key-locking\n/, '');
    rest.locks.push(stockScript === script ? 'database' : 'keys');
    return [name, rest.acceptsKeyLocking ? stockScript : script, ...args];
  }

  const rest: any = await serveJson<any>(async (body, request, response) => {
    const base64 = request.headers['upstash-encoding'] === 'base64';
    const send = (command) =>
      redis.sendCommand(toStockCommand(command.map(String))).then(
        (result) => ({
          result: base64 && typeof result === 'string' ? Buffer.from(result).toString('base64') : result,
        }),
        (error) => ({ error: error.message }),
      );
    const reply = request.url === '/pipeline' ? await Promise.all(body.map(send)) : await send(body);
    if (reply.error) response.statusCode = 400;
    if (!rest.intercept?.(response, JSON.stringify(reply))) response.end(JSON.stringify(reply));
  });
  return Object.assign(rest, { acceptsKeyLocking: true, locks: [] });
}
