import { isFailure, type TestResult } from './suite.ts';

export interface Row {
  readonly name: string;
  readonly version: string;
  /** What was run, as Markdown. */
  readonly description: string;
  readonly results: readonly TestResult[];
}

type Tables = Readonly<Record<'sdks' | 'hosts' | 'runtimes', readonly Row[]>>;

const countResults = ({ results }: Row, status: string): number =>
  results.filter((test) => test.status === status).length;

/** A row passes only if at least one test passed and none failed. */
export const isPassing = (row: Row): boolean => countResults(row, 'passed') > 0 && !row.results.some(isFailure);

/** Such as `pass: 40 passed, 2 skipped`. */
export function formatOutcome(row: Row): string {
  const passed = countResults(row, 'passed');
  const failures = row.results.filter(isFailure).length;
  const skipped = row.results.length - passed - failures;
  const counts = [`${passed} passed`, failures && `${failures} failed`, skipped && `${skipped} skipped`];
  return `${isPassing(row) ? 'pass' : '**FAIL**'}: ${counts.filter(Boolean).join(', ')}`;
}

function renderTable(subject: string, rows: readonly Row[], date: string): string {
  return [
    [subject, 'Version', 'Date', 'Result', 'What ran'],
    ['---', '---', '---', '---', '---'],
    ...rows.map((row) => [row.name, row.version, date, formatOutcome(row), row.description]),
  ]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

/** The text of COMPATIBILITY.md. */
export function renderPage(range: string, { sdks, hosts, runtimes }: Tables, date: string): string {
  return `# Compatibility

\`npm run compat\` runs the tests that each row names, and writes this page. These ran on ${process.platform} ${process.arch}.

## AI SDK

The peer range is \`${range}\`. Each major is tested at its lower bound and at the version that
ToolRoute is developed with, on Node ${process.versions.node}. The releases between them are not tested one by one. A test is
skipped where that release of the SDK lacks the feature that it needs.

${renderTable('Package', sdks, date)}

To try other releases without writing this page, name them: \`npm run compat -- 6.0.100 7.0.50\`.

## Other hosts

Each is optional, and is tested at one version. The tests are in \`test/hosts\` and
\`workers-test/other-hosts.test.ts\`. They use the real package, with a scripted model.

${renderTable('Package', hosts, date)}

## Runtimes

${renderTable('Runtime', runtimes, date)}

- workerd ran under Miniflare and Next.js under \`next start\`, both locally. Nothing was deployed to Cloudflare or Vercel.
- Where there is no AsyncLocalStorage, \`router.run\` gives \`router.tools\` no scope. Use \`run.tools\` or \`run.guide()\` there.
`;
}
