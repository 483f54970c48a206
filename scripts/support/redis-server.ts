import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type DatabaseServer, findFreePort, startProcess } from './server-process.ts';
import { waitUntil } from './wait-until.ts';

export interface RedisServer extends DatabaseServer {
  /** Suspends the server for `ms`. It keeps its connections, and then replies to what it was sent. */
  stall(ms: number): Promise<void>;
}

/** What `redisStore` requires for shared records. With no fsync, every write still survives the end of the process. */
export const DURABLE_SETTINGS = ['--appendonly', 'yes', '--appendfsync', 'no'];

/** Starts the `redis-server` on PATH, on a free loopback port. With no `settings` it saves no data, and restarts empty. */
export async function startRedisServer(settings: string[] = []): Promise<RedisServer> {
  const port = await findFreePort();
  const directory = await mkdtemp(join(tmpdir(), 'toolroute-redis-'));
  const args = ['--bind', '127.0.0.1', '--port', port, '--save', '', '--dir', directory, ...settings];
  const start = () => startProcess('redis-server', args, 'Ready to accept');
  let server = await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    async restart(whileDown) {
      await server.stop('SIGKILL');
      await whileDown?.();
      server = await start();
    },
    async stall(ms) {
      server.signal('SIGSTOP');
      await sleep(ms);
      server.signal('SIGCONT');
    },
    async close() {
      await server.stop('SIGKILL');
      await rm(directory, { recursive: true, force: true });
    },
  };
}

/** Starts a cluster of three primaries. Its `url` is that of the first. */
export async function startRedisCluster(): Promise<DatabaseServer & { urls: string[] }> {
  const nodes: RedisServer[] = [];
  const close = async () => void (await Promise.all(nodes.map((node) => node.close())));
  const runRedisCli = (...args: string[]) => promisify(execFile)('redis-cli', args);
  async function waitForCluster(): Promise<void> {
    for (const { url } of nodes) {
      const isUp = async () => (await runRedisCli('-u', url, 'cluster', 'info')).stdout.includes('cluster_state:ok');
      await waitUntil(isUp, 'the cluster to form');
    }
  }
  try {
    while (nodes.length < 3) {
      nodes.push(
        await startRedisServer([
          ...DURABLE_SETTINGS,
          '--cluster-enabled',
          'yes',
          '--cluster-port',
          await findFreePort(),
        ]),
      );
    }
    const urls = nodes.map(({ url }) => url);
    await runRedisCli('--cluster', 'create', ...urls.map((url) => new URL(url).host), '--cluster-yes');
    await waitForCluster();
    const restart: DatabaseServer['restart'] = (whileDown) =>
      Promise.all(nodes.map((node) => node.restart(whileDown))).then(waitForCluster);
    return { url: urls[0] as string, urls, restart, close };
  } catch (error) {
    await close();
    throw error;
  }
}
