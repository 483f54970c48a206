import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');

export const COMPILERS = { '7': 'typescript', '5.9': 'typescript-5' };

/**
 * Type-checks `{ name: source }` as a strict user of the built package would, and returns the errors.
 * `sdk` is the installed package to read `ai` from, and `options` are additional compiler options.
 */
export function getTypeErrors(
  files: Record<string, string>,
  { compiler = 'typescript', sdk = 'ai', options = {} } = {},
) {
  mkdirSync(join(ROOT, '.scratch'), { recursive: true });
  const directory = mkdtempSync(join(ROOT, '.scratch', 'types-'));
  const paths = { ai: [join(ROOT, 'node_modules', sdk, 'dist/index.d.ts')] };
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'esnext',
    skipLibCheck: true,
    noEmit: true,
    types: ['node'],
    paths,
    ...options,
  };
  try {
    for (const [name, source] of Object.entries({ ...files, 'tsconfig.json': JSON.stringify({ compilerOptions }) })) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), source);
    }
    const tsc = join(ROOT, 'node_modules', compiler, 'bin/tsc');
    const { stdout, stderr, status } = spawnSync(process.execPath, [tsc, '--pretty', 'false'], {
      cwd: directory,
      encoding: 'utf8',
    });
    const errors = [...stdout.matchAll(/^(\S.*?)\((\d+),\d+\): error (.*(?:\n .*)*)/gm)].map(
      ([, file, line, message]) => ({
        file: relative(directory, resolve(directory, file)),
        line: Number(line),
        message,
      }),
    );
    if (status !== 0 && errors.length === 0) throw new Error(`tsc failed: ${stdout}${stderr}`);
    return errors;
  } finally {
    rmSync(directory, { recursive: true });
  }
}
