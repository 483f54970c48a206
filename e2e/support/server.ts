import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { waitUntil } from '../../scripts/support/wait-until.ts';
import { userEnv } from './packed.ts';

/** Starts a program that listens on a free loopback port, and reads the port from what it prints. */
export async function startServer(program: string, args: string[], { cwd, env = {} }: { cwd: string; env?: object }) {
  const child = spawn(program, args, { cwd, env: { ...userEnv, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  await once(child, 'spawn');
  const closed = once(child, 'close');

  const getAddress = () => output.match(/127\.0\.0\.1:[1-9]\d*(?=\s)/)?.[0];
  const close = async () => {
    child.kill('SIGKILL');
    await closed;
  };
  await waitUntil(() => getAddress() || child.exitCode !== null, `${program} to listen`).catch(close);
  if (!getAddress()) throw new Error(`${program} did not listen:\n${output}`);
  return { url: `http://${getAddress()}`, output: () => output, close };
}
