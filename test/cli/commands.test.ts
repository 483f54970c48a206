import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { printRouterGraph } from '../../src/index.js';
import { FORMATS } from '../offline/formats.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { ROOT } from '../support/tsc.js';
import {
  IMPORT,
  resolveDistPath,
  runCli,
  tempDirectory,
  toJsonLines,
  writeRouterModule,
  writeTempFile,
} from './run.js';

const pipeline = writeRouterModule(PIPELINE);
const CLEAN = ['search', 'review', 'commit'];
const SKIPS = ['search', 'log', 'commit'];

describe('check', () => {
  it('exits 0 on clean logs of every format', async () => {
    const logs = Object.values(FORMATS).map((write) => writeTempFile(toJsonLines([{ messages: write(CLEAN) }])));
    expect(await runCli(['check', pipeline, ...logs, '-'], JSON.stringify(CLEAN))).toEqual({
      code: 0,
      stdout:
        'No violations in 8 conversations (24 calls).\nAssumed to be a success, with no error flag: 12 results. See --error-pattern.\n',
      stderr: '',
    });
  });

  it.each([
    'process.exit(0);',
    "await new Promise(() => setTimeout(() => { throw new Error('No database.'); }));",
    'await new Promise(() => {});',
  ])('gives no verdict when the module does %s', (code) => {
    const args = [
      resolveDistPath('cli.js'),
      'check',
      writeRouterModule(PIPELINE, code),
      writeTempFile(JSON.stringify(CLEAN)),
    ];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
    expect([status, stderr]).toEqual([2, expect.stringContaining('ended the process')]);
  });

  it('does not write its report over a log', async () => {
    const log = writeTempFile('["search"]', 'first.jsonl');
    expect((await runCli(['check', pipeline, '--html', log, log])).code).toBe(2);
    expect(readFileSync(log, 'utf8')).toBe('["search"]');
  });

  it('shows progress on a terminal, and clears it', async () => {
    const { stderr } = await runCli(['check', pipeline, writeTempFile(toJsonLines([CLEAN]))], [], true);
    expect(stderr).toBe('\r\x1b[KRead 0 MB of 0 MB (100%)\r\x1b[K');
  });
});

it('runs as a bin', () => {
  expect(spawnSync(resolveDistPath('cli.js'), ['--version'], { encoding: 'utf8' }).stdout).toMatch(/^toolroute@\d/);
});

it.each(['text', 'mermaid', 'dot'] as const)('graph prints %s', async (format) => {
  const { stdout } = await runCli(['graph', pipeline, '--format', format]);
  expect(stdout).toBe(`${printRouterGraph(buildRouter(PIPELINE).router, { format })}\n`);
});

it('lint exits 1 with the fix, and 0 without a finding', async () => {
  const unreachableModule = writeRouterModule({ ...PIPELINE, lost: { nextAllowed: [] } });
  expect(await runCli(['lint', unreachableModule])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Fix: List'),
  });
  expect(await runCli(['lint', writeRouterModule(REFUNDS), '--json'])).toMatchObject({ code: 0, stdout: '[]\n' });
});

it('lint takes the tables that the server gives', async () => {
  const tools = "[{ name: 'pay', checks: [({ card }, facts) => facts({ name: 'cards' }).has(card)] }]";
  const module = writeTempFile(`${IMPORT} export default createRouterFromTools(${tools});`, 'cards.ts');
  expect(await runCli(['lint', module])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('--given cards'),
  });
  expect((await runCli(['lint', module, '--given', 'cards'])).code).toBe(0);
});

it.each(['retail', 'airline'])('lint finds nothing in the %s example', async (name) => {
  const { stdout } = await runCli(['lint', join(ROOT, 'examples', name, 'agent.ts'), '--export', 'router']);
  expect(stdout).toMatch(/^No findings in \d\d tools/);
});

