import { describe, expect, it } from 'vitest';
import { memoryStore } from '../../src/testing.js';
import { createScriptedModel, getSentToolNames } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { createSlowStore } from './guide-support.js';

const call = (tool, input) => ({ tool, input });
const pay = (input) => call('pay', input);
const isLarge = ({ amount }) => amount > 10;

/**
 * The rules of `pay`, and what the model is told. After the script, `pay` is hidden, unless there is a `legal` input:
 * then it is exposed, and that input runs where the `illegal` one is refused.
 */
const RULES: Record<string, any> = {
  requires: { rules: { requires: ['quote'] }, description: "requires 'quote'", script: [] },
  'requires, with same': {
    rules: { requires: [{ tool: 'quote', same: 'id' }] },
    description: "requires 'quote' with the same id",
    script: [call('quote', { id: 1 })],
    illegal: { id: 2 },
    legal: { id: 1 },
  },
  'requires, with same and no call yet': {
    rules: { requires: [{ tool: 'quote', same: 'id' }] },
    description: "requires 'quote' with the same id",
    script: [],
  },
  'requires, gone stale': {
    rules: { requires: [{ tool: 'quote', since: ['edit'] }] },
    description: "requires 'quote' since 'edit'",
    script: ['quote', 'edit'],
  },
  'requires, gone stale for one value': {
    rules: { requires: [{ tool: 'quote', since: [{ tool: 'edit', same: 'id' }] }] },
    description: "requires 'quote' since 'edit' with the same id",
    script: ['quote', call('edit', { id: 1 })],
    illegal: { id: 1 },
    legal: { id: 2 },
  },
  "requires the user's answer": {
    rules: { requires: [{ tool: '<user>', since: ['quote'] }] },
    description: "requires a user message since 'quote'",
    script: ['quote'],
  },
  'requires, within a time': {
    rules: { requires: [{ tool: 'quote', withinMs: 60_000 }] },
    description: "requires 'quote' within 60 s",
    script: [],
  },
  allOf: {
    rules: { requires: [{ allOf: ['quote', 'edit'] }] },
    description: "requires 'quote' and 'edit'",
    script: ['quote'],
  },
  anyOf: {
    rules: { requires: [{ anyOf: ['edit', { tool: 'quote', same: 'id' }] }] },
    description: "requires 'edit' or 'quote' with the same id",
    script: [call('quote', { id: 1 })],
    illegal: { id: 2 },
    legal: { id: 1 },
  },
  'notAfter, with attempts': {
    rules: { notAfter: [{ tool: 'edit', attempts: true }] },
    description: "not after 'edit' (failed and denied calls count)",
    script: [call('edit', { fail: true })],
  },
  'notAfter, with same': {
    rules: { notAfter: [{ tool: 'pay', same: 'id' }] },
    description: "not after 'pay' with the same id",
    script: [pay({ id: 1 })],
    illegal: { id: 1 },
    legal: { id: 2 },
  },
  maxCalls: { rules: { maxCalls: 1 }, description: 'at most 1x', script: ['pay'] },
  'maxCalls, after a throw': {
    rules: { maxCalls: 1 },
    description: 'at most 1x',
    script: [pay({ fail: true })],
  },
  'a limit for each turn, with a hint': {
    rules: { limits: [{ max: 1, since: ['<user>'], hint: 'Ask before the next.' }] },
    description: 'at most 1x since a user message (Ask before the next.)',
    script: ['pay'],
  },
  'a limit for each input': {
    rules: { limits: [{ max: 1, same: '*' }] },
    description: 'at most 1x for each identical input',
    script: [pay({ id: 1 })],
    illegal: { id: 1 },
    legal: { id: 2 },
  },
  'a sum that is used up': {
    rules: { limits: [{ max: 10, sum: 'amount' }] },
    description: 'at most 10 in total amount',
    script: [pay({ amount: 10 })],
    illegal: { amount: 1 },
    legal: { amount: 0 },
  },
  'a shared limit': {
    rules: { limits: [{ id: 'writes', max: 1 }] },
    edit: { limits: [{ id: 'writes', max: 1 }] },
    description: "at most 1x across 'edit' and 'pay'",
    script: ['edit'],
  },
  'a check': {
    rules: { checks: [{ id: 'small', test: (input) => !isLarge(input), hint: 'Up to 10.' }] },
    description: "must pass the check 'small' (Up to 10.)",
    script: [],
    illegal: { amount: 11 },
    legal: { amount: 1 },
  },
  'a case': {
    rules: { cases: { large: { when: isLarge, requires: ['quote'] } } },
    description: "as 'pay.large', requires 'quote'",
    script: [],
    illegal: { amount: 11 },
    legal: { amount: 1 },
  },
  once: {
    rules: { once: 'id' },
    description: 'at most 1x for each id in all conversations',
    script: [pay({ id: 1 })],
    illegal: { id: 1 },
    legal: { id: 2 },
  },
  'a limit with per': {
    rules: { limits: [{ id: 'budget', max: 10, sum: 'amount', per: 'customer' }] },
    description: 'at most 10 in total amount per customer in all conversations',
    script: [],
    illegal: { amount: 11 },
    legal: { amount: 1 },
  },
  provenance: {
    rules: { provenance: [{ fields: ['to'], from: ['<user>'] }] },
    description: 'to must come from the user',
    script: [],
    illegal: { to: 'elsewhere' },
    legal: { to: 'go' },
  },
  'required, with after': {
    rules: { required: { after: ['edit'] } },
    description: "required after 'edit'",
    script: ['edit'],
    legal: {},
  },
  serial: { rules: { serial: 'id' }, description: 'one call at a time for each id', script: [], legal: { id: 1 } },
  required: { rules: { required: true }, description: 'required', script: [], legal: {} },
};

