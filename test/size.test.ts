import { expect, it } from 'vitest';
import { measureBundle } from '../bench/support/bundle-size.ts';

// Each budget is about 5% above the measured size. `npm run bench -- size` prints the size of each directory.
it.each([
  ['createPolicy', 'dist/core.js', 34_300],
  ['defineTool, createRouterFromTools', 'dist/index.js', 51_400],
])('bundles `%s` from %s in at most %i bytes, minified and gzipped', async (names, path, maxByteCount) => {
  expect((await measureBundle(names, path)).gzippedBytes).toBeLessThanOrEqual(maxByteCount);
});

it.each([
  ['createPolicy', 'src/core.ts', /^src\/(adapters|history|replay\/replay|engine\/shared-record|storage\/shared-)/],
  ['defineTool, createRouterFromTools', 'src/index.ts', /^src\/(offline|graph|engine\/shared-record|storage\/shared-)/],
])('bundles `%s` from %s without the files that match %s', async (names, path, unusedFiles) => {
  const files = [...(await measureBundle(names, path)).minifiedBytesByFile.keys()];
  expect(files).toContain('src/engine/reduce.ts');
  expect(files.filter((file) => unusedFiles.test(file))).toEqual([]);
});
