import { generateText, isStepCount } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

// Each tool says what may follow it.
const inputSchema = z.object({ file: z.string() });
const search = defineTool({ name: 'search', entry: true, nextAllowed: ['review'], inputSchema, execute: () => 'read' });
const review = defineTool({ name: 'review', nextAllowed: ['commit'], inputSchema, execute: () => 'reviewed' });
const commit = defineTool({ name: 'commit', nextAllowed: [], inputSchema, execute: () => 'committed' });

export const router = createRouterFromTools([search, review, commit], { strictMode: true });

// A scripted model. It tries to commit before the review.
const model = new MockLanguageModelV4({
  doGenerate: ['search', 'commit', 'review', 'commit'].map((toolName, step) => ({
    content: [{ type: 'tool-call', toolName, toolCallId: `call-${step}`, input: '{"file":"app.ts"}' }],
    finishReason: { unified: 'tool-calls', raw: undefined },
    usage: { inputTokens: {}, outputTokens: {} } as never,
    warnings: [],
  })),
});

const result = await generateText({ model, tools: router.tools, prompt: 'Fix the bug.', stopWhen: isStepCount(4) });

console.log(result.toolResults.map(({ output }) => output).join(', '));
