import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import {
  AIMessage,
  AIMessageChunk,
  HumanMessage,
  mapChatMessagesToStoredMessages,
  ToolMessage,
} from '@langchain/core/messages';
import { describe, expect, it } from 'vitest';
import { FORMATS } from '../offline/formats.js';
import { PIPELINE } from '../support/routers.js';
import {
  checkRecords,
  IMPORT,
  resolveDistPath,
  runCli,
  tempDirectory,
  toJsonLines,
  writeRouterModule,
  writeTempFile,
} from './run.js';

const pipeline = writeRouterModule(PIPELINE);

const createPrompt = (format) => FORMATS[format](['user', 'search']);
const createCommit = (format) => FORMATS[format](['commit']);

describe('a request with its response, which has the illegal call', () => {
  const choices = [{ index: 0, message: createCommit('openai')[0] }];
  const [search] = FORMATS.openai(['search']);
  const candidates = [{ content: createCommit('gemini')[0] }];
  const output = [{ type: 'reasoning', summary: [] }, createCommit('responses')[0]];
  const parameters = { type: 'object', properties: { tool_calls: { type: 'array' } } };
  const tools = [{ type: 'function', function: { name: 'commit', parameters } }];
  const approval = { type: 'mcp_approval_request', id: 'mcpr_1', name: 'commit', arguments: '{}' };

  it.each([
    ['response.choices', { messages: createPrompt('openai'), response: { choices } }],
    ['choices', { messages: createPrompt('openai'), tools, function_call: { name: 'commit' }, choices }],
    ['response.messages', { messages: createPrompt('model'), response: { messages: createCommit('model') } }],
    ['responseMessages', { messages: createPrompt('model'), responseMessages: createCommit('model') }],
    ['responseMessage', { messages: createPrompt('ui'), responseMessage: createCommit('ui')[0] }],
    [
      "a graph's whole output",
      {
        messages: createPrompt('openai'),
        output: { messages: [...createPrompt('openai'), ...createCommit('openai')] },
      },
    ],
    [
      'a hosted call that has a name',
      { input: createPrompt('responses'), output: [{ type: 'hosted_tool_call', name: 'commit' }] },
    ],
    [
      'both lists',
      { messages: [...createPrompt('model'), ...createCommit('model')], response: { messages: createCommit('model') } },
    ],
    ['request and response', { request: { messages: createPrompt('openai') }, response: { choices } }],
    [
      "Anthropic's",
      { messages: createPrompt('anthropic'), response: { type: 'message', ...createCommit('anthropic')[0] } },
    ],
    [
      'beside usage',
      {
        messages: createPrompt('anthropic'),
        response: { ...createCommit('anthropic')[0], usage: { server_tool_use: { web_search_requests: 0 } } },
      },
    ],
    [
      'beside what was expected',
      { messages: createPrompt('openai'), choices, expected_tool_calls: [{ name: 'review' }] },
    ],
    [
      'beside settings that speak of calls',
      {
        messages: createPrompt('openai'),
        choices,
        toolChoice: { type: 'tool', toolName: 'commit' },
        tools: [{ name: 'batch', input_schema: { properties: { tool_calls: { type: 'array' } } } }],
        context_management: { edits: [{ keep: { type: 'tool_uses', value: 3 } }] },
      },
    ],
    [
      'a choice whose finish reason says so',
      { messages: createPrompt('openai'), choices: [{ ...choices[0], finish_reason: 'tool_calls' }] },
    ],
    [
      'a loop that was stopped',
      { messages: [...createPrompt('model'), ...createCommit('model')], finishReason: 'tool-calls' },
    ],
    [
      'a response that is split over messages',
      [
        ...createPrompt('anthropic'),
        { role: 'assistant', id: 'msg_1', stop_reason: 'tool_use', content: [{ type: 'text', text: 'Now.' }] },
        { ...createCommit('anthropic')[0], id: 'msg_1', stop_reason: 'tool_use' },
      ],
    ],
    [
      'a message that repeats it',
      [...createPrompt('openai'), { ...createCommit('openai')[0], raw: createCommit('openai')[0] }],
    ],
    [
      'a step that repeats it',
      [...createPrompt('steps'), { ...createCommit('steps')[0], toolCalls: createCommit('steps')[0].content }],
    ],
    [
      'a message with a summary',
      [...createPrompt('anthropic'), { ...createCommit('anthropic')[0], summary: 'Commits.' }],
    ],
    [
      'a call that was approved',
      [
        ...createPrompt('responses'),
        approval,
        { ...approval, type: 'mcp_call', id: 'mcp_1', approval_request_id: 'mcpr_1' },
      ],
    ],
    [
      'a chunk that LangChain parsed',
      [
        ...createPrompt('openai'),
        new AIMessageChunk({ content: '', tool_call_chunks: [{ id: 'c', name: 'commit', args: '{}' }] }),
      ],
    ],
    ["Gemini's", { contents: createPrompt('gemini'), response: { candidates } }],
    ['output', { input: createPrompt('responses'), output }],
    ['response.output', { input: createPrompt('responses'), response: { output } }],
  ])('is read from %s', async (_where, record) => {
    expect(await checkRecords(pipeline, [record])).toMatchObject({ code: 1, calls: 2, found: ['1:commit:order'] });
  });

  it.each([
    ['an unknown field', { messages: createPrompt('openai'), completion: { body: { choices } } }],
    ['JSON in a string', { messages: createPrompt('openai'), response: JSON.stringify({ choices }) }],
    ['JSON that was cut', { messages: createPrompt('openai'), response: JSON.stringify({ choices }).slice(0, -9) }],
    ['a stream as text', { messages: createPrompt('openai'), response: `data: ${JSON.stringify({ choices })}\n\n` }],
    ['a UI message in an unknown field', { messages: createPrompt('ui'), reply: createCommit('ui')[0] }],
    [
      'an MCP call in an unknown field',
      { input: 'Go.', result: [{ type: 'mcp_call', name: 'commit', arguments: '{}' }] },
    ],
    ["an agent's actions", { input: 'Go.', intermediateSteps: [{ action: { tool: 'commit', toolInput: {} } }] }],
    ['content beside parts', [{ ...createCommit('model')[0], parts: [{ type: 'text', text: 'Done.' }] }]],
    [
      'what only the response says is stored',
      { input: 'Go on.', response: { previous_response_id: 'resp_1', output } },
    ],
    ['a second choice', { messages: createPrompt('openai'), choices: [{ message: { content: 'hi' } }, ...choices] }],
    ['streamed chunks', { messages: createPrompt('openai'), response: [{ choices: [{ delta: choices[0].message }] }] }],
    ["the SDK's toolCalls", { messages: createPrompt('model'), toolCalls: createCommit('model')[0].content }],
    ["a message's unknown field", [{ role: 'assistant', content: '', extra: createCommit('openai')[0] }]],
    ['content saved as text', [{ role: 'assistant', content: JSON.stringify(createCommit('anthropic')[0].content) }]],
    ['a part of an unknown kind', [{ role: 'model', parts: [{ toolCall: { toolType: 'commit' } }] }]],
    ["a field beside a message's calls", [{ ...search, extra: { tool_calls: [{ id: 'other', name: 'commit' }] } }]],
    ["parts beside a message's calls", [{ ...search, parts: [{ functionCall: { name: 'commit' } }] }]],
    ["content with no type beside a message's calls", [{ ...search, content: [{ toolUse: { name: 'commit' } }] }]],
    ["a field beside a step's content", [{ content: [], toolCalls: createCommit('steps')[0].content }]],
    ["a field beside a choice's message", { messages: [], choices: [{ message: {}, delta: choices[0].message }] }],
    [
      "what LangChain kept of the provider's",
      [
        new AIMessage({
          content: '',
          tool_calls: [{ id: 'parsed', name: 'search', args: {} }],
          additional_kwargs: { tool_calls: choices[0].message.tool_calls },
        }),
      ],
    ],
    [
      "LangChain's chunks",
      [{ type: 'AIMessageChunk', content: '', tool_calls: [], tool_call_chunks: [{ name: 'commit', args: '{}' }] }],
    ],
    ['a tool message', [search, { ...FORMATS.openai(['search'])[1], tool_calls: [{ id: 'other', name: 'commit' }] }]],
    [
      "LangChain's tool message",
      [search, { type: 'tool', content: '', tool_call_id: search.tool_calls[0].id, tool_calls: [{ name: 'commit' }] }],
    ],
    ['parameters', { messages: createPrompt('openai'), parameters: { choices } }],
    ['a request for approval', { input: createPrompt('responses'), output: [approval] }],
    [
      'a nested block',
      [{ role: 'assistant', content: [{ type: 'group', content: createCommit('anthropic')[0].content }] }],
    ],
    [
      "a choice's finish reason",
      { messages: createPrompt('openai'), choices: [{ message: {}, finish_reason: 'tool_calls' }] },
    ],
    ["a record's finish reason", { messages: FORMATS.model(['search', 'user']), finishReason: 'tool-calls' }],
    ["a step's finish reason", [...createPrompt('steps'), { content: [], finishReason: 'tool-calls' }]],
    [
      "a message's stop reason",
      [...createPrompt('anthropic'), { role: 'assistant', content: [], stop_reason: 'tool_use' }],
    ],
    ["LangChain's finish reason", [new AIMessage({ content: '', response_metadata: { finish_reason: 'tool_calls' } })]],
    ['a stored item', { input: [...createPrompt('responses'), { type: 'item_reference', id: 'fc_1' }] }],
    ['a stored response', { previous_response_id: 'resp_1', input: 'Go on.', output }],
    ['a part that was pruned', { input: createCommit('responses').slice(1) }],
  ])('is not clean when the call is in %s', async (_where, record) => {
    expect(await checkRecords(pipeline, [record])).toMatchObject({
      code: 2,
      problems: [expect.stringMatching(/call|role/)],
    });
  });
});

