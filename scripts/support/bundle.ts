import { builtinModules } from 'node:module';
import { type BuildOptions, build } from 'esbuild';

/**
 * Bundles an entry file into one module, resolving packages as wrangler does. Inside this checkout `toolroute`
 * resolves to dist/.
 *
 * @example
 * const script = await bundle('examples/worker/index.ts');
 */
export async function bundle(entry: string, options: BuildOptions = {}): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    format: 'esm',
    target: 'esnext',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*', ...builtinModules],
    // esbuild does not recognize the `target` in tsconfig.json, and does not use it.
    logOverride: { 'tsconfig.json': 'silent' },
    ...options,
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}
