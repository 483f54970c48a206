import { generateText, type LanguageModel, tool } from 'ai';
import { createRouterFromTools, defineFacts, defineTool, type NextTools } from 'toolroute';
import { createPolicy } from 'toolroute/core';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

declare const model: LanguageModel;

const contacts = defineFacts<true>('contacts');
const inputSchema = z.object({ orderId: z.string(), amount: z.number() });

export const find = defineTool({
  name: 'find',
  inputSchema: z.object({ queries: z.array(z.string()) }),
  execute(_input, { idempotencyKey }) {
    expectTypeOf(idempotencyKey).toEqualTypeOf<string | undefined>();
    return [{ email: 'a@example.com', orders: [{ id: 'a' }] }];
  },
});

const refund = defineTool({
  name: 'refund',
  inputSchema,
  once: 'orderId',
  requires: [{ tool: 'find', same: { orderId: 'output.*.orders.*.id' }, latest: true }],
  notAfter: [{ tool: 'find', same: { orderId: 'output.*.email' }, attempts: 'failed' }],
  limits: [
    { id: 'daily', max: 200, sum: 'amount', withinMs: 1000, per: ['tenant', 'customer'] },
    { max: 3, attempts: 'failed', since: ['<user>'] },
  ],
  checks: [{ description: 'The amount is positive.', test: ({ amount }) => amount > 0 }],
  execute(_input, { idempotencyKey, toolCallId }) {
    expectTypeOf(idempotencyKey).toEqualTypeOf<string>();
    return { id: toolCallId };
  },
});

// `execute` gets the key although `once` is written after it, and `describeResult` gets its output.
const credit = defineTool({
  name: 'credit',
  inputSchema,
  async execute(_input, { idempotencyKey }) {
    return { id: idempotencyKey };
  },
  once: {
    same: ['orderId', 'amount'],
    per: 'tenant',
    retryWithinMs: 1000,
    describeResult(output) {
      expectTypeOf(output).toEqualTypeOf<{ id: string }>();
      return output.id;
    },
  },
});

const send = defineTool({
  name: 'send',
  inputSchema: z.object({ to: z.string(), cc: z.array(z.string()).optional() }),
  provenance: [
    {
      fields: ['to', 'cc'],
      from: ['<user>', { tool: 'find', path: 'output.*.email' }, { tool: 'find', path: 'input.queries.*' }, contacts],
      normalize: (value) => value.trim(),
      mode: 'ask',
    },
  ],
  required: { after: ['refund', '<user>'], hint: 'Send a receipt.' },
  cases: {
    copy: {
      when: ({ cc }) => !!cc,
      provenance: [{ fields: ['cc'], from: [contacts] }],
      required: { after: ['credit'] },
    },
  },
});

// The SDK, which has no idempotency key, can call the router's tools.
const router = createRouterFromTools([find, refund, credit, send]);
expectTypeOf(router.tools.refund.execute).parameter(1).not.toHaveProperty('idempotencyKey');
await generateText({ model, prompt: '', ...router.guide({ maxReminders: 1 }) });
createPolicy([find, refund, credit, send]);

// A copy keeps `once`, and an existing tool can be given it.
const existing = tool({ inputSchema, execute: async ({ amount }) => amount });
createRouterFromTools([
  find,
  defineTool({ ...refund, execute: (_input, { idempotencyKey }) => ({ id: idempotencyKey }) }),
  defineTool({ ...existing, name: 'existing', once: ['orderId'], required: true }),
]);

// A tool with no nextAllowed is anytime, and so is its copy. One with an empty list is not.
const think = defineTool({ name: 'think', anytime: true, inputSchema });
const ordered = createRouterFromTools([
  defineTool({ name: 'open', nextAllowed: ['close', 'think'], inputSchema }),
  defineTool({ name: 'close', nextAllowed: [], inputSchema }),
  defineTool({ name: 'log', inputSchema }),
  defineTool({ ...find, maxCalls: 1 }),
  defineTool({ ...think, maxCalls: 1 }),
]);
expectTypeOf<keyof NextTools<typeof ordered, null>>().toEqualTypeOf<'open' | 'log' | 'find' | 'think'>();
expectTypeOf<keyof NextTools<typeof ordered, 'open'>>().toEqualTypeOf<'close' | 'log' | 'find' | 'think'>();
expectTypeOf<keyof NextTools<typeof ordered, 'close'>>().toEqualTypeOf<'log' | 'find' | 'think'>();
