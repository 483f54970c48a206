import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DocumentSplitter } from '../../src/cli/logs/document-splitter.js';
import { FORMATS } from '../offline/formats.js';
import { PIPELINE } from '../support/routers.js';
import { runCli, toJsonLines, writeRouterModule } from './run.js';

const pipeline = writeRouterModule(PIPELINE);

async function checkInput(input) {
  const { code, stdout, stderr } = await runCli(['check', pipeline, '-', '--json'], input);
  const { conversations, violations, problems } = JSON.parse(stdout);
  return { code, stderr, conversations, lines: violations.map(({ line }) => line), problems: problems.examples };
}

const indentJson = (value) => JSON.stringify(value, null, 2);
const countLines = (text) => text.split('\n').length;

const LEGAL_RECORD = { messages: FORMATS.openai([{ tool: 'search', output: 'é "]}, \\' }, 'review']) };
const ILLEGAL_RECORD = { messages: FORMATS.anthropic(['search', 'commit']) };

describe.each([
  ['as written', (text) => text],
  ['with a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['with blank lines at the end', (text) => `${text}\n \n\n`],
])('%s', (_how, save) => {
  it.each([
    ['JSON Lines', toJsonLines([LEGAL_RECORD, ILLEGAL_RECORD]), 2, 2],
    ['JSON Lines with gaps', `\n${JSON.stringify(LEGAL_RECORD)}\n\n${JSON.stringify(ILLEGAL_RECORD.messages)}`, 2, 4],
    ['a list on one line', JSON.stringify([LEGAL_RECORD, ILLEGAL_RECORD]), 2, 1],
    [
      'an indented list',
      indentJson([LEGAL_RECORD, ILLEGAL_RECORD.messages]),
      2,
      countLines(indentJson(LEGAL_RECORD)) + 2,
    ],
    [
      'indented records',
      `${indentJson(LEGAL_RECORD)}\n${indentJson(ILLEGAL_RECORD)}`,
      2,
      countLines(indentJson(LEGAL_RECORD)) + 1,
    ],
    ['one indented conversation', `\n${indentJson(ILLEGAL_RECORD.messages)}`, 1, 2],
    ['indented names', indentJson(['search', 'commit']), 1, 1],
    ['messages beside a count of steps', toJsonLines([{ ...ILLEGAL_RECORD, steps: 2 }]), 1, 1],
    ['steps', toJsonLines([{ steps: FORMATS.steps(['commit']) }]), 1, 1],
  ])('reads %s', async (_what, text, conversations, line) => {
    expect(await checkInput(save(text))).toMatchObject({ code: 1, conversations, lines: [line], problems: [] });
  });
});

/** The chunks of a text that is `times` repeats of `middle`. */
function* repeatChunks(start, middle, times, end = '') {
  const chunk = Buffer.from(middle);
  yield Buffer.from(start);
  for (let index = 0; index < times; index++) yield chunk;
  yield Buffer.from(end);
}

describe('size', () => {
  const MIB = 'x'.repeat(2 ** 20);

  it('reads a line that spans many chunks', async () => {
    const input = repeatChunks('{"pad":"', MIB, 3, '","messages":["commit"]}\n["commit"]');
    expect(await checkInput(input)).toMatchObject({ lines: [1, 2], problems: [] });
  });

  it('streams a one-line list that is longer than a record may be', async () => {
    const input = repeatChunks('[', `{"pad":"${MIB}","messages":["search"]},`, 65, '["commit"]]');
    expect(await checkInput(input)).toMatchObject({ code: 1, conversations: 66 });
  });

  it.each([
    ['JSON Lines', '["search"]\n', '["commit"]', 2],
    ['a list', '[\n["search"],', '["commit"]]', 2],
  ])('skips blank lines in %s, and counts them', async (_what, start, end, line) => {
    const input = repeatChunks(start, '\r\n'.repeat(2 ** 19), 70, end);
    expect(await checkInput(input)).toMatchObject({ lines: [70 * 2 ** 19 + line], problems: [] });
  });

  it.each([
    ['in a record', '{"messages":[', '{}]}'],
    ['in JSON within a string', '{"messages":[],"other":"[', '{}]"}'],
  ])('refuses millions of tiny values %s', async (_where, start, end) => {
    const { stderr } = await checkInput(repeatChunks(start, '{},'.repeat(2 ** 18), 20, end));
    expect(stderr).toContain('over the limit of 4,000,000 values');
  });

  it.each(['{"type":"event"}\n', 'a,b\n'])('stops at endless lines of %j with one message', async (line) => {
    const { code, stderr } = await checkInput(repeatChunks('', line.repeat(1000), Number.POSITIVE_INFINITY));
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/^<stdin>:1: .* 1,000 unreadable records.*--reader\.\n$/),
    ]);
  });

  it('stops at a record that never ends', async () => {
    const { code, stderr } = await checkInput(repeatChunks('["search"]\n{"pad":"', MIB, Number.POSITIVE_INFINITY));
    expect([code, stderr]).toEqual([
      2,
      '<stdin>:2: A record is over the limit of 64 MiB. Nothing from here on was read.\n',
    ]);
  });
});

