import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { createEmptyProject, ROOT } from '../../e2e/support/packed.ts';

export interface TestResult {
  /** The file and the test's full title. */
  readonly name: string;
  readonly status: string;
  /** The version of the runtime, where the test notes it in `task.meta`. */
  readonly version?: string | undefined;
  readonly error?: string | undefined;
}

interface Report {
  testResults: {
    name: string;
    status: string;
    message: string;
    assertionResults: { fullName: string; status: string; failureMessages: string[]; meta: { version?: string } }[];
  }[];
}

/** Runs Vitest in the checkout. A suite-level error is returned as a result with the status `broken`. */
export async function runSuite(args: string[], env: NodeJS.ProcessEnv = {}): Promise<TestResult[]> {
  const tempProject = await createEmptyProject();
  const output = join(tempProject.dir, 'report.json');
  try {
    const vitest = [
      join(ROOT, 'node_modules/vitest/vitest.mjs'),
      'run',
      '--root',
      ROOT,
      '--reporter=json',
      `--outputFile=${output}`,
    ];
    const runError = await tempProject.run('node', [...vitest, ...args], env).then(
      () => undefined,
      (error: Error) => error.message,
    );
    const report: Report = JSON.parse(await readFile(output, 'utf8').catch(() => Promise.reject(new Error(runError))));
    const results = report.testResults.flatMap(getFileResults);
    return runError && !results.some(isFailure)
      ? [...results, { name: 'vitest', status: 'broken', error: runError }]
      : results;
  } finally {
    await tempProject.remove();
  }
}

function getFileResults(file: Report['testResults'][number]): TestResult[] {
  const path = relative(ROOT, file.name);
  const results = file.assertionResults.map(({ fullName, status, failureMessages, meta }) => ({
    name: `${path} > ${fullName}`,
    status,
    version: meta.version,
    error: failureMessages[0],
  }));
  const hasSuiteError = file.status === 'failed' && !results.some(isFailure);
  return hasSuiteError ? [...results, { name: path, status: 'broken', error: file.message }] : results;
}

export const isFailure = ({ status }: TestResult): boolean => status === 'failed' || status === 'broken';

/** The results whose name matches `pattern`, and every suite-level error. */
export const filterByTitle = (results: TestResult[], pattern: string | RegExp): TestResult[] =>
  results.filter(
    ({ name, status }) =>
      status === 'broken' || (typeof pattern === 'string' ? name.includes(pattern) : pattern.test(name)),
  );
