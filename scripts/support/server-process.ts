import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type LoopbackServer, serveJson } from './json-server.ts';
import { waitUntil } from './wait-until.ts';

export interface ServerProcess {
  /** Sends the signal, and resolves once the process has ended. */
  stop(signal: NodeJS.Signals): Promise<void>;
  signal(signal: NodeJS.Signals): void;
}

export interface DatabaseServer extends LoopbackServer {
  /** Ends the server with no warning to its clients, and starts it on the same port once `whileDown` is done. */
  restart(whileDown?: () => unknown): Promise<void>;
}

/** A loopback port that is free, for a server that can't pick one itself. */
export async function findFreePort(): Promise<string> {
  const probe = await serveJson(() => {});
  await probe.close();
  return new URL(probe.url).port;
}

/** Starts a program, and resolves once it has printed `ready`. */
export async function startProcess(
  program: string,
  args: string[],
  ready: string,
  options: SpawnOptions = {},
): Promise<ServerProcess> {
  const child = spawn(program, args, options);
  let log = '';
  for (const output of [child.stdout, child.stderr]) {
    output?.on('data', (chunk) => {
      log += chunk;
    });
  }
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  await waitUntil(() => log.includes(ready) || child.exitCode !== null, `${program} to start`).catch(() =>
    child.kill(),
  );
  if (!log.includes(ready)) throw new Error(`${program} did not start: ${log}`);
  return {
    signal: (signal) => child.kill(signal),
    async stop(signal) {
      child.kill(signal);
      await exited;
    },
  };
}
