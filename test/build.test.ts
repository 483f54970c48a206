import { readFileSync } from 'node:fs';
import { build } from 'esbuild';
import { expect, it } from 'vitest';
import manifest from '../package.json' with { type: 'json' };

/** Bundles and minifies `source` against dist/, as an app would. Other packages stay external. */
async function bundleApp(source) {
  const { outputFiles, metafile, warnings } = await build({
    stdin: { contents: source, resolveDir: import.meta.dirname },
    bundle: true,
    minify: true,
    format: 'esm',
    packages: 'external',
    metafile: true,
    write: false,
    tsconfigRaw: {},
  });
  expect(warnings).toEqual([]);
  const importedPackages = new Set(Object.values(metafile.outputs)[0].imports.map(({ path }) => path));
  return { byteCount: outputFiles[0].contents.length, importedPackages, inputFiles: Object.keys(metafile.inputs) };
}

it.each([
  ["export { defineTool } from '../dist/index.js'", 500],
  ["export { isRefusal } from '../dist/index.js'", 1500],
  ["export { cloudflareTracing } from '../dist/cloudflare.js'", 1500],
])('tree-shakes `%s` to under %i bytes', async (source, maxByteCount) => {
  expect((await bundleApp(source)).byteCount).toBeLessThan(maxByteCount);
});

it('imports no package but the OpenTelemetry API from toolroute/core', async () => {
  const { importedPackages } = await bundleApp("export * from '../dist/core.js'");
  expect(importedPackages).toEqual(new Set(['@opentelemetry/api']));
});

it('has one copy of the core for all entries', async () => {
  const entryFiles = Object.values<any>(manifest.exports).flatMap((entry) => entry.default ?? []);
  const { inputFiles } = await bundleApp(
    entryFiles.map((file, index) => `export * as e${index} from '../${file}';`).join(''),
  );
  const sources = inputFiles.filter((file) => file.startsWith('dist/')).map((file) => readFileSync(file, 'utf8'));
  expect(sources.filter((source) => source.includes('var ToolRouteViolation = '))).toHaveLength(1);
});