describe('what a log cannot decide', () => {
  const failed = FORMATS.openai(['search', { tool: 'review', output: 'upstream timed out' }, 'commit']);

  it('counts the results that were assumed to be successes, and takes a pattern for errors', async () => {
    expect(await checkRecords(pipeline, [failed])).toMatchObject({ code: 0, assumed: 3 });
    expect(await checkRecords(pipeline, [failed], '--error-pattern', 'timed out$')).toMatchObject({
      assumed: 0,
      found: ['2:commit:order'],
    });
    expect(await checkRecords(pipeline, [FORMATS.model(['search'])])).toMatchObject({ assumed: 0 });
  });

  it('assumes nothing in a file that flags a failure, unless a record has no results', async () => {
    const flagged = FORMATS.openai([{ tool: 'search', fails: true }]);
    expect(await checkRecords(pipeline, [failed, flagged])).toMatchObject({ assumed: 0 });
    expect(await checkRecords(pipeline, [flagged], writeTempFile(toJsonLines([failed])))).toMatchObject({ assumed: 3 });
    const withoutResults = failed.filter(({ role }) => role !== 'tool');
    expect(await checkRecords(pipeline, [flagged, withoutResults], '--error-pattern', 'x')).toMatchObject({
      assumed: 3,
    });
  });

  it.each([
    ['openai', (result) => Object.assign(result, { status: 'failed' })],
    ['anthropic', ({ content }) => Object.assign(content[0], { status: 'failed', is_error: false })],
  ])('treats a status of failed as a failure in %s messages', async (format, fail) => {
    const log = FORMATS[format](['search', 'review', 'commit']);
    fail(log[3]);
    expect((await checkRecords(pipeline, [log])).found).toEqual(['2:commit:order']);
  });

  it('counts the calls whose input a logger truncated', async () => {
    const log = FORMATS.openai(['search', 'commit']);
    log[2].tool_calls[0].function.arguments = '{"message":"Fix…';
    expect(await checkRecords(pipeline, [log])).toMatchObject({ found: [], invalid: 1 });
    expect((await runCli(['check', pipeline, '-'], toJsonLines([log]))).stdout).toMatch(/Not evaluated.*1 call/);
  });

  it.each(['(', ''])('refuses the pattern %j', async (pattern) => {
    const { code, stderr } = await runCli(['check', pipeline, '-', '--error-pattern', pattern]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('--error-pattern')]);
  });

  it('does not treat missing results as failures', async () => {
    const createCallMessages = (script) => FORMATS.openai(script).filter(({ role }) => role !== 'tool');
    expect(await checkRecords(pipeline, [createCallMessages(['search', 'review', 'commit'])])).toMatchObject({
      code: 0,
      assumed: 3,
    });
    expect((await checkRecords(pipeline, [createCallMessages(['search', 'commit'])])).found).toEqual([
      '1:commit:order',
    ]);
  });

  it('names a rule that needs times, and reports no violation of it', async () => {
    const module = writeRouterModule({ ping: { limits: [{ id: 'rate', max: 1, withinMs: 1000 }] } });
    const log = FORMATS.model(['ping', 'ping']);
    expect(await checkRecords(module, [log])).toMatchObject({ code: 0, unchecked: [{ id: 'rate', lacks: 'times' }] });
    expect((await runCli(['check', module, '-'], toJsonLines([log]))).stdout).toMatch(
      /rate.*not checked|not checked.*rate/is,
    );
  });
});

