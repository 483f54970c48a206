// Same format as mistakes.test-d.ts, compiled with noUncheckedIndexedAccess.
import type { MCPClient } from '@ai-sdk/mcp';
import { generateText, type LanguageModel, tool } from 'ai';
import { createRouterFromToolSet, defineTool } from 'toolroute';
import { z } from 'zod';

declare const model: LanguageModel;
declare const mcp: Awaited<ReturnType<MCPClient['tools']>>;

const { tools } = createRouterFromToolSet(mcp, { merge: { requires: [{ tool: 'review', same: 'id' }] } });
await generateText({ model, prompt: '', tools });

const placeholder = tool({ inputSchema: z.object({}) });
const router = createRouterFromToolSet(
  { review: mcp.review ?? placeholder, merge: mcp.merge ?? placeholder },
  { merge: { requires: ['review'] } },
  { strictMode: true },
);
const activeTools = (['review', 'merge'] as const).filter((name) => name in mcp);
await generateText({ model, prompt: '', ...router.createRun().guide({ activeTools }) });

if (mcp.review) defineTool({ ...mcp.review, name: 'review' });

defineTool({ ...mcp.review, name: 'review' }); // inputSchema
createRouterFromToolSet({ review: mcp.review }, {}); // undefined
