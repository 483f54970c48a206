import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { runCli, toJsonLines, writeRouterModule, writeTempFile } from './run.js';

const policy = writeRouterModule({
  read_file: {},
  edit_file: { requires: [{ tool: 'read_file', same: 'path' }] },
});

const readText = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const EVENTS = readText('fixtures/event-per-line.jsonl');
const sample = readText('../../docs/logs.md').match(/^```ts\n(\/\/ reader\.ts\n.*?)^```/ms)?.[1];
const documentedReader = writeTempFile(sample ?? expect.unreachable(), 'reader.ts');

it("reads a log of events with the manual's reader, in check and infer", async () => {
  const { code, stdout } = await runCli(['check', policy, '-', '--json', '--reader', documentedReader], EVENTS);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { calls: 3, violations: [{ id: 'chat-1', line: 1, index: 2 }] },
  ]);
  expect((await runCli(['infer', '-', '--reader', documentedReader], EVENTS)).stdout).toContain('edit_file');
});

it('gives that log one message without a reader', async () => {
  const { code, stderr } = await runCli(['check', policy, '-'], EVENTS);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^<stdin>:1 .*Expected a conv.*8 records.*--reader\.\n$/)]);
});

const createReader = (name, source) => writeTempFile(`export default ${source}`, `${name}.mjs`);
const wrapper = createReader(
  'wrapper',
  'async function* (values) { for await (const [{ log }] of values) yield log; }',
);

it.each([
  ['JSON Lines', toJsonLines([[{ log: ['other'] }], [{ log: ['edit_file'] }]]), 2],
  ['indented JSON', `[\n{"log": ["other"]}\n]\n[\n{"log": ["edit_file"]}]`, 4],
])('passes each top-level list of %s whole, and reports its line', async (_what, input, line) => {
  const { stdout } = await runCli(['check', policy, '-', '--json', '--reader', wrapper], input);
  expect(JSON.parse(stdout)).toMatchObject({ conversations: 2, violations: [{ line }], problems: { count: 0 } });
});

it.each([
  ['should be an async generator function', createReader('object', '{}'), '[]'],
  ['function failed: it should yield records', createReader('void', '() => {}'), '[]'],
  ['<stdin>:2: The --reader function failed', wrapper, '[{"log":["other"]}]\n7'],
  ['<stdin>:2: Not valid JSON', wrapper, '[{"log":["other"]}]\n{'],
  ['Expected a conversation, not undefined', wrapper, '[{}]'],
  ['There is no conversation', createReader('empty', 'async function* () {}'), '[]'],
])('exits 2 with "%s"', async (message, reader, input) => {
  const { code, stderr } = await runCli(['check', policy, '-', '--reader', reader], input);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
