import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleBuilt } from './bundle-built.js';

const scripts = new Map<string, Promise<string>>();

const bundleForNode = (entry: string) =>
  bundleBuilt(new URL(entry), {
    platform: 'node',
    conditions: [],
    // Most database clients are CommonJS.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });

/**
 * Starts one server process for each of `settings`, which it gets as JSON in its first argument. Requests go to them in
 * turn. `entry` calls `serveParent`.
 */
export async function startProcesses(entry: URL, settings: unknown[]) {
  const directory = await mkdtempDisposable(join(tmpdir(), 'toolroute-processes-'));
  const scriptPath = join(directory.path, 'server.mjs');
  await writeFile(scriptPath, await scripts.getOrInsertComputed(entry.href, bundleForNode));

  const requests: any[] = [];
  let stderr = '';

  async function startProcess(setting) {
    const child = fork(scriptPath, [JSON.stringify(setting)], { execArgv: [], silent: true });
    child.stderr?.on('data', (chunk) => {
      stderr += chunk;
    });
    const exited = once(child, 'close').then(() => {
      if (!child.killed) throw new Error(`A server process exited: ${stderr}`);
    });
    await Promise.race([once(child, 'message'), exited]);
    child.on('message', async ({ requestId, reply, event, eventId }: any) => {
      if (reply) return requests[requestId].resolve(reply);
      await requests[requestId].onEvent(event);
      child.send({ eventId }, () => {});
    });
    return { child, exited };
  }

  let processes = await Promise.all(settings.map(startProcess));
  const killAll = () => Promise.all(processes.map(({ child, exited }) => child.kill('SIGKILL') && exited));

  return {
    getStderr: () => stderr,
    /** Resolves to the reply, or to `undefined` if the process is killed first. */
    request(request, onEvent) {
      const { promise, resolve } = Promise.withResolvers();
      const requestId = requests.push({ resolve, onEvent }) - 1;
      const { child, exited } = processes[requestId % processes.length];
      child.send({ requestId, request }, () => {});
      return Promise.race([promise, exited]);
    },
    async kill() {
      await killAll();
      processes = await Promise.all(settings.map(startProcess));
    },
    async stop() {
      await killAll();
      await directory.remove();
    },
  };
}
