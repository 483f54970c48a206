import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { main } from '../../src/cli/main.js';

export const tempDirectory = mkdtempSync(join(tmpdir(), 'toolroute-cli-'));
afterAll(() => rmSync(tempDirectory, { recursive: true }));

export const resolveDistPath = (name) => fileURLToPath(new URL(`../../dist/${name}`, import.meta.url));

export const IMPORT = `import { createRouterFromTools } from ${JSON.stringify(resolveDistPath('index.js'))};`;

let fileCount = 0;

export function writeTempFile(content, name = `file-${fileCount++}`) {
  writeFileSync(join(tempDirectory, name), content);
  return join(tempDirectory, name);
}

const toDefinitions = (tools) =>
  JSON.stringify(Object.entries<any>(tools).map(([name, rules]) => ({ name, ...rules })));

/** A TypeScript module that exports a router of `{ name: rules }`. */
export function writeRouterModule(tools, extraSource = '') {
  const source = `export const router: object = createRouterFromTools(${toDefinitions(tools)});`;
  return writeTempFile([IMPORT, source, extraSource].join('\n'), `router-${fileCount++}.ts`);
}

/** The same for a policy, whose tools may have shared rules without an `execute`. */
export function writePolicyModule(tools) {
  const source = `import { createPolicy } from ${JSON.stringify(resolveDistPath('core.js'))};`;
  return writeTempFile(`${source} export default createPolicy(${toDefinitions(tools)});`, `policy-${fileCount++}.ts`);
}

export const toJsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/** Runs the command line in this process. `input` is standard input, or its chunks. */
export async function runCli(args, input: any = [], isTTY = false) {
  const written = { stdout: '', stderr: '' };
  const createSink = (name) =>
    new Writable({
      write(chunk, _encoding, done) {
        written[name] += chunk;
        done();
      },
    });
  const stdin = Readable.from(typeof input === 'string' || Buffer.isBuffer(input) ? [Buffer.from(input)] : input);
  const code = await main(args, {
    stdin,
    stdout: createSink('stdout'),
    stderr: Object.assign(createSink('stderr'), { isTTY }),
  });
  return { code, ...written };
}

/** The JSON report on some records, with its violations as `index:tool:reason` and its problems as their messages. */
export async function checkRecords(module, records, ...args) {
  const { code, stdout } = await runCli(['check', module, '-', '--json', ...args], toJsonLines(records));
  const report = JSON.parse(stdout);
  const found = report.violations.map(({ index, next, reason }) => `${index}:${next}:${reason}`);
  return { ...report, code, found, problems: report.problems.examples.map(({ message }) => message) };
}