describe("a check that reads the server's facts", () => {
  const checks = "[({ user }, facts) => user === facts({ name: 'session' }).get('userId')]";
  const tools = `[{ name: 'profile', checks: ${checks} }]`;
  const module = writeTempFile(`${IMPORT} export default createRouterFromTools(${tools});`, 'session.ts');
  const messages = FORMATS.model([{ tool: 'profile', input: { user: 'ann' } }]);
  const unchecked = [{ id: 'profile.check', lacks: 'facts' }];

  it.each([undefined, ['Likes tea.'], { other: {} }])(
    'is not checked in a record whose facts are %j',
    async (facts) => {
      expect(await checkRecords(module, [{ messages, facts }])).toMatchObject({ code: 0, unchecked });
      const { stdout } = await runCli(['check', module, '-'], toJsonLines([{ messages, facts }]));
      expect(stdout).toContain('profile.check: it reads facts that your server gives to the run');
    },
  );

  it('is decided in a record that has them', async () => {
    const records = [{ userId: 'ann' }, { userId: 'bob' }, {}].map((session) => ({ messages, facts: { session } }));
    expect(await checkRecords(module, records)).toMatchObject({
      violations: [{ line: 2 }, { line: 3 }],
      unchecked: [],
    });
  });

  it('is not checked if --given names a table that a tool writes too', async () => {
    const login = "{ name: 'login', remember: (id, facts) => facts({ name: 'session' }).set('userId', id) }";
    const both = writeTempFile(`${IMPORT} export default createRouterFromTools([${login}, ...${tools}]);`, 'login.ts');
    expect(await checkRecords(both, [messages])).toMatchObject({ code: 1, unchecked: [] });
    expect(await checkRecords(both, [messages], '--given', 'session')).toMatchObject({ code: 0, unchecked });
  });
});

