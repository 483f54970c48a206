import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/tsc.js';

const readSource = (path) => readFileSync(join(ROOT, path), 'utf8').replaceAll('\r\n', '\n');
const extractSamples = (text) => [...text.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code).join('');

const [intro, ...sections] = readSource('docs/recipes.md').split(/^### /m);
export const titles = sections.map((section) => section.split('\n')[0]);

const APP_IMPORT =
  "import { createTools, loadSettings, mcpClient, model, store, stripe, tools, type User } from './app.js';\n";
const [DEFAULT_REPLY] = extractSamples(sections[0]).match(/^function reply.*/ms);

/** A sample as a module that exports `reply`. One that defines none has the first recipe's. */
const toModule = (code) =>
  [
    extractSamples(intro),
    APP_IMPORT,
    code,
    code.includes('function reply') ? '' : DEFAULT_REPLY,
    'export { reply };',
  ].join('');

/** The files that are both compiled and run. */
export const files = {
  'app.ts': readSource('test/recipes/app.ts'),
  ...Object.fromEntries(sections.map((section, index) => [`${index}.ts`, toModule(extractSamples(section))])),
};

/** Writes the files where they can import the built package, and imports them. */
export async function loadPage() {
  mkdirSync(join(ROOT, '.scratch'), { recursive: true });
  const directory = mkdtempSync(join(ROOT, '.scratch', 'recipes-'));
  try {
    for (const [name, source] of Object.entries(files)) writeFileSync(join(directory, name), source);
    const recipes = {};
    for (const [index, title] of titles.entries()) recipes[title] = await import(join(directory, `${index}.ts`));
    return { app: await import(join(directory, 'app.ts')), recipes };
  } finally {
    rmSync(directory, { recursive: true });
  }
}
