import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startModelServer } from '../scripts/support/model-server.ts';
import { PIPELINE } from '../test/support/routers.js';
import { hosts, serveClaude } from '../test/wire/claude.js';
import { installPacked, type Project } from './support/packed.js';

const ALL = ['search', 'review', 'commit'];
const CONFIRMED = { ...PIPELINE, confirm: { anytime: true, requires: ['review'], client: true } };
const EDITS = {
  edit: { anytime: true },
  test: { anytime: true },
  commit: { anytime: true, requires: [{ tool: 'test', since: ['edit'] }] },
};

/** The model's script, the agent's settings and the expected result. */
const SCENARIOS: Record<string, any> = {
  'refuses an illegal call in our words, and runs each legal step once': {
    bindingModes: ['router.guide()', 'run.guide()', 'a store', 'run.tools'],
    script: ['commit', ...ALL],
    expected: {
      ran: ALL,
      verdicts: ['commit:order'],
      description: expect.stringContaining("'commit' called after <start>"),
    },
  },
  'evaluates the calls of one response together': {
    script: ['search', 'review', ['commit', 'commit']],
    expected: { ran: ALL, verdicts: ['commit:parallel'] },
  },
  'makes a call wait for an earlier one, with no timer': {
    bindingModes: ['router.guide()', 'a store'],
    tools: EDITS,
    script: ['test', ['edit', 'commit'], 'test', ['commit', 'edit']],
    expected: { ran: ['test', 'edit', 'test', 'commit', 'edit'], verdicts: ['commit:requires'] },
  },
  'holds a limit from one workflow to the next': {
    bindingModes: ['a store'],
    workflows: 2,
    tools: { pay: { anytime: true, maxCalls: 1 } },
    script: ['pay'],
    expected: { ran: ['pay'], verdicts: ['pay:maxCalls'] },
  },
  'blocks in warn mode too, and stops a model that keeps being refused': {
    strictMode: false,
    script: Array(5).fill('commit'),
    expected: { ran: [], steps: 3 },
  },
  'hides a client-side tool until it is legal': {
    tools: CONFIRMED,
    script: ['search', 'review', 'confirm'],
    expected: { sentTools: [ALL, ALL, [...ALL, 'confirm']], verdicts: [] },
  },
  'hides every illegal tool with hide: true': {
    options: { hide: true },
    script: ['search', 'commit', 'review'],
    expected: { ran: ['search', 'review'], sentTools: [['search'], ['review'], ['review'], ['commit']] },
  },
  'keeps to the activeTools beside it': {
    settings: { activeTools: ['review'] },
    script: ['search'],
    expected: { ran: [], sentTools: [['review'], ['review']] },
  },
};

const cases = Object.entries(SCENARIOS).flatMap(([title, { bindingModes = ['router.guide()'], script, ...scenario }]) =>
  bindingModes.flatMap((bindingMode) =>
    ['stream', 'generate'].map((method) => {
      const name = `${method} with ${bindingMode} ${title}`;
      const calls = script.map((reply) => [reply].flat().map((tool) => ({ tool, input: { name: tool } })));
      // The last reply distinguishes this scenario's requests from the others'.
      return { name, tools: PIPELINE, ...scenario, bindingMode, method, replies: [...calls, { text: name }] };
    }),
  ),
);

let project: Project;
let model;
let results;

/** Runs each scenario as a workflow, and resolves to the result of each, by name. */
async function runScenarios(scenarios) {
  await writeFile(join(project.dir, 'scenarios.json'), JSON.stringify(scenarios));
  await project.run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run']);
  return JSON.parse(await readFile(join(project.dir, 'results.json'), 'utf8'));
}

beforeAll(async () => {
  project = await installPacked({ example: 'e2e/workflow-app' });
  model = await startModelServer();
  const scenarios = cases.map(({ name, expected, ...scenario }) => [name, { ...scenario, baseURL: model.baseURL }]);
  results = await runScenarios(Object.fromEntries(scenarios));
});
afterAll(() => Promise.all([model?.close(), project?.remove()]));

describe('a WorkflowAgent in a durable workflow', () => {
  it.each(cases.map((one) => [one.name, one]))('%s', (name, { replies, expected }) => {
    const requests = model.requests.filter(({ messages }) => messages[0].content === JSON.stringify(replies));
    expect({
      ...results[name],
      sentTools: requests.map(({ tools }) => tools.map((tool) => tool.function.name)),
      description: requests[1]?.messages.at(-1).content,
    }).toMatchObject(expected);
  });

  it.each([
    ['keeps all its thinking', PIPELINE, [0, 1, 2, 3]],
    ['loses only the thinking from before a client-side tool was offered', CONFIRMED, [0, 1, 0, 1]],
  ])('Claude %s', async (_, tools, expected) => {
    const replies = ALL.map((name) => [{ type: 'tool_use', id: name, name, input: { name } }]);
    const { baseURL, countThinkingBlocks } = await serveClaude(hosts.Anthropic, replies);
    const scenario = {
      baseURL,
      modelId: 'claude-fable-5-1',
      tools,
      replies,
      bindingMode: 'run.guide()',
      method: 'generate',
    };
    expect([(await runScenarios({ scenario })).scenario.ran, countThinkingBlocks()]).toEqual([ALL, expected]);
  });
});
