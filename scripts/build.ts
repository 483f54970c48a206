// Builds the JavaScript in dist/. tsup's `dts` option does not support TypeScript 7, so tsc emits the declarations.
import { basename } from 'node:path';
import { build } from 'tsup';
import manifest from '../package.json' with { type: 'json' };
import { annotatePureInitializers, removeBareChunkImports } from './build/tree-shaking.ts';

const outputFiles = [
  ...Object.values(manifest.bin),
  ...Object.values(manifest.exports).flatMap((entry) => (typeof entry === 'string' ? [] : entry.default)),
];

await build({
  entry: outputFiles.map((file) => `src/${basename(file, '.js')}.ts`),
  format: 'esm',
  target: 'esnext',
  // Entries import shared chunks, so that a process has one copy of each class and of all module state.
  splitting: true,
  plugins: [
    {
      name: 'tree-shaking',
      // An executable has side effects, and no app bundles it.
      renderChunk: (code) =>
        code.startsWith('#!') ? undefined : { code: annotatePureInitializers(removeBareChunkImports(code)) },
    },
  ],
  // workerd needs the prefix, and `node:sqlite` does not resolve without it.
  removeNodeProtocol: false,
  clean: true,
  config: false,
  silent: true,
  esbuildOptions(options) {
    // esbuild does not recognize the `target` in tsconfig.json, and does not use it.
    options.logOverride = { 'tsconfig.json': 'silent' };
  },
});
