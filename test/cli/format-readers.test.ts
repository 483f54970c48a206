import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { checkRecords, runCli, writeRouterModule } from './run.js';

const policy = writeRouterModule({
  read_file: {},
  edit_file: { requires: [{ tool: 'read_file', same: 'path' }] },
});

const getFixturePath = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const loadFixture = (name) => JSON.parse(readFileSync(getFixturePath(name), 'utf8'));

/** Each fixture reads a.txt, fails to read b.txt, and edits b.txt. */
const VIOLATION = { code: 1, conversations: 1, calls: 3, found: ['2:edit_file:requires'], problems: [] };
const CLEAN = { code: 0, conversations: 1, problems: [], unchecked: [] };

const read = { tool: 'read_file', input: { path: 'a.txt' } };
const edit = { tool: 'edit_file', input: { path: 'a.txt' }, output: 'written' };

describe.each(['ai-sdk-devtools.json', 'openinference-otlp.json', 'flat-genai-spans.json', 'bedrock-converse.json'])(
  '%s',
  (name) => {
    it('has one violation, indented or on one line', async () => {
      expect(await checkRecords(policy, [loadFixture(name)])).toMatchObject(VIOLATION);
      const { code, stdout } = await runCli(['check', policy, getFixturePath(name)]);
      expect([code, stdout]).toEqual([1, expect.stringContaining('1 violation in 1 of 1 conversation (3 calls)')]);
    });

    it('is clean if the successful read is of the edited file', async () => {
      const record = JSON.parse(JSON.stringify(loadFixture(name)).replaceAll('a.txt', 'b.txt'));
      expect(await checkRecords(policy, [record])).toMatchObject({ ...CLEAN, calls: 3 });
    });
  },
);

describe('a list of calls', () => {
  it.each([
    ['an output', [{ ...read, output: 'alpha', error: null }, { user: 'Go on.' }, edit], []],
    ['an error', [{ ...read, error: 'denied' }, edit], ['1:edit_file:requires']],
    [
      'different steps',
      [
        { ...read, output: '', step: 0 },
        { ...edit, step: 1 },
      ],
      [],
    ],
    [
      'one step',
      [
        { ...read, output: '', step: 0 },
        { ...edit, step: 0 },
      ],
      ['1:edit_file:requires'],
    ],
    ['names among the calls', ['other', { ...read, output: '' }, edit], []],
  ])('is read with %s', async (_what, calls, found) => {
    for (const record of [calls, { messages: calls }]) {
      expect(await checkRecords(policy, [record])).toMatchObject({ conversations: 1, found, problems: [] });
    }
  });

  it('starts a turn at a user message', async () => {
    const module = writeRouterModule({ send: { requires: ['<user>'] } });
    expect((await checkRecords(module, [[{ tool: 'send' }, { user: 'Yes.' }, { tool: 'send' }]])).found).toEqual([
      '0:send:requires',
    ]);
  });

  it.each([
    [[{ tool: 'edit_file', args: {} }], 'Name that field `input`'],
    [[{ ...edit, isError: true }], 'Name that field `error`'],
    [[{ ...edit, children: [read] }], 'with children has calls'],
    [[{ user: 7 }], "message's text, not number"],
    [edit, 'not one call'],
  ])('rejects %j', async (record, message) => {
    expect((await checkRecords(policy, [record])).problems).toEqual([expect.stringContaining(message)]);
  });
});

describe('Bedrock', () => {
  it('reads the response beside a request, and JSON results', async () => {
    const { messages } = loadFixture('bedrock-converse.json');
    const record = { messages: messages.slice(0, 5), output: { message: messages[5] }, stopReason: 'tool_use' };
    expect(await checkRecords(policy, [record])).toMatchObject(VIOLATION);

    const module = writeRouterModule({
      read_file: {},
      edit_file: { requires: [{ tool: 'read_file', same: { path: 'output.link' } }] },
    });
    messages[2].content[0].toolResult.content = [{ json: { link: 'b.txt' } }];
    expect(await checkRecords(module, [{ messages }])).toMatchObject(CLEAN);
  });
});

