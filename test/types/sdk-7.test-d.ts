import { anthropic } from '@ai-sdk/anthropic';
import type { MCPClient } from '@ai-sdk/mcp';
import { generateText, type InferToolInput, type InferToolOutput, type LanguageModel, ToolLoopAgent, tool } from 'ai';
import { createRouterFromToolSet, createRouterFromTools, defineTool } from 'toolroute';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { router } from './pipeline.test-d.js';

declare const model: LanguageModel;
declare const mcp: Awaited<ReturnType<MCPClient['tools']>>;

const wide = createRouterFromTools([
  defineTool({
    ...mcp.lookup,
    name: 'lookup',
    nextAllowed: ['pay'],
    checks: [({ orderId }: { orderId: string }) => orderId !== ''],
  }),
  defineTool({ ...anthropic.tools.webSearch_20250305(), name: 'web', anytime: true }),
  defineTool({
    name: 'pay',
    nextAllowed: [],
    requires: [{ tool: 'lookup', same: 'orderId' }],
    inputSchema: z.object({ orderId: z.string() }),
    contextSchema: z.object({ key: z.string() }),
    needsApproval: ({ orderId }) => orderId.length > 3,
    execute: ({ orderId }, { context }) => ({ receipt: orderId + context.key }),
    toModelOutput: ({ output }) => ({ type: 'text', value: output.receipt }),
  }),
]);

await generateText({ model, prompt: '', ...wide.guide(), toolsContext: { pay: { key: 'k' } } });
// @ts-expect-error The tool's context keeps its type.
await generateText({ model, prompt: '', tools: wide.tools, toolsContext: { pay: { key: 1 } } });

// MCP and provider tools in a tool set keep their types, and those of the tools beside them.
declare const client: MCPClient;
const schema = z.object({ orderId: z.string() });
const set = createRouterFromToolSet(
  {
    ...(await client.tools({
      schemas: { lookup: { inputSchema: schema, outputSchema: z.object({ total: z.number() }) } },
    })),
    untyped: mcp.untyped,
    web: anthropic.tools.webSearch_20250305(),
    pay: tool({ inputSchema: schema, contextSchema: z.object({ key: z.string() }), execute: () => 1 }),
  },
  {
    lookup: { succeeded: ({ total }) => expectTypeOf(total).toEqualTypeOf<number>() },
    untyped: { checks: [({ id }: { id: string }) => id !== ''] },
    pay: { requires: [{ tool: 'lookup', same: 'orderId' }], notAfter: ['web'] },
  },
);
expectTypeOf<InferToolInput<typeof set.tools.lookup>>().toEqualTypeOf<{ orderId: string }>();
expectTypeOf<InferToolOutput<typeof set.tools.web>[number]['url']>().toEqualTypeOf<string>();
await generateText({ model, prompt: '', ...set.guide(), toolsContext: { pay: { key: 'k' } } });
// @ts-expect-error The tool's context keeps its type.
await generateText({ model, prompt: '', tools: set.tools, toolsContext: { pay: { key: 1 } } });

const guidance = router.guide({
  toolApproval: {
    commit(input) {
      expectTypeOf(input).toEqualTypeOf<{ id: string }>();
      return 'user-approval';
    },
  },
});
const agent = new ToolLoopAgent({ model, ...guidance });
expectTypeOf(agent.tools.search).toEqualTypeOf(router.tools.search);

const { finalStep } = await generateText({ model, prompt: '', runtimeContext: { tenant: 'a' }, ...router.guide() });
expectTypeOf(finalStep.runtimeContext).toEqualTypeOf<{ tenant: string }>();