async function runScript(tools, script, options = {}) {
  const built = buildRouter(tools);
  const model = createScriptedModel(script);
  const run = built.router.createRun({
    id: 'a',
    store: createSlowStore(),
    sharedStore: memoryStore(),
    keys: { customer: 'c1' },
  });
  await loops.generateText({ model, prompt: 'go', ...run.guide(options) });
  return { ...built, model };
}

const getDescriptions = ({ tools }) => Object.fromEntries(tools.map(({ name, description }) => [name, description]));

describe.each(Object.entries(RULES))('%s', (_, { rules, edit, description, script, illegal, legal }) => {
  const tools = { quote: { anytime: true }, edit: { anytime: true, ...edit }, pay: { anytime: true, ...rules } };

  it('is told to the model', async () => {
    const { model } = await runScript(tools, [], { hide: false });
    expect(getDescriptions(model.requests[0]).pay).toBe(`Rules: ${description}.`);
  });

  it(legal ? 'hides nothing while some input is legal' : 'hides the tool', async () => {
    const tries = legal ? [illegal, legal].filter(Boolean) : [{ id: 1 }];
    const { model, violations } = await runScript(tools, [...script, ...tries.map((input) => pay(input))]);
    expect(getSentToolNames(model)[script.length].includes('pay')).toBe(!!legal);
    const refusals = violations.filter(({ blocked }) => blocked);
    expect(refusals).toHaveLength(legal && !illegal ? 0 : 1);
  });
});

it('tells a model that is not shown a tool what unlocks it, and the same rules once it is', async () => {
  const tools = {
    lookup: { description: 'Finds an order.', anytime: true },
    refund: { anytime: true, requires: ['lookup'], limits: [{ max: 1, mode: 'ask' }] },
    help: { description: 'Helps.', anytime: true },
  };
  const { model } = await runScript(tools, ['lookup']);
  const first = { lookup: 'Finds an order.\n\nRules: helps unlock: refund.', help: 'Helps.' };
  expect(model.requests.map(getDescriptions)).toEqual([
    first,
    { ...first, refund: "Rules: requires 'lookup'; at most 1x, or else a person must approve." },
  ]);
});