describe('LangChain messages', () => {
  const createStep = (name, more = {}) => [
    new AIMessage({
      content: [{ type: 'tool_use', id: name, name, input: {} }],
      tool_calls: [{ id: name, name, args: {} }],
    }),
    new ToolMessage({ tool_call_id: name, content: 'ok', ...more }),
  ];
  const messages = [
    ...createStep('search'),
    new HumanMessage('again'),
    ...createStep('search'),
    ...createStep('review', { status: 'error' }),
    ...createStep('review', { content: 'No.\n Please fix your mistakes.' }),
    ...createStep('commit'),
  ];
  const stored = mapChatMessagesToStoredMessages(messages);

  it.each([
    ['as JSON', messages],
    ['as stored', stored],
    ['with their fields at the top', stored.map(({ type, data }) => ({ type, ...data }))],
  ])('are read %s', async (_how, list) => {
    expect(await checkRecords(pipeline, [{ messages: list }])).toMatchObject({ calls: 5, found: ['4:commit:order'] });
  });
});

describe('spans', () => {
  /** A tool's span in the GenAI conventions, `second` seconds into its trace. */
  const createSpan = (traceId, second, name, attributes = {}, more = {}) => ({
    traceId,
    spanId: `s${second}`,
    startTimeUnixNano: `${second}000000000`,
    endTimeUnixNano: `${second}500000000`,
    attributes: Object.entries({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      ...attributes,
    }).map(([key, stringValue]) => ({ key, value: { stringValue } })),
    ...more,
  });
  const createBatch = (...spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  const spans = [
    createSpan('a', 3, 'commit'),
    createSpan('a', 1, 'search'),
    createSpan('a', 2, 'review', {}, { status: { code: 2 } }),
  ];

  it.each([
    ["a collector's lines", [{ resourceMetrics: [] }, ...spans.map((one) => createBatch(one))]],
    ['a list of batches', [spans.map((one) => createBatch(one))]],
    ['a batch that was sent twice', [createBatch(...spans), createBatch(...spans)]],
    ['Tempo', [{ batches: [{ instrumentationLibrarySpans: [{ spans }] }] }]],
    ["Tempo's second API", [{ trace: createBatch(...spans) }]],
  ])('are read from %s', async (_where, records) => {
    expect(await checkRecords(pipeline, records)).toMatchObject({
      conversations: 1,
      found: ['2:commit:order'],
      problems: [],
    });
  });

  it('are grouped across traces and files by conversation id', async () => {
    const own = { 'gen_ai.conversation.id': 'chat' };
    const later = writeTempFile(
      toJsonLines([createBatch(createSpan('b', 2, 'review', own), createSpan('c', 3, 'review'))]),
    );
    const { violations, conversations } = await checkRecords(
      pipeline,
      [createBatch(createSpan('a', 1, 'search', own))],
      later,
    );
    expect([conversations, violations]).toMatchObject([2, [{ id: 'c', file: later, next: 'review' }]]);
  });

  it('have the times that a rule needs', async () => {
    const module = writeRouterModule({ ping: { limits: [{ max: 1, withinMs: 5000 }] } });
    const pings = createBatch(...[1, 10, 12].map((second) => createSpan('a', second, 'ping')));
    expect(await checkRecords(module, [pings])).toMatchObject({ found: ['2:ping:limit'], unchecked: [] });
  });

  const createOtherSpan = (attributes) =>
    createSpan('a', 9, undefined, { 'gen_ai.operation.name': undefined, ...attributes });

  it.each([
    [[createOtherSpan({ 'http.method': 'GET' })], 'No span is of a model or a tool'],
    [[spans[1], createOtherSpan({ 'traceloop.span.kind': 'tool', 'tool.name': 'commit' })], "a call of 'commit'"],
    [
      [createOtherSpan({ 'gen_ai.operation.name': 'chat', 'gen_ai.response.finish_reasons': 'tool_calls' })],
      'no span records',
    ],
    [
      [
        spans[1],
        createOtherSpan({ 'ai.operationId': 'ai.generateText', 'ai.response.toolCalls': '[{"toolName":"commit"}]' }),
      ],
      "'commit'",
    ],
    [
      [spans[1], createOtherSpan({ 'gen_ai.output.messages': JSON.stringify(createCommit('openai')) })],
      "a call of 'commit'",
    ],
    [[{ ...spans[0], startTimeUnixNano: 'noon' }], 'nanoseconds'],
  ])('are not clean where calls may be missed: %#', async (list, message) => {
    expect(await checkRecords(pipeline, [createBatch(...list)])).toMatchObject({
      code: 2,
      problems: [expect.stringContaining(message)],
    });
  });

  describe('from Langfuse', () => {
    const observations = ['search', 'review', 'commit'].flatMap((name, index) => {
      const createTimestampFields = (second) => ({
        traceId: 't',
        startTime: `2026-01-01T00:0${index}:0${second}.000Z`,
      });
      const output = JSON.stringify(FORMATS.openai([name])[0]);
      return [
        { ...createTimestampFields(0), id: `g${index}`, type: 'GENERATION', name: 'chat', output },
        {
          ...createTimestampFields(1),
          id: `t${index}`,
          type: 'TOOL',
          name,
          input: '{}',
          output: 'ok',
          level: index === 1 ? 'ERROR' : 'DEFAULT',
        },
      ];
    });
    const rows = observations.map(({ traceId, startTime, ...rest }) => ({
      ...rest,
      trace_id: traceId,
      start_time: startTime.replace('T', ' ').replace('Z', '000'),
    }));

    it.each([
      ['a download', [{ trace: { id: 't' }, observations }]],
      ['a page of the API', [{ data: observations.toReversed() }]],
      ['rows of an export', rows],
      ['a list of rows', [observations]],
    ])('are read from %s', async (_where, records) => {
      expect(await checkRecords(pipeline, records)).toMatchObject({
        conversations: 1,
        calls: 3,
        found: ['2:commit:order'],
      });
    });

    it('may include a generation whose input and output are not messages', async () => {
      const rating = { ...observations[0], id: 'rating', input: [{ item: 1 }], output: [{ stars: 5 }] };
      expect(await checkRecords(pipeline, [[...observations, { ...rating, traceId: 'other' }]])).toMatchObject({
        calls: 3,
        problems: [],
      });
    });

    it('are not clean without their observations', async () => {
      const trace = { id: 't', projectId: 'p', bookmarked: false, input: createPrompt('openai'), observations: ['g0'] };
      expect((await checkRecords(pipeline, [trace])).problems).toEqual([expect.stringContaining('no observations')]);
    });
  });
});

describe('files', () => {
  const log = toJsonLines([['commit']]);

  it('reads a directory at any depth, with its .gz files, and reports what it skipped', async () => {
    mkdirSync(join(tempDirectory, 'logs/monday'), { recursive: true });
    const files = [writeTempFile(log, 'logs/a.jsonl'), writeTempFile(gzipSync(log), 'logs/monday/b.jsonl.1.gz')];
    writeTempFile('# Logs', 'logs/README.md');
    writeTempFile('\0', 'logs/.DS_Store');
    symlinkSync('gone.jsonl', join(tempDirectory, 'logs/current'));
    const { code, stdout, stderr } = await runCli(['check', pipeline, join(tempDirectory, 'logs'), '--json']);
    expect([code, JSON.parse(stdout).violations.map((it) => it.file)]).toEqual([1, files]);
    expect(stderr).toMatch(/^Left out 2 files .*README\.md\.\n$/);
  });

  it('refuses a directory without logs', async () => {
    mkdirSync(join(tempDirectory, 'empty'));
    expect(await runCli(['check', pipeline, join(tempDirectory, 'empty')])).toMatchObject({ code: 2, stdout: '' });
  });

  it.each([
    ['is cut off', gzipSync(log).subarray(0, -9)],
    ['is not compressed', log],
  ])('reports a .gz file that %s', async (_what, content) => {
    const { code, stderr } = await runCli(['check', pipeline, writeTempFile(content, 'bad.jsonl.gz')]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('Not valid gzip')]);
  });
});