it.each([
  ['nothing', '', 1, 'no conversation'],
  ['only empty conversations', '[]\n{"messages":[]}', 1, 'no conversation'],
  ['an empty indented list', '[\n]', 1, 'no conversation'],
  ['other JSON', '{"name":"app"}', 1, 'Expected a conversation'],
  ['a message on each line', '{"role":"user","content":"hi"}', 1, 'not one message'],
  [
    'calls in steps beside the prompt',
    toJsonLines([{ ...LEGAL_RECORD, steps: FORMATS.steps(['commit']) }]),
    1,
    'and `steps`',
  ],
  ['a syntax error inside an indented record', '{\n"messages": [\n"a"\n"b"]}', 4, 'Not valid JSON'],
  ['a list that is cut off', '[\n["search"],\n["search"', 3, 'still open'],
  ['a string that is not closed', '[\n["search],\n["search"]]', 2, 'not closed'],
  ['a comment above an indented list, once', '// exported\n[\n["search"],\n["search"]\n]', 1, 'expected a list'],
  ['Latin-1', Buffer.from('["search"]\n["é"]', 'latin1'), 2, 'Not valid UTF-8'],
  ['UTF-16', Buffer.from('\ufeff["search"]\n["search"]', 'utf16le'), 1, 'Save the file as UTF-8'],
  ['gzip', gzipSync('["search"]'), 1, 'uncompressed'],
])('reports %s', async (_what, input, line, message) => {
  expect(await checkInput(input)).toMatchObject({
    code: 2,
    problems: [{ line, message: expect.stringContaining(message) }],
  });
});

it('continues after a malformed line, the first too', async () => {
  const { code, lines, stderr } = await checkInput('{"messages":["sea\n["commit"]\nnull\n["commit"]\n');
  expect([code, lines]).toEqual([2, [2, 4]]);
  expect(stderr).toMatch(/^<stdin>:1: Not valid JSON.*\n<stdin>:3: Expected a conversation, not null\.\n$/);
});

describe('fuzzing', () => {
  const record = fc.constantFrom(
    ...Object.values(FORMATS).map((write) => write(['user', 'search', ['log', 'commit']])),
  );

  /** Replaces the nth value inside a record with `value`. */
  const replaceValue = (source, nth, value) => JSON.stringify(source, (_key, own) => (nth-- === 0 ? value : own));

  const damaged = fc.oneof(
    fc.tuple(record, fc.nat(45), fc.jsonValue({ maxDepth: 1 })).map((args) => replaceValue(...args)),
    fc.tuple(record, fc.nat(400), fc.nat(3), fc.string({ maxLength: 2 })).map(([source, at, cut, text]) => {
      const json = JSON.stringify(source);
      return `${json.slice(0, at + 1)}${text}${json.slice(at + 1 + cut)}`;
    }),
  );

  it('either reads a damaged line or reports it, with a message of its own', async () => {
    const lines = (await fc.sample(damaged, { seed: 6, numRuns: 3000 })).map((line) => `{"messages":${line}}`);
    const { conversations, stderr } = await checkInput(['["search"]', ...lines].join('\n'));
    // A conversation that has lost a call is both read and reported.
    const reports = stderr
      .trimEnd()
      .split('\n')
      .filter((report) => !report.includes('lacks the call'));
    const reported = new Set(reports.map((report) => Number(/^<stdin>:(\d+)/.exec(report)?.[1])));
    expect(conversations + reported.size).toBe(lines.length + 1);
    expect(Math.min(conversations, reported.size)).toBeGreaterThan(500);
    expect(
      reports.filter((report) => !/: (Not valid JSON|Item \d+ of|The messages|Expected a conv)/.test(report)),
    ).toEqual([]);
    lines.forEach((line, index) => {
      if (!reported.has(index + 2)) expect(() => JSON.parse(line)).not.toThrow();
    });
  });

  it('finds the elements of any list, wherever the chunks end', () => {
    const property = fc.property(
      fc.array(fc.jsonValue()),
      fc.nat(2),
      fc.integer({ min: 1, max: 9 }),
      (list, indent, size) => {
        const bytes = Buffer.from(JSON.stringify(list, null, indent));
        const elements: unknown[] = [];
        const splitter = new DocumentSplitter({
          onElement: (element) => elements.push(JSON.parse(`${element}`)),
          onRecord: () => expect.unreachable(),
          onListStart() {},
          onListEnd() {},
        });
        for (let index = 0; index < bytes.length; index += size) splitter.push(bytes.subarray(index, index + size));
        splitter.end();
        expect(elements).toEqual(JSON.parse(`${bytes}`));
      },
    );
    fc.assert(property, { seed: 6, numRuns: 200 });
  });
});
