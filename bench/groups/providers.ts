// The loop that an app writes on a provider's own SDK. The clients are real, and their `fetch` responds from memory.
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { z } from 'zod';
import { runToolCalls as runAnthropicCalls } from '../../dist/anthropic.js';
import type { Run } from '../../dist/core.js';
import { runToolCalls as runOpenAiCalls } from '../../dist/openai.js';
import { createRequestBody, describeTurns, type Format, getIllegalCalls, OPENAI_CHAT } from '../support/history.ts';
import { type Call, createShopPolicy, execute, getToolFields, type Input, ORDER_RULES } from '../support/shop.ts';
import { createCostReport, createCostRow, type Report, type Row } from '../support/table.ts';
import { repeat, timeVariants } from '../support/timing.ts';
import { type RunCalls, verifyVariant } from '../support/verify.ts';

interface Host {
  readonly format: Format<object>;
  /** Wraps a message as the provider's response. */
  respond(message: object): object;
  /** Calls the model until it makes no tool call. With no `run`, the app executes each call itself. */
  loop(body: string, run?: Run): Promise<void>;
}

let responses: object[] = [];

const fetch = async (): Promise<Response> => Response.json(responses.shift());
const CLIENT = { apiKey: 'none', baseURL: 'http://127.0.0.1', fetch };
const handlers = Object.fromEntries(ORDER_RULES.map(({ name }) => [name, execute]));
const toolSchemas = ORDER_RULES.map(({ name }) => {
  const { description, inputSchema } = getToolFields(name);
  return { name, description, schema: { ...z.toJSONSchema(inputSchema), type: 'object' as const } };
});
const executeAsJson = async (input: unknown): Promise<string> => JSON.stringify(await execute(input as Input));

function createAnthropicHost(): Host {
  const client = new Anthropic({ ...CLIENT, openTelemetry: false });
  const tools = toolSchemas.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema }));
  const createResultBlock = (tool_use_id: string, content: string) => ({
    type: 'tool_result' as const,
    tool_use_id,
    content,
  });
  return {
    format: {
      text: (role, text) => ({ role, content: [{ type: 'text', text }] }),
      call: (id, { name, input }) => ({ role: 'assistant', content: [{ type: 'tool_use', id, name, input }] }),
      result: (id, _call, output) => ({ role: 'user', content: [createResultBlock(id, JSON.stringify(output))] }),
    },
    respond: (message) => message,
    async loop(body, run) {
      const messages: Anthropic.MessageParam[] = JSON.parse(body);
      for (;;) {
        const message = await client.messages.create({ model: 'scripted', max_tokens: 1000, tools, messages });
        const calls = message.content.filter((block) => block.type === 'tool_use');
        if (!calls.length) return;
        const content = run
          ? await runAnthropicCalls(run, message, handlers, { messages })
          : await Promise.all(calls.map(async ({ id, input }) => createResultBlock(id, await executeAsJson(input))));
        messages.push({ role: 'assistant', content: message.content }, { role: 'user', content });
      }
    },
  };
}

function createOpenAiHost(): Host {
  const client = new OpenAI(CLIENT);
  const tools = toolSchemas.map(({ schema, ...tool }) => ({
    type: 'function' as const,
    function: { ...tool, parameters: schema },
  }));
  return {
    format: OPENAI_CHAT,
    respond: (message) => ({ choices: [{ message }] }),
    async loop(body, run) {
      const messages: OpenAI.ChatCompletionMessageParam[] = JSON.parse(body);
      for (;;) {
        const completion = await client.chat.completions.create({ model: 'scripted', tools, messages });
        const message = completion.choices[0]?.message;
        if (!message?.tool_calls) return;
        const calls = message.tool_calls.filter((call) => call.type === 'function');
        const results = run
          ? await runOpenAiCalls(run, completion, handlers, { messages })
          : await Promise.all(
              calls.map(async ({ id, function: called }) => ({
                role: 'tool' as const,
                tool_call_id: id,
                content: await executeAsJson(JSON.parse(called.arguments)),
              })),
            );
        messages.push(message, ...results);
      }
    },
  };
}

export async function measure(): Promise<Report> {
  const rows: Row[] = [];
  const policy = createShopPolicy('every');
  for (const [name, { format, respond, loop }] of Object.entries({
    Anthropic: createAnthropicHost(),
    OpenAI: createOpenAiHost(),
  })) {
    const createResponses = (calls: readonly Call[]): object[] =>
      [...calls.map((call, index) => format.call(`call-${index}`, call)), format.text('assistant', 'Done.')].map(
        respond,
      );
    for (const turnCount of [0, 500]) {
      const body = createRequestBody(format, turnCount);
      const createRunner =
        (createRun?: () => Run): RunCalls =>
        (calls) => {
          responses = createResponses(calls);
          return loop(body, createRun?.());
        };
      const guarded = createRunner(() => policy.createRun());
      const toolRoute = repeat(await verifyVariant(name, guarded, { illegal: getIllegalCalls(turnCount, 'every') }));
      const rounds = await timeVariants(
        { toolRoute, bare: repeat(await verifyVariant(name, createRunner(), {})) },
        1.25,
      );
      const work = `${name} SDK, ${describeTurns(turnCount)}`;
      rows.push(createCostRow(work, rounds, ['toolRoute', 'bare'], 'no guard'));
    }
  }
  return createCostReport(rows, 1);
}