describe('GenAI server parts', () => {
  const module = writeRouterModule({
    web_search: {},
    cite: { requires: ['web_search'] },
  });
  const search = { type: 'server_tool_call', id: 's', name: 'web_search', server_tool_call: { type: 'web_search' } };
  const response = { type: 'server_tool_call_response', id: 's', server_tool_call_response: { type: 'web_search' } };
  const cite = { type: 'tool_call', id: 'c', name: 'cite', arguments: {} };

  it.each([
    [[search, response, cite], []],
    [[search, cite], ['1:cite:requires']],
  ])('unlock a later call of the same response only with a result: %#', async (parts, found) => {
    expect(await checkRecords(module, [[{ role: 'assistant', parts }]])).toMatchObject({
      calls: 2,
      found,
      problems: [],
    });
  });
});

describe('OpenInference', () => {
  /** A span as the Python SDK's console exporter writes it. */
  const createSpan = (second, kind, attributes, overrides = {}) => ({
    context: { trace_id: '0x1', span_id: `0x${second}` },
    start_time: `2026-01-01T00:00:0${second}.000000Z`,
    end_time: `2026-01-01T00:00:0${second}.500000Z`,
    attributes: { 'openinference.span.kind': kind, ...attributes },
    ...overrides,
  });
  const flattenCall = (prefix, name) => ({
    [`${prefix}.message.role`]: 'assistant',
    [`${prefix}.message.tool_calls.0.tool_call.id`]: name,
    [`${prefix}.message.tool_calls.0.tool_call.function.name`]: name,
    [`${prefix}.message.tool_calls.0.tool_call.function.arguments`]: '{"path":"a.txt"}',
  });
  const createResponse = (second, name, attributes = {}, overrides = {}) =>
    createSpan(second, 'LLM', { ...flattenCall('llm.output_messages.0', name), ...attributes }, overrides);

  it.each([
    ['alpha', []],
    ['Error: denied', ['1:edit_file:requires']],
  ])('takes the result %j from the next prompt when there is no tool span', async (content, found) => {
    const prompt = {
      'llm.input_messages.10.message.role': 'user',
      'llm.input_messages.10.message.tool_call_id': 'read_file',
      'llm.input_messages.10.message.content': content,
      ...flattenCall('llm.input_messages.9', 'read_file'),
    };
    const spans = [createResponse(1, 'read_file'), createResponse(2, 'edit_file', prompt)];
    expect(await checkRecords(policy, spans)).toMatchObject({ calls: 2, found, problems: [] });
  });

  it.each([
    [{ 'output.value': '{"content":"No.","tool_call_id":"read_file","status":"error"}' }, {}],
    [{}, { status: { status_code: 'ERROR' } }],
  ])('reads the failure of a tool span: %#', async (attributes, overrides) => {
    const tool = createSpan(2, 'TOOL', { 'tool.name': 'read_file', ...attributes }, overrides);
    const spans = [createResponse(1, 'read_file'), tool, createResponse(3, 'edit_file')];
    expect((await checkRecords(policy, spans)).found).toEqual(['1:edit_file:requires']);
  });

  it("keeps a subagent's calls out of its parent's conversation", async () => {
    const spans = [
      createSpan(1, 'TOOL', { 'tool.name': 'delegate' }),
      createSpan(2, 'CHAIN', {}, { parent_id: '0x1' }),
      createResponse(3, 'read_file', {}, { parent_id: '0x2' }),
      createSpan(4, 'TOOL', { 'tool.name': 'read_file' }, { parent_id: '0x2' }),
    ];
    expect(await checkRecords(policy, spans)).toMatchObject({ conversations: 2, calls: 2, problems: [] });
  });
});

it('separates the conversations that share a DevTools run', async () => {
  const { runs, steps } = JSON.parse(JSON.stringify(loadFixture('ai-sdk-devtools.json')).replaceAll('a.txt', 'b.txt'));
  const again = { ...steps[2], id: 'step-5', step_number: 5, started_at: '2026-01-02', input: steps[0].input };
  expect(await checkRecords(policy, [{ runs, steps: [...steps, again] }])).toMatchObject({
    conversations: 2,
    violations: [{ id: 'run-1/5', index: 0 }],
  });
});
