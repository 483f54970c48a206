import { spawnSync } from 'node:child_process';
import { type Batch, repeat } from './timing.ts';

/** Runs Node with `args`, and throws unless it exits with `exitCode` and prints `expectedText`. */
export const createProcessBatch = (args: string[], exitCode: number, expectedText: string, env = process.env): Batch =>
  repeat(() => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', env });
    if (status === exitCode && stdout.includes(expectedText)) return;
    throw new Error(`${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
  });
