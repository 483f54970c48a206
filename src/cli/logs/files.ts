import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { throwInputError } from '../../history/input.js';

export interface LogFiles {
  readonly files: readonly string[];
  /** The files in directories whose names are not those of logs. */
  readonly skipped: readonly string[];
  /** How much there is to read, if that can be known. */
  readonly bytes: number | undefined;
}

/** With the number that a rotated log is given. */
const LOG_NAME = /\.(jsonl?|ndjson)(\.\d+)?(\.gz)?$/i;

export const isCompressed = (file: string): boolean => /\.gz$/i.test(file);

/** The files that some arguments name. It throws for a missing one, before any work is done. */
export function findLogs(paths: readonly string[]): LogFiles {
  if (!paths.length) throwInputError('Name at least one log file or directory, or - for standard input. See --help.');
  if (paths.indexOf('-') !== paths.lastIndexOf('-')) throwInputError('Standard input can be read only once.');
  const skipped: string[] = [];
  const files = paths.flatMap((path) => {
    if (path === '-') return path;
    const stats = statSync(path, { throwIfNoEntry: false }) ?? throwInputError(`${path}: no such file.`);
    if (!stats.isDirectory()) return path;
    const logs: string[] = [];
    for (const file of listFiles(path)) (LOG_NAME.test(file) ? logs : skipped).push(file);
    return logs.length ? logs : throwInputError(`${path} has no .json, .jsonl or .ndjson file, plain or .gz.`);
  });
  return { files, skipped, bytes: files.reduce((sum, file) => sum + getSize(file), 0) || undefined };
}

/** At any depth, by name, without the hidden ones. */
const listFiles = (directory: string): string[] =>
  readdirSync(directory, { recursive: true, encoding: 'utf8' })
    .filter((name) => !/(^|[\\/])\./.test(name))
    .map((name) => join(directory, name))
    .filter((path) => !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    .sort();

function getSize(file: string): number {
  const stats = file === '-' || isCompressed(file) ? undefined : statSync(file);
  return stats?.isFile() ? stats.size : Number.NaN;
}
