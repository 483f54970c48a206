import { copyFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { expect } from 'vitest';
import { getInstalledVersion, type Project, ROOT } from './packed.js';

/** Writes a program of the checkout into the project as one JavaScript file, which imports the project's packages. */
export async function addProgram(project: Project, path: string): Promise<string> {
  const name = `${basename(path, '.ts')}.js`;
  await build({
    entryPoints: [join(ROOT, path)],
    outfile: join(project.dir, name),
    bundle: true,
    format: 'esm',
    packages: 'external',
    logLevel: 'error',
  });
  return name;
}

export const addQuickstart = (project: Project): Promise<void> =>
  copyFile(join(ROOT, 'examples/quickstart.ts'), join(project.dir, 'quickstart.ts'));

/** Checks that the quickstart printed its violation and its recovery, and nothing else. */
export function expectQuickstart(project: Project, output: { stdout: string; stderr: string }): void {
  const versions = `toolroute@${getInstalledVersion(project.dir, 'toolroute')}+ai-sdk@${getInstalledVersion(project.dir, 'ai')}`;
  expect(output).toEqual({
    stderr: `ToolRouteViolation: 'commit' called after 'search'; legal next: [review] (${versions})\n`,
    stdout: 'read, reviewed, committed\n',
  });
}

/** The packages that the README's install command adds, at the versions that the checkout is tested with. */
export const PEERS = ['ai', 'zod', '@opentelemetry/api'].map((name) => `${name}@${getInstalledVersion(ROOT, name)}`);
