import { createHash } from 'node:crypto';
import { copyFile, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { bundle } from '../../../scripts/support/bundle.ts';

const resolvePath = (...path: string[]): string => join(import.meta.dirname, ...path);

const bundleScript = (entry: string, constants: Record<string, unknown> = {}): Promise<string> =>
  bundle(resolvePath(entry), {
    format: 'iife',
    minify: true,
    conditions: [],
    external: [],
    jsx: 'automatic',
    jsxImportSource: 'preact',
    define: Object.fromEntries(Object.entries(constants).map(([name, value]) => [name, JSON.stringify(value)])),
  });

/** Writes the playground to dist/, as three static files. */
export async function buildPlayground(): Promise<void> {
  const SOURCES: Record<string, string> = {};
  for (const file of await readdir(resolvePath('scenarios'))) {
    SOURCES[basename(file, '.ts')] = await readFile(resolvePath('scenarios', file), 'utf8');
  }
  const [FRAME_SCRIPT, WORKER_SCRIPT] = await Promise.all([
    bundleScript('sandbox/frame.ts'),
    bundleScript('sandbox/worker.ts'),
  ]);
  const hash = `sha256-${createHash('sha256').update(FRAME_SCRIPT).digest('base64')}`;
  const html = await readFile(resolvePath('index.html'), 'utf8');

  await mkdir(resolvePath('dist'), { recursive: true });
  await writeFile(resolvePath('dist/index.html'), html.replace('FRAME_HASH', hash));
  await writeFile(
    resolvePath('dist/main.js'),
    await bundleScript('page/main.tsx', { SOURCES, FRAME_SCRIPT, WORKER_SCRIPT }),
  );
  await copyFile(resolvePath('style.css'), resolvePath('dist/style.css'));
}
