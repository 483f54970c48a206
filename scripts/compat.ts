// Runs the suite on each supported SDK version, host and runtime, and writes COMPATIBILITY.md.
// Given releases of `ai` as arguments, it tests only those and writes no file.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { getInstalledVersion, ROOT } from '../e2e/support/packed.ts';
import manifest from '../package.json' with { type: 'json' };
import { testHosts } from './compat/hosts.ts';
import { LOWER_BOUNDS } from './compat/peer-range.ts';
import { formatOutcome, isPassing, type Row, renderPage } from './compat/render-page.ts';
import { testRuntimes } from './compat/runtimes.ts';
import { testSdkRelease } from './compat/sdks.ts';
import { isFailure } from './compat/suite.ts';

function printRow(row: Row): Row {
  console.log(`${row.name} ${row.version}: ${formatOutcome(row)}`);
  for (const { name, error } of row.results.filter(isFailure)) console.log(`  ${name}\n    ${error?.split('\n')[0]}`);
  if (!isPassing(row)) process.exitCode = 1;
  return row;
}

const { positionals: requestedReleases } = parseArgs({ allowPositionals: true });
const installedVersions = ['ai-5', 'ai-6', 'ai'].map((name) => getInstalledVersion(ROOT, name));
const supportedVersions = [...new Set([...LOWER_BOUNDS, ...installedVersions])].sort(
  new Intl.Collator('en', { numeric: true }).compare,
);

const sdks: Row[] = [];
for (const release of requestedReleases.length ? requestedReleases : supportedVersions)
  sdks.push(printRow(await testSdkRelease(release)));

if (!requestedReleases.length) {
  const hosts = (await testHosts()).map(printRow);
  const runtimes: Row[] = [];
  for await (const row of testRuntimes()) runtimes.push(printRow(row));
  const today = new Date().toISOString().slice(0, 10);
  await writeFile(
    join(ROOT, 'COMPATIBILITY.md'),
    renderPage(manifest.peerDependencies.ai, { sdks, hosts, runtimes }, today),
  );
}
