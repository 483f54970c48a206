import * as ai from 'ai';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { createRouterFromToolSet, defineTool, nextTools } from '../../src/index.js';
import { createConversation, createOrderCall, findParts } from '../support/conversation.js';
import { connectMcpTools } from '../support/mcp-tools.js';
import { createScriptedModel, getSentToolNames, SDK_MAJOR } from '../support/model.js';
import { loops } from '../support/sdk.js';

const { createAnthropic } = await import(SDK_MAJOR === 7 ? '@ai-sdk/anthropic' : `anthropic-${SDK_MAJOR}`);

const inputSchema = z.looseObject({});

/** SDK tools that append their names to `executed`. */
function createTools(...names) {
  const executed: string[] = [];
  const entries = names.map((name) => [name, ai.tool({ inputSchema, execute: async () => executed.push(name) })]);
  return { tools: Object.fromEntries(entries), executed };
}

/** A strict router, and its violations as `tool:reason`. */
function createRouter(tools, rules) {
  const violations: string[] = [];
  const onViolation = ({ next, reason }) => violations.push(`${next}:${reason}`);
  const router: any = createRouterFromToolSet(tools, rules, { strictMode: true, warn() {}, onViolation });
  return { router, violations };
}

describe.each(Object.keys(loops))('%s', (loop) => {
  const runScript = (script, settings) => createConversation(loop).sendMessage(script, settings);

  it('enforces the rules, and routes the other tools with none', async () => {
    const { tools, executed } = createTools('edit', 'runTests', 'commit');
    const { router, violations } = createRouter(tools, {
      commit: { requires: [{ tool: 'runTests', since: ['edit'] }] },
    });
    await runScript(['runTests', 'edit', 'commit', 'runTests', 'commit'], { tools: router.tools });
    expect(executed).toEqual(['runTests', 'edit', 'runTests', 'commit']);
    expect(violations).toEqual(['commit:requires']);
  });

  it("sends the model the same tools as the record does, including a provider's", async () => {
    const tools = {
      ...createTools('edit').tools,
      web_search: createAnthropic().tools.webSearch_20250305({ maxUses: 2 }),
    };
    const { router, violations } = createRouter(tools, { edit: { notAfter: ['web_search'] } });
    const requestedTools: any[] = [];
    for (const toolSet of [tools, router.tools]) {
      const model = createScriptedModel([[{ tool: 'web_search', input: { query: 'a' }, result: [] }, 'edit'], 'edit']);
      await loops[loop]({ model, prompt: 'go', tools: toolSet });
      requestedTools.push(model.requests[0].tools);
    }
    expect(requestedTools[0][1]).toMatchObject({ name: 'web_search', args: { maxUses: 2 } });
    // By the identity of an empty `providerOptions`, `guide()` recognizes a guarded tool.
    expect(requestedTools[1]).toEqual([{ ...requestedTools[0][0], providerOptions: {} }, requestedTools[0][1]]);
    expect(violations).toContain('edit:notAfter');
  });

  it('keeps inherited, private and non-enumerable fields', async () => {
    class Counter {
      #count = 0;
      get inputSchema() {
        return inputSchema;
      }
      get description() {
        return `Counts from ${this.#count}`;
      }
      // Resembles the rule `checks`.
      check() {
        return ++this.#count;
      }
      execute() {
        return this.check();
      }
    }
    const counter = new Counter();
    const hidden = Object.defineProperty({ inputSchema }, 'execute', { value: () => 'hidden' });
    const { router, violations } = createRouter({ counter, hidden }, { counter: { maxCalls: 2 } });
    const model = createScriptedModel(['counter', 'counter', 'counter', 'hidden']);
    const result = await loops[loop]({ model, prompt: 'go', tools: router.tools });
    expect(findParts(result, 'tool-result').map(({ output }) => output)).toEqual([1, 2, 'hidden']);
    expect(violations).toEqual(['counter:maxCalls']);
    expect(model.requests[0].tools[0].description).toBe('Counts from 0');
    expect(counter.execute()).toBe(3);
  });

  it('guards MCP tools', async () => {
    const refunded: number[] = [];
    const tools = await connectMcpTools(refunded);
    // The installed MCP client is the one for ai 7. ai 5 accepts neither its schemas nor its toModelOutput.
    for (const tool of SDK_MAJOR === 5 ? Object.values<any>(tools) : []) {
      Object.assign(tool, { inputSchema: ai.jsonSchema(tool.inputSchema.jsonSchema), toModelOutput: undefined });
    }
    const { router, violations } = createRouter(tools, { refund: { requires: [{ tool: 'lookup', same: 'orderId' }] } });
    await runScript([createOrderCall('lookup', 1), createOrderCall('refund', 2), createOrderCall('refund', 1)], {
      tools: router.tools,
    });
    expect([refunded, violations]).toEqual([[1], ['refund:requires']]);
  });

  it('keeps a tool locked if the one that it requires is an inactive placeholder', async () => {
    const { tools, executed } = createTools('merge', 'search');
    const { router } = createRouter(
      { ...tools, review: ai.tool({ inputSchema }) },
      { merge: { requires: ['review'] } },
    );
    const model = createScriptedModel(['review', 'merge', 'search']);
    await loops[loop]({ model, prompt: 'go', ...router.createRun().guide({ activeTools: Object.keys(tools) }) });
    expect(executed).toEqual(['search']);
    expect(getSentToolNames(model).flat()).not.toContain('review');
  });
});