describe('the module', () => {
  const tools = "[{ name: 'commit', maxCalls: 1 }]";
  const getVerdicts = async (module, ...args) => (await checkRecords(module, [['commit', 'commit']], ...args)).found;

  it.each(['ts', 'mjs'])('may import server-only, in a .%s file that it imports too', async (extension) => {
    writeTempFile(`import 'server-only'; export const tools = ${tools};`, `tools.${extension}`);
    const source = `import 'server-only'; import { tools } from './tools.${extension}'; ${IMPORT}`;
    const module = writeTempFile(`${source} export default createRouterFromTools(tools);`, `server.${extension}`);
    expect(await getVerdicts(module)).toEqual(['1:commit:maxCalls']);
  });

  it('may export a policy', async () => {
    const source = `import { createPolicy } from ${JSON.stringify(resolveDistPath('core.js'))};`;
    expect(
      await getVerdicts(writeTempFile(`${source} export default createPolicy(${tools});`, 'policy.ts')),
    ).toHaveLength(1);
  });

  it.each(['ts', 'mjs'])("gets the command's copy of ToolRoute in a .%s file outside any project", (extension) => {
    const source = `import { createPolicy } from 'toolroute/core'; import { createRouterFromTools } from 'toolroute';`;
    const module = writeTempFile(`${source} export default createPolicy(${tools});`, `alone.${extension}`);
    expect(`${execFileSync(process.execPath, [resolveDistPath('cli.js'), 'graph', module])}`).toContain(
      'commit -> (anytime)',
    );
  });

  it('keeps the copy of its own project', async () => {
    mkdirSync(join(tempDirectory, 'app/node_modules/toolroute'), { recursive: true });
    writeTempFile(
      `${IMPORT} export const own = createRouterFromTools(${tools});`,
      'app/node_modules/toolroute/index.mjs',
    );
    writeTempFile('{ "exports": "./index.mjs" }', 'app/node_modules/toolroute/package.json');
    expect(await getVerdicts(writeTempFile("export { own } from 'toolroute';", 'app/router.ts'))).toHaveLength(1);
  });

  it('may build its router for each request, in a function that is called only when named', async () => {
    const module = writeTempFile(
      `${IMPORT} export async function routerFor({ session }) { return createRouterFromTools(${tools}); }
      export const eager = ({ session }) => session.user;`,
      'for-request.ts',
    );
    expect(await getVerdicts(module, '--export', 'routerFor')).toEqual(['1:commit:maxCalls']);
    expect((await runCli(['graph', module])).stderr).toContain('name a function that returns it with --export');
    expect((await runCli(['graph', module, '--export', 'eager'])).stderr).toContain('stubs');
  });
});