describe.each([
  ['quickstart.ts'],
  ['retail/agent.ts'],
  ['airline/agent.ts', '--export', 'router'],
  ['nextjs/lib/router.ts'],
  ['worker/coding.ts'],
  ['worker/support.ts'],
  ['inbox/router.ts'],
  ['cloudflare-agent/src/router.ts'],
])('the example %s', (path, ...args) => {
  const runCommand = (command, input) =>
    spawnSync(process.execPath, [resolveDistPath('cli.js'), command, join(ROOT, 'examples', path), '-', ...args], {
      input: JSON.stringify(input),
      encoding: 'utf8',
    });

  it('loads in check and inspect', () => {
    expect(runCommand('check', ['other'])).toMatchObject({ status: 0, stdout: expect.stringContaining('other (1)') });
    const snapshot = buildRouter({ other: {} }).router.createRun().snapshot();
    expect(runCommand('inspect', snapshot)).toMatchObject({ status: 0, stdout: expect.stringContaining('Position') });
  });
});

describe('the router module', () => {
  const one = "createRouterFromTools([{ name: 'one' }])";

  it('may export one router twice, or several to choose from', async () => {
    expect((await runCli(['graph', writeRouterModule(PIPELINE, 'export default router;')])).code).toBe(0);
    const two = writeRouterModule(PIPELINE, `export const other = ${one};`);
    expect((await runCli(['graph', two])).stderr).toContain('Choose one with --export');
    expect((await runCli(['graph', two, '--export', 'other'])).stdout).toBe('one -> (anytime)\n');
  });

  it.each(['mjs', 'ts'])('may be a default export of .%s', async (extension) => {
    const module = writeTempFile(`${IMPORT} export default ${one};`, `default.${extension}`);
    expect((await runCli(['graph', module])).stdout).toBe('one -> (anytime)\n');
  });

  it("may import by tsconfig's paths", async () => {
    writeTempFile('{ "compilerOptions": { "paths": { "@/*": ["./*"] } } }', 'tsconfig.json');
    writeTempFile(`${IMPORT} export const router = ${one};`, 'aliased.ts');
    const module = writeTempFile("export { router } from '@/aliased';", 'uses-alias.ts');
    expect((await runCli(['graph', module])).stdout).toBe('one -> (anytime)\n');
  });

  it('may print, and hold the process open, without corrupting the output', () => {
    const moduleWithOutput = writeRouterModule(PIPELINE, "console.log('loaded'); setInterval(() => {}, 1000);");
    const input = toJsonLines(Array(3000).fill(SKIPS));
    const args = [resolveDistPath('cli.js'), 'check', moduleWithOutput, '-', '--json'];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { input, encoding: 'utf8', timeout: 50_000 });
    expect([status, JSON.parse(stdout).violations.length, stderr]).toEqual([1, 3000, 'loaded\n']);
  });
});

it.each(['check', 'graph', 'lint', 'infer', 'inspect'])('has help for %s', async (command) => {
  expect((await runCli(['--help'])).stdout).toContain(`  ${command} `);
  expect((await runCli([command, '--help'])).stdout).toContain(`Usage: toolroute ${command} <`);
});

it.each([
  ['Usage:', []],
  ["Unknown command 'constructor'", ['constructor']],
  ['Name the module', ['check']],
  ['Name at least one log', ['check', pipeline]],
  ['looks like a log', ['check', 'log.jsonl']],
  ['missing.jsonl: no such file', ['check', pipeline, 'missing.jsonl']],
  ["Unknown option '--jsno'", ['check', pipeline, '-', '--jsno']],
  ['is a directory', ['lint', tempDirectory]],
  ['there is no directory', ['check', pipeline, '-', '--html', join(tempDirectory, 'missing/report.html')]],
  ['missing.ts: no such file', ['lint', 'missing.ts']],
  ['exports no router', ['lint', writeTempFile('export const a = 1;', 'none.ts')]],
  ["references unknown tool 'b'", ['lint', writeRouterModule({ a: { nextAllowed: ['b'] } })]],
  ["Unexpected argument 'dot'", ['graph', pipeline, 'dot']],
  ["Unknown graph format 'png'", ['graph', pipeline, '--format', 'png']],
  ['--min-share takes', ['infer', '-', '--min-share', '95']],
])('exits 2 with "%s"', async (message, args) => {
  expect(await runCli(args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});
