import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { getInstalledVersion, ROOT } from '../../e2e/support/packed.ts';
import nextExample from '../../examples/nextjs/package.json' with { type: 'json' };
import type { Row } from './render-page.ts';
import { filterByTitle, runSuite, type TestResult } from './suite.ts';
import { WORKFLOW_ROW } from './workflow.ts';

const runE2eFile = (file: string): Promise<TestResult[]> =>
  runSuite(['--config', join(ROOT, 'vitest.e2e.config.ts'), `e2e/${file}`]);

const getProgramVersion = (program: string): string =>
  execFileSync(program, ['--version'], { encoding: 'utf8', stdio: 'pipe' }).match(/\d+(\.\d+)+/)?.[0] ?? 'unknown';

async function* testPackedRuntimes(): AsyncGenerator<Row> {
  const allResults = await runE2eFile('runtimes.test.ts');
  for (const runtime of ['Node', 'Bun', 'Deno']) {
    const results = filterByTitle(allResults, `on ${runtime} `);
    yield {
      name: runtime,
      version: results.find(({ version }) => version)?.version ?? 'unknown',
      description: '`e2e/runtimes.test.ts`: the quickstart and concurrent scopes, from the packed package',
      results,
    };
  }
}

/** Each row's name, the package that gives its version, and its name in workers-test/support/hosts.ts. */
const EDGE_HOSTS = [
  ['workerd, compatibility date 2026-08-04', 'workerd', 'workerd at 2026-08-04'],
  ['workerd, 2025-01-01 with `nodejs_compat`', 'workerd', 'old workerd, nodejs_compat'],
  ['workerd, 2025-01-01 with `nodejs_als`', 'workerd', 'old workerd, nodejs_als'],
  ['workerd, 2025-01-01 with no flag (no AsyncLocalStorage)', 'workerd', 'old workerd, no flag'],
  ['Vercel Edge VM', '@edge-runtime/vm', 'Edge VM, AsyncLocalStorage'],
  ['Vercel Edge VM, bare (no AsyncLocalStorage)', '@edge-runtime/vm', 'bare Edge VM'],
] as const;

async function* testEdgeRuntimes(): AsyncGenerator<Row> {
  const allResults = await runSuite(['--project', 'workers']);
  for (const [name, host, title] of EDGE_HOSTS) {
    yield {
      name,
      version: getInstalledVersion(ROOT, host),
      description: '`workers-test`',
      results: filterByTitle(allResults, title),
    };
  }
}

async function testE2eFile(name: string, version: string, file: string): Promise<Row> {
  return { name, version, description: `\`e2e/${file}\``, results: await runE2eFile(file) };
}

/** Runs each runtime's tests, one run at a time. */
export async function* testRuntimes(): AsyncGenerator<Row> {
  yield* testPackedRuntimes();
  yield* testEdgeRuntimes();
  yield testE2eFile('Next.js, edge and Node routes', nextExample.dependencies.next, 'nextjs.test.ts');
  yield testE2eFile('Chromium (no AsyncLocalStorage)', getProgramVersion('chromium'), 'browser.test.ts');
  yield testE2eFile(...WORKFLOW_ROW);
}
