import type { Readable, Writable } from 'node:stream';
import { type ParseArgsConfig, parseArgs } from 'node:util';
import { throwInputError } from '../history/input.js';

export const EXIT = { clean: 0, found: 1, badInput: 2 } as const;

export interface Io {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable & { readonly isTTY?: boolean };
}

export interface Command {
  readonly summary: string;
  readonly help: string;
  /** Resolves to the exit code. */
  run(args: string[], io: Io): Promise<number>;
}

type Options = NonNullable<ParseArgsConfig['options']>;

export function parseArguments<const OPTIONS extends Options>(
  args: string[],
  options: OPTIONS,
): ReturnType<typeof parseArgs<{ options: OPTIONS; allowPositionals: true }>> {
  return parseArgs({ args, options, allowPositionals: true });
}

/** The module of a command that takes nothing else. */
export const getOnlyArgument = ([module, extra]: string[]): string | undefined =>
  extra === undefined ? module : throwInputError(`Unexpected argument '${extra}'.`);
