import { dynamicTool, generateText, jsonSchema, type LanguageModel, type ToolSet, tool } from 'ai';
import { createRouterFromToolSet, type NextTools, nextTools, type Router } from 'toolroute';
import type { Policy } from 'toolroute/core';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

declare const model: LanguageModel;

export const tools = {
  edit: tool({ inputSchema: z.object({ path: z.string() }), execute: async ({ path }) => ({ files: [{ path }] }) }),
  runTests: tool({ inputSchema: z.object({ path: z.string() }), execute: async () => ({ exitCode: 0 }) }),
  commit: tool({ inputSchema: z.object({ message: z.string() }), execute: async () => ({ hash: 'a' }) }),
  ask: tool({ inputSchema: z.object({ question: z.string() }) }),
  dynamic: dynamicTool({ inputSchema: jsonSchema({}), execute: async () => 1 }),
};

const router = createRouterFromToolSet(
  tools,
  {
    runTests: {
      succeeded: ({ exitCode }) => expectTypeOf(exitCode).toEqualTypeOf<number>(),
      required: { after: ['edit'] },
      provenance: [{ fields: ['path'], from: ['<user>', { tool: 'edit', path: 'output.files.*.path' }] }],
      cases: { all: { when: ({ path }) => expectTypeOf(path).toEqualTypeOf<string>(), maxCalls: 1 } },
    },
    commit: {
      requires: [{ tool: 'runTests.all', since: ['edit'], latest: true }],
      checks: [({ message }) => expectTypeOf(message).toEqualTypeOf<string>()],
      once: { same: 'message', describeResult: ({ hash }) => hash satisfies string },
    },
    dynamic: { serial: 'id', checks: [({ id }: { id: string }) => id !== ''] },
  },
  { strictMode: true },
);
expectTypeOf(router.tools).toEqualTypeOf<typeof tools>();
router satisfies Router;
router satisfies Policy<keyof typeof tools>;
for (const result of (await generateText({ model, prompt: '', ...router.guide() })).staticToolResults) {
  if (result.toolName === 'commit') expectTypeOf(result.output).toEqualTypeOf<{ hash: string }>();
}

const ordered = createRouterFromToolSet(tools, {
  edit: { nextAllowed: ['runTests', 'ask'], entry: true },
  runTests: { nextAllowed: ['edit', 'commit'], nextWhen: ({ exitCode }) => (exitCode ? ['edit'] : ['commit']) },
  commit: { nextAllowed: [] },
  ask: { anytime: true },
});
expectTypeOf<keyof NextTools<typeof ordered, null>>().toEqualTypeOf<'edit' | 'ask' | 'dynamic'>();
expectTypeOf<keyof NextTools<typeof ordered, 'commit'>>().toEqualTypeOf<'ask' | 'dynamic'>();
expectTypeOf(nextTools(ordered, 'edit').runTests).toEqualTypeOf(tools.runTests);

// Streaming and synchronous tools.
createRouterFromToolSet(
  {
    stream: tool({
      inputSchema: z.object({}),
      async *execute() {
        yield { percent: 1 };
      },
    }),
    list: tool({ inputSchema: z.object({}), execute: () => ['a'] }),
  },
  {
    stream: { succeeded: (output) => expectTypeOf(output).toEqualTypeOf<{ percent: number }>() },
    list: { succeeded: (output) => expectTypeOf(output).toEqualTypeOf<string[]>() },
  },
);

// No rules, rules in a variable, and tools written in the call.
createRouterFromToolSet(tools, {});
const widened = { commit: { requires: ['runTests'], maxCalls: 1 } };
createRouterFromToolSet(tools, widened);
createRouterFromToolSet(tools, JSON.parse('{}'));
createRouterFromToolSet(tools, Object.fromEntries(['edit'].map((name) => [name, { maxCalls: 1 }])));
createRouterFromToolSet(
  { ...tools, count: tool({ inputSchema: z.object({ text: z.string() }), execute: ({ text }) => text.length }) },
  { count: { succeeded: (length) => expectTypeOf(length).toEqualTypeOf<number>() } },
);

// The names in a record with an index signature are left to the check at run time.
declare const untyped: ToolSet;
const loose = createRouterFromToolSet(untyped, {
  a: { nextAllowed: ['b'], requires: [{ tool: 'c', same: 'id' }], checks: [(input) => input.id !== ''] },
  b: { nextAllowed: [] },
});
expectTypeOf<keyof NextTools<typeof loose, 'a'>>().toEqualTypeOf<'b'>();
