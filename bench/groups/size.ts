import { dirname } from 'node:path';
import { measureBundle } from '../support/bundle-size.ts';
import { COST_HEADER, formatKilobytes, formatTarget, type Report, type Row, type Table } from '../support/table.ts';

const BUNDLES = [
  { names: 'createPolicy', entry: 'core', maxKilobytes: 23 },
  { names: 'defineTool, createRouterFromTools', entry: 'index', maxKilobytes: 37 },
];

export async function measure(): Promise<Report> {
  const summary: Row[] = [];
  const profiles: Table[] = [];
  for (const { names, entry, maxKilobytes } of BUNDLES) {
    const { gzippedBytes } = await measureBundle(names, `dist/${entry}.js`);
    const target = formatTarget(gzippedBytes / 1000, maxKilobytes, ' kB');
    summary.push([`\`${names}\`, gzipped`, formatKilobytes(gzippedBytes), '', '', target]);
    // The chunks in dist/ don't keep the source's directories.
    const { minifiedBytesByFile } = await measureBundle(names, `src/${entry}.ts`);
    const sorted = [...Map.groupBy(minifiedBytesByFile, ([file]) => dirname(file))]
      .map(([directory, files]) => [directory, files.reduce((sum, [, bytes]) => sum + bytes, 0)] as const)
      .sort(([, a], [, b]) => b - a);
    profiles.push([[names, 'Minified'], ...sorted.map(([directory, bytes]) => [directory, formatKilobytes(bytes)])]);
  }
  return { tables: [[COST_HEADER, ...summary], ...profiles], summary };
}
