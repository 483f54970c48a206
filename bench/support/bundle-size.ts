import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { ROOT } from './paths.ts';

export interface BundleSize {
  readonly gzippedBytes: number;
  readonly minifiedBytesByFile: Map<string, number>;
}

/** Bundles, minifies and gzips the exports `names` of the file at `path`, without the peer dependencies. */
export async function measureBundle(names: string, path: string): Promise<BundleSize> {
  const { outputFiles, metafile } = await build({
    stdin: { contents: `export { ${names} } from './${path}';`, resolveDir: ROOT },
    absWorkingDir: ROOT,
    bundle: true,
    minify: true,
    format: 'esm',
    external: ['ai', '@opentelemetry/api'],
    tsconfigRaw: {},
    metafile: true,
    write: false,
  });
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.entries(output.inputs));
  const code = outputFiles.map(({ text }) => text).join('');
  return {
    gzippedBytes: gzipSync(code, { level: 9 }).length,
    minifiedBytesByFile: new Map(
      inputs.flatMap(([file, { bytesInOutput }]) => (bytesInOutput ? [[file, bytesInOutput]] : [])),
    ),
  };
}