it('gives nextTools the order, in which a tool with no rules is anytime', () => {
  const { tools } = createTools('open', 'close', 'think');
  const { router } = createRouter(tools, { open: { nextAllowed: ['close'] }, close: { nextAllowed: [] } });
  expect(Object.keys(nextTools(router, 'open'))).toEqual(['close', 'think']);
});

it("does not modify the tools, and reads no rules from the prototype for a tool named 'constructor'", () => {
  const tools = Object.freeze({ constructor: Object.freeze({ inputSchema }), ask: Object.freeze({ inputSchema }) });
  const { router } = createRouter(tools, { ask: { maxCalls: 1 } });
  expect(Object.keys(router.tools)).toEqual(['constructor', 'ask']);
});

it.each([
  [
    'a rule for a missing tool',
    { edit: { inputSchema } },
    { eidt: {} },
    "no tool 'eidt', but rules.eidt is set. It has: edit.",
  ],
  ['a rule for an inherited key', { edit: { inputSchema } }, { toString: {} }, "no tool 'toString'"],
  ['an undefined tool', { edit: undefined }, {}, 'tools.edit: expected object, got undefined.'],
  ['a tool with no schema', { edit: {} }, {}, "Tool 'edit' has no inputSchema."],
  ['a misspelt rule', { edit: { inputSchema } }, { edit: { requiers: [] } }, 'rules.edit.requiers is not a rule.'],
  ['a name among the rules', { edit: { inputSchema } }, { edit: { name: 'a' } }, 'rules.edit.name is not a rule.'],
  ['rules that are a list', { edit: { inputSchema } }, { edit: ['a'] }, 'rules.edit: expected object, got array.'],
  ['tools that are a list', [{ inputSchema }], {}, 'tools: expected object, got array.'],
  ['no rules argument', { edit: { inputSchema } }, undefined, 'rules: expected object, got undefined.'],
])('rejects %s', (_case, tools, rules, message) => {
  expect(() => createRouter(tools, rules)).toThrow(message);
});

it('rejects a definition that spreads a missing MCP tool', async () => {
  const tools = await connectMcpTools([]);
  expect(() => defineTool({ ...tools.lokup, name: 'lookup' })).toThrow(/'lookup' has no inputSchema.* is undefined/);
});
