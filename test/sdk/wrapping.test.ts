import { jsonSchema, streamText, tool } from 'ai';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod-3';
import { ToolRouteViolation } from '../../src/index.js';
import { createConversation, createOrderCall, findParts } from '../support/conversation.js';
import { connectMcpTools } from '../support/mcp-tools.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { loops } from '../support/sdk.js';

const withReview = (fields) => buildRouter({ ...PIPELINE, review: { ...PIPELINE.review, ...fields } });

describe.each(Object.keys(loops))('%s', (loop) => {
  const runScript = (script, tools, more = {}) => createConversation(loop).sendMessage(script, { tools, ...more });

  it('shows the model exactly what the bare tool would', async () => {
    const bare = tool({
      description: 'Reviews',
      inputSchema: z.object({ path: z.string().describe('A file') }),
      strict: true,
      inputExamples: [{ input: { path: 'a.ts' } }],
      providerOptions: { test: { cache: true } },
      execute: async ({ path }) => ({ path, at: new Date(0) }),
    });
    const requests: any[] = [];
    const { router } = buildRouter({ review: { ...bare, anytime: true, succeeded: () => true } });
    for (const tools of [{ review: bare }, router.tools]) {
      const model = createScriptedModel([{ tool: 'review', input: { path: 'b.ts' } }]);
      await loops[loop]({ model, prompt: 'go', tools });
      requests.push(JSON.stringify(model.requests.map(({ tools, prompt }) => ({ tools, prompt }))));
    }
    expect(requests[1]).toBe(requests[0]);
  });

  it('gives the body its input, id, messages and context', async () => {
    const execute = vi.fn(async (..._args) => 'done');
    const context = { tenant: 'acme' };
    const { router } = buildRouter({ a: { anytime: true, execute, contextSchema: z.object({ tenant: z.string() }) } });
    const [given, seen] =
      SDK_MAJOR === 7
        ? [{ toolsContext: { a: context } }, { context }]
        : [{ experimental_context: context }, { experimental_context: context }];
    await runScript([{ tool: 'a', id: 'one', input: { n: 1 } }], router.tools, given);
    expect(execute.mock.calls).toMatchObject([
      [{ n: 1 }, { toolCallId: 'one', messages: [{ role: 'user' }], ...seen }],
    ]);
  });

  it('gives the body the abort signal, and counts it if it returns anyway', async () => {
    const controller = new AbortController();
    const { promise: aborted, resolve } = Promise.withResolvers();
    async function execute(_input, { abortSignal }) {
      controller.abort();
      resolve(abortSignal.aborted);
    }
    const run = withReview({ execute }).router.createRun();
    await runScript(['search', 'review'], run.tools, { abortSignal: controller.signal }).catch(() => {});
    expect(await aborted).toBe(true);
    await vi.waitFor(() => expect(run.prev).toBe('review'));
  });

  it("calls the tool's own onInputAvailable", async () => {
    const onInputAvailable = vi.fn();
    await runScript(['search', { tool: 'review', input: { n: 1 } }], withReview({ onInputAvailable }).router.tools);
    expect(onInputAvailable.mock.calls).toMatchObject([[{ input: { n: 1 }, toolCallId: 'call-1-0' }]]);
  });

  it("hands the SDK the body's own error, and a violation as a tool error that the model reads", async () => {
    const failure = new Error('down');
    const { router, violations } = withReview({ execute: () => Promise.reject(failure) });
    const model = createScriptedModel(['search', 'review', 'commit']);
    const errors = findParts(await loops[loop]({ model, prompt: 'go', tools: router.tools }), 'tool-error');
    expect(errors[0].error).toBe(failure);
    expect(ToolRouteViolation.isInstance(errors[1].error)).toBe(true);
    expect(model.requests[3].prompt.at(-1).content[0].output).toEqual({
      type: 'error-text',
      value: violations[0].message,
    });
  });

  it.skipIf(SDK_MAJOR === 5)('awaits an async toModelOutput, and gives it the whole call', async () => {
    const toModelOutput = async ({ input, output }) => ({ type: 'text', value: `${input.n}: ${output}` });
    const { messages } = await runScript(
      ['search', { tool: 'review', input: { n: 1 } }],
      withReview({ toModelOutput }).router.tools,
    );
    expect(messages[3].content[0].output).toEqual({ type: 'text', value: '1: review done' });
  });

  it.each([
    ['ends', async () => 'fine', []],
    ['throws', () => Promise.reject(new Error('down')), ['commit:order']],
    ['ends in a failure', async () => ({ isError: true }), ['commit:order']],
  ])('evaluates a streaming tool that %s', async (_, end, expected) => {
    async function* execute() {
      yield 'reading';
      yield await end();
    }
    for (const body of [execute, () => execute()]) {
      const { router, verdicts } = withReview({ execute: body });
      await runScript(['search', 'review', 'commit'], router.createRun().tools);
      expect(verdicts()).toEqual(expected);
    }
  });

  it.each([
    ['zod 4', z.object({ orderId: z.number() })],
    ['zod 3', z3.object({ orderId: z3.number() })],
    [
      'JSON Schema',
      jsonSchema(
        { type: 'object', properties: { orderId: { type: 'number' } } },
        {
          validate: (value: any) =>
            typeof value.orderId === 'number' ? { success: true, value } : { success: false, error: new Error('bad') },
        },
      ),
    ],
  ])('takes a %s schema, and counts no invalid call', async (_, inputSchema) => {
    const { router, ran, verdicts } = buildRouter({
      lookup: { ...REFUNDS.lookup, inputSchema },
      refund: { ...REFUNDS.refund, inputSchema },
    });
    const model = createScriptedModel([
      createOrderCall('lookup', '1'),
      createOrderCall('refund', 1),
      createOrderCall('lookup', 1),
      [createOrderCall('refund', '1'), createOrderCall('refund', 1)],
    ]);
    await loops[loop]({ model, prompt: 'go', tools: router.tools });
    expect([ran, verdicts()]).toEqual([['lookup', 'refund'], ['refund:requires']]);
    expect(model.requests[0].tools[0].inputSchema.properties).toEqual({ orderId: { type: 'number' } });
  });

  // The installed MCP client is the one for ai 7, and ai 5 calls its toModelOutput in another way.
  it.skipIf(SDK_MAJOR === 5)('guards MCP tools, whose returned errors unlock nothing in later requests', async () => {
    const refunded: number[] = [];
    const { lookup, refund } = await connectMcpTools(refunded);
    const { router, verdicts } = buildRouter({
      lookup: { ...lookup, ...REFUNDS.lookup },
      refund: { ...refund, ...REFUNDS.refund },
    });
    const chat = createConversation(loop);
    await chat.sendMessage(
      [[createOrderCall('lookup', 0), createOrderCall('lookup', 1)], createOrderCall('refund', 0)],
      { tools: router.tools },
    );
    const { messages } = await chat.sendMessage([createOrderCall('refund', 1), createOrderCall('refund', 0)], {
      tools: router.tools,
    });
    expect([refunded, verdicts()]).toEqual([[1], ['refund:requires', 'refund:requires']]);
    expect(messages[1].content[0].output).toEqual({ type: 'content', value: [{ type: 'text', text: 'refund 1' }] });
  });
});

it("streams a tool's preliminary results", async () => {
  async function* execute() {
    yield* ['reading', 'read'];
  }
  const { tools } = buildRouter({ review: { anytime: true, execute } }).router;
  const parts: any[] = await Array.fromAsync(
    streamText({ model: createScriptedModel(['review']), prompt: 'go', tools }).fullStream,
  );
  expect(
    parts.filter(({ type }) => type === 'tool-result').map(({ output, preliminary }) => [output, !!preliminary]),
  ).toEqual([
    ['reading', true],
    ['read', true],
    ['read', false],
  ]);
});

it('has a zod schema turned into JSON Schema once, however many steps and requests there are', async () => {
  // The calls give a path, so only the conversion asks for the default.
  const fallback = vi.fn(() => '.');
  const { router } = buildRouter({
    read: { anytime: true, inputSchema: z.object({ path: z.string().default(fallback) }) },
  });
  const read = { tool: 'read', input: { path: 'a.ts' } };
  const request = (script) =>
    loops.generateText({ model: createScriptedModel(script), prompt: 'go', tools: router.tools });
  await request([]);
  expect(fallback).toHaveBeenCalled();
  fallback.mockClear();
  await request([read, read]);
  expect(fallback).not.toHaveBeenCalled();
});
