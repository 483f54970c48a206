import Anthropic from '@anthropic-ai/sdk';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { McpServer as OldServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { McpServer } from '@modelcontextprotocol/server';
import { createAgent, tool } from 'langchain';
import OpenAI from 'openai';
import { guardRunner, runToolCalls as runAnthropic } from 'toolroute/anthropic';
import { createPolicy, type RunStore } from 'toolroute/core';
import { getIdempotencyKey, toolRouteMiddleware } from 'toolroute/langchain';
import { guardServer } from 'toolroute/mcp';
import { runToolCalls as runOpenAI } from 'toolroute/openai';
import { z } from 'zod';
import { router } from './pipeline.js';

declare const store: RunStore;
const policy = createPolicy([
  { name: 'quote', nextAllowed: ['pay'] },
  { name: 'pay', nextAllowed: [] },
]);
const handlers = { quote: ({ item }: { item: string }) => ({ item, price: 5 }), pay: async () => 'paid' };
const model = 'any';

for (const source of [policy, policy.createRun(), router, router.createRun()]) {
  const anthropic = new Anthropic();
  const messages: Anthropic.MessageParam[] = [];
  const message = await anthropic.messages.create({ model, max_tokens: 9, messages });
  messages.push({ role: 'user', content: await runAnthropic(source, message, handlers, { messages }) });

  const beta: Anthropic.Beta.BetaMessageParam[] = [];
  const reply = await anthropic.beta.messages.create({ model, max_tokens: 9, messages: beta });
  beta.push({ role: 'user', content: await runAnthropic(source, reply, handlers, { messages: beta }) });

  const tools = [betaZodTool({ name: 'pay', description: '', inputSchema: z.object({}), run: handlers.pay })];
  const params = { model, max_tokens: 9, messages: beta, tools };
  (await guardRunner(source, anthropic.beta.messages.toolRunner(params))).stop_reason;
  for await (const stream of guardRunner(source, anthropic.beta.messages.toolRunner({ ...params, stream: true }))) {
    stream.finalMessage();
  }

  const openai = new OpenAI();
  const input: OpenAI.Responses.ResponseInput = [];
  const response = await openai.responses.create({ model, input });
  input.push(...(await runOpenAI(source, response, handlers, { messages: input })));

  const chat: OpenAI.ChatCompletionMessageParam[] = [];
  const completion = await openai.chat.completions.create({ model, messages: chat });
  chat.push(...(await runOpenAI(source, completion, handlers, { messages: chat })));
  // @ts-expect-error A completion is answered by messages.
  input.push(...(await runOpenAI(source, completion, handlers)));
  // @ts-expect-error It is another provider's.
  await runAnthropic(source, completion, handlers);

  const agent = createAgent({ model, tools: [], middleware: [toolRouteMiddleware(source)] });
  (await agent.invoke({ messages: [{ role: 'user', content: 'Go.' }] })).messages.at(-1)?.text;
}

toolRouteMiddleware(policy, ({ configurable }) => ({ store, id: `shop:${configurable?.thread_id}` }));

toolRouteMiddleware<{ customer: string }>(policy, ({ context }) => ({ store, keys: { customer: context.customer } }));
tool((_input, runtime): string => getIdempotencyKey(runtime), { name: 'pay', schema: z.object({}) });

const info = { name: 'shop', version: '1.0.0' };
guardServer(new McpServer(info), policy, { store, conversation: ({ http }) => http?.authInfo?.token }).registerTool;
guardServer(new OldServer(info), router, { store, conversation: ({ authInfo }) => authInfo?.token }).registerTool;
guardServer(new McpServer(info), policy, { sharedStore: store, keys: ({ http }) => ({ user: http?.authInfo?.token }) });
// @ts-expect-error Version 1 has no such field.
guardServer(new OldServer(info), policy, { conversation: ({ mcpReq }) => mcpReq.id });
// @ts-expect-error It has no registered tools.
guardServer(new McpServer(info).server, policy);
