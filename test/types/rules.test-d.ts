import { type InferToolInput, type InferToolOutput, jsonSchema } from 'ai';
import { createRouterFromTools, defineFacts, defineTool, type NextTools, type SDKToolFor } from 'toolroute';
import { createPolicy, type Policy } from 'toolroute/core';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

export const orders = defineFacts<{ status: string }>('orders');

export const getOrder = defineTool({
  name: 'get_order',
  anytime: true,
  retryable: true,
  limits: [{ max: 2, since: ['<user>'] }, { max: 3, same: '*', attempts: true }, { max: 5 }],
  inputSchema: z.object({ id: z.string() }),
  execute: async ({ id }) => ({ id, status: 'pending', total: 1 }),
  remember(output, facts, input) {
    expectTypeOf(output).toEqualTypeOf<{ id: string; status: string; total: number }>();
    expectTypeOf(input).toEqualTypeOf<{ id: string }>();
    expectTypeOf(facts(orders)).toEqualTypeOf<Map<string, { status: string }>>();
  },
});

export const refund = defineTool({
  name: 'refund',
  anytime: true,
  mode: 'ask',
  serial: 'id',
  retryable: (error) => error instanceof RangeError,
  requires: [
    {
      allOf: ['get_order', { tool: '<user>', since: [{ tool: 'get_order', same: 'id' }] }],
      id: 'agreed',
      hint: 'Ask.',
    },
    { tool: 'get_order', same: { amount: 'output.total' }, withinMs: 60_000 },
  ],
  notAfter: [{ tool: 'shell.commit', attempts: true, mode: 'warn' }],
  limits: [
    { id: 'budget', max: 100, sum: 'amount', same: 'id' },
    { max: 9, sum: 'items.length' },
  ],
  inputSchema: z.object({ id: z.string(), amount: z.number(), items: z.array(z.string()) }),
  // Unlike an output, the input has its type before `execute`.
  checks: [
    (input, facts) => facts(orders).get(input.id)?.status === 'pending' || 'Only a pending order.',
    { id: 'small', mode: 'warn', test: ({ amount }) => expectTypeOf(amount).toEqualTypeOf<number>() },
  ],
  execute: async ({ amount }) => ({ amount }),
});

export const shell = defineTool({
  name: 'shell',
  serial: true,
  inputSchema: z.object({ command: z.string() }),
  execute: async ({ command }) => ({ exitCode: command.length }),
  cases: {
    test: {
      when: ({ command }) => expectTypeOf(command).toEqualTypeOf<string>(),
      succeeded: ({ exitCode }) => expectTypeOf(exitCode).toEqualTypeOf<number>(),
    },
    commit: {
      when: ({ command }) => command.includes('git commit'),
      requires: [{ tool: 'shell.test', since: ['refund'] }, 'get_order'],
      limits: [{ max: 1, same: 'command' }],
      checks: [({ command }) => expectTypeOf(command).toEqualTypeOf<string>()],
    },
  },
});

export const shop = createRouterFromTools([getOrder, refund, shell]);

// A policy takes them too, beside plain tools, and a copy with more rules keeps its types.
const mixed = createPolicy([
  getOrder,
  { ...refund, checks: [({ amount }) => expectTypeOf(amount).toEqualTypeOf<number>()] },
  shell,
  { name: 'plain', anytime: true, requires: [{ tool: 'shell.test', same: { code: 'output.exitCode' } }] },
]);
expectTypeOf(mixed).toEqualTypeOf<Policy<'get_order' | 'refund' | 'shell' | 'plain'>>();

// A copy keeps its cases, and a tool may be written in the array.
createRouterFromTools([
  getOrder,
  refund,
  defineTool({ ...shell, nextAllowed: [] }),
  defineTool({
    name: 'git',
    anytime: true,
    inputSchema: z.object({ force: z.boolean() }),
    cases: { force: { when: ({ force }) => force, notAfter: ['git.force'] } },
  }),
]);

// Functions that are shared between tools, and know only some of the fields, take nothing from the tool's types.
const hasId = (input: { id: string }) => input.id !== '';
const shared = defineTool({
  name: 'shared',
  anytime: true,
  inputSchema: z.object({ id: z.string(), n: z.number() }),
  checks: [hasId],
  execute: async ({ id, n }) => ({ id, twice: n * 2 }),
  remember: hasId,
  cases: { named: { when: hasId, succeeded: hasId } },
});
expectTypeOf<InferToolInput<SDKToolFor<typeof shared>>>().toEqualTypeOf<{ id: string; n: number }>();
expectTypeOf<InferToolOutput<SDKToolFor<typeof shared>>>().toEqualTypeOf<{ id: string; twice: number }>();

// A tagged input narrows, and a field that one branch has can be named.
const pay = defineTool({
  name: 'pay',
  anytime: true,
  serial: 'iban',
  inputSchema: z.union([z.object({ by: z.literal('cash') }), z.object({ by: z.literal('bank'), iban: z.string() })]),
  checks: [(input) => input.by === 'cash' || input.iban.startsWith('DE')],
});
createRouterFromTools([pay]);

// An input of unknown type, as an MCP tool has, takes any annotation.
const mcp = defineTool({
  name: 'mcp',
  anytime: true,
  serial: 'id',
  inputSchema: jsonSchema({}),
  checks: [hasId, (input) => input.id !== ''],
});
expectTypeOf<InferToolInput<SDKToolFor<typeof mcp>>>().toBeUnknown();
createRouterFromTools([mcp]);

// Names that are only known as strings are left to the check at run time.
declare const text: string;
const wide = defineTool({
  name: 'wide',
  nextAllowed: [text],
  serial: text,
  requires: [text, { tool: text, same: text, since: [text] }],
  limits: [{ max: 1, sum: text }],
  inputSchema: z.object({}),
});
const last = defineTool({ name: 'last', nextAllowed: ['wide'], inputSchema: z.object({}) });
const untypedNamesRouter = createRouterFromTools([wide, last]);
expectTypeOf<keyof NextTools<typeof untypedNamesRouter, null>>().toEqualTypeOf<'wide' | 'last'>();
