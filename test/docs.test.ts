import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { getTypeErrors, ROOT } from './support/tsc.js';

const readPage = (path) => readFileSync(join(ROOT, path), 'utf8');

const pages = execFileSync('git', ['ls-files', '--cached', '--others', '--exclude-standard', '*.md'], {
  cwd: ROOT,
  encoding: 'utf8',
})
  .trim()
  .split('\n');

const extractSamples = (page) => [...readPage(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);

/** What a sample may use without declaring it. */
const AMBIENT_DECLARATIONS = `
  type Pipeline = typeof import('./pipeline.js');
  declare const model: import('ai').LanguageModel;
  declare const messages: import('ai').ModelMessage[];
  declare const router: Pipeline['router'];
  declare const search: Pipeline['search'];
  declare const review: Pipeline['review'];
  declare const commit: Pipeline['commit'];
  declare const findOrder: (input: { orderId: string }) => Promise<object>, refundOrder: typeof findOrder;
`;

it('compiles every TypeScript sample', () => {
  // The DOM has a global `prompt` of its own, so ours is declared in each sample.
  const toModule = (code) => `${code}export {};\n${/const prompt\b/.test(code) ? '' : 'declare const prompt: string;'}`;
  // The recipes share their imports, and recipes.test.ts compiles and runs them.
  const samples = pages
    .filter((page) => page !== 'docs/recipes.md')
    .flatMap((page) => extractSamples(page).map((code, index) => [`${page}.${index + 1}.ts`, toModule(code)]));
  expect(samples.length).toBeGreaterThan(10);
  const files = Object.fromEntries(samples);
  files['docs/tools.ts'] = files['docs/quickstart.md.1.ts'];
  const support = { 'pipeline.ts': readPage('test/types/pipeline.test-d.ts'), 'ambient.d.ts': AMBIENT_DECLARATIONS };
  expect(getTypeErrors({ ...files, ...support }, { options: { allowImportingTsExtensions: true } })).toEqual([]);
});

it.each(pages)('%s links to files that exist', (page) => {
  const targets = [...readPage(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
});
