import { createOpenAI, openai } from '@ai-sdk/openai';
import { generateText, toolSearch } from 'ai';
import { describe, expect, it } from 'vitest';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { providers, serveModel } from './providers.js';

const ALL = ['search', 'review', 'commit'];
const REVIEWED = { ...PIPELINE, review: { ...PIPELINE.review, required: true } };

async function runScript(provider, tools, script, options = {}, settings = {}) {
  const { router, ran, verdicts } = buildRouter(tools);
  const { model, bodies, sentTools } = await serveModel(provider, script);
  const { text, steps } = await generateText({ model, prompt: 'go', ...router.guide(options), ...settings });
  const warnings = steps.flatMap((step) => step.warnings);
  return { bodies, sentTools: sentTools(), text, warnings, ran, verdicts: verdicts() };
}

describe.each(Object.entries<any>(providers))('%s', (_, provider) => {
  it('is sent only the legal tools with hide: true', async () => {
    const { sentTools, ran, verdicts, warnings } = await runScript(provider, PIPELINE, ['search', 'commit', 'review'], {
      hide: true,
    });
    expect(sentTools).toEqual([['search'], ['review'], ['review'], ['commit']]);
    expect({ ran, verdicts, warnings }).toEqual({
      ran: ['search', 'review'],
      verdicts: ['commit:order'],
      warnings: [],
    });
  });

  it('gets a tool list and the whole history after a terminal tool, and answers', async () => {
    const { bodies, sentTools, text, warnings } = await runScript(provider, PIPELINE, ALL, { hide: true });
    expect(sentTools[3]).toHaveLength(1);
    expect(provider.results(bodies[3])).toHaveLength(3);
    expect({ text, warnings }).toEqual({ text: 'done', warnings: [] });
  });

  it('gets byte-identical definitions on every step with hide: false', async () => {
    const script = ['search', 'commit', 'review', 'commit'];
    const { bodies, sentTools, ran, warnings } = await runScript(provider, PIPELINE, script, { hide: false });
    const definitions = bodies.map((body) => JSON.stringify(provider.tools(body)));
    expect(definitions).toEqual(Array(5).fill(definitions[0]));
    expect(definitions[0]).toContain('may be followed by: review');
    expect({ sentTools: sentTools[0], ran, warnings }).toEqual({ sentTools: ALL, ran: ALL, warnings: [] });
  });

  it('has tools hidden by default only if it is neither Claude nor has allowedTools', async () => {
    const { sentTools, ran, warnings } = await runScript(provider, PIPELINE, ['search', 'commit']);
    expect(sentTools).toEqual(provider.keepsTools ? [ALL, ALL, ALL] : [['search'], ['review'], ['review']]);
    expect({ ran, warnings }).toEqual({ ran: ['search'], warnings: [] });
  });

  it('is made to call a tool only until the required one has succeeded', async () => {
    const { bodies } = await runScript(provider, REVIEWED, ['search', 'review'], { force: true });
    expect(bodies.map(provider.isForced)).toEqual([true, true, false]);
  });

  it("is not sent the guard's note of an outcome", async () => {
    const search = {
      ...PIPELINE.search,
      execute: async () => ({ isError: true }),
      toModelOutput: () => ({ type: 'text', value: 'none found' }),
    };
    const tools = { ...PIPELINE, search };
    let noted;
    const onStepEnd = ({ response }) => {
      noted ??= JSON.stringify(response.messages);
    };
    const { bodies } = await runScript(provider, tools, ['search'], { onStepEnd });
    expect(noted).toContain('toolroute');
    expect(JSON.stringify(bodies[1])).toContain('none found');
    expect(JSON.stringify(bodies[1])).not.toContain('toolroute');
  });
});

describe("OpenAI's allowedTools", () => {
  const responses = providers['OpenAI Responses'];
  const createAllowedToolsChoice = (names, mode = 'auto') => ({
    type: 'allowed_tools',
    mode,
    tools: names.map((name) => ({ type: 'function', name })),
  });
  const getToolChoices = ({ bodies }) => bodies.map((body) => body.tool_choice);

  it('narrows each step, and is left out when nothing is legal', async () => {
    expect(getToolChoices(await runScript(responses, PIPELINE, ALL))).toEqual([
      createAllowedToolsChoice(['search']),
      createAllowedToolsChoice(['review']),
      createAllowedToolsChoice(['commit']),
      'auto',
    ]);
  });

  it('carries force', async () => {
    expect(getToolChoices(await runScript(responses, REVIEWED, ['search', 'review'], { force: true }))).toEqual([
      createAllowedToolsChoice(['search'], 'required'),
      createAllowedToolsChoice(['review'], 'required'),
      createAllowedToolsChoice(['commit']),
    ]);
  });

  it('gives way to the choice of a legal tool', async () => {
    const toolChoice = { type: 'tool', toolName: 'search' };
    expect(getToolChoices(await runScript(responses, PIPELINE, ['search'], { hide: false, toolChoice }))).toEqual([
      { type: 'function', name: 'search' },
      createAllowedToolsChoice(['review']),
    ]);
  });

  it("allows a built-in tool, and keeps the call's own provider options", async () => {
    const options = { hide: false, tools: { web: openai.tools.webSearch() } };
    const settings = { providerOptions: { openai: { store: false } } };
    const { bodies, warnings } = await runScript(responses, PIPELINE, ['search'], options, settings);
    expect(bodies[1].tool_choice.tools).toEqual([{ type: 'function', name: 'review' }, { type: 'web_search' }]);
    expect([bodies[1].store, warnings]).toEqual([false, []]);
  });

  it.each([
    ["the SDK's tool search", { deferLoading: true }, { find: toolSearch() }],
    ["OpenAI's", { providerOptions: { openai: { deferLoading: true } } }, { find: openai.tools.toolSearch() }],
    ['a namespace', { providerOptions: { openai: { namespace: { name: 'code', description: 'Code.' } } } }, {}],
  ])('is left out with %s, whose tools it cannot name', async (_, fields, tools) => {
    const router = { ...PIPELINE, review: { ...PIPELINE.review, ...fields } };
    const result = await runScript(responses, router, ['search'], { hide: false, tools });
    expect([getToolChoices(result), result.warnings]).toEqual([['auto', 'auto'], []]);
  });

  it.each([undefined, { azure: { store: false } }, { openai: { store: false } }])(
    'reaches Azure beside the options %j',
    async (providerOptions) => {
      const azure = {
        ...responses,
        model: (settings) => createOpenAI({ ...settings, name: 'azure' }).responses('gpt-5'),
      };
      const { bodies } = await runScript(azure, PIPELINE, [], {}, { providerOptions });
      expect([bodies[0].tool_choice, bodies[0].store]).toEqual([
        createAllowedToolsChoice(['search']),
        providerOptions && false,
      ]);
    },
  );

  it('does not reach the Chat API', async () => {
    expect(getToolChoices(await runScript(providers['OpenAI Chat'], PIPELINE, ['search'], { hide: false }))).toEqual([
      'auto',
      'auto',
    ]);
  });
});

it('keeps Bedrock its tool history when every tool is client-side and none is legal', async () => {
  const { router } = buildRouter({ ask: { nextAllowed: [], entry: true, execute: undefined } });
  const { model, bodies, sentTools } = await serveModel(providers.Bedrock, ['ask']);
  const { responseMessages } = await generateText({ model, prompt: 'go', ...router.guide() });
  const result = { type: 'tool-result', toolName: 'ask', toolCallId: 'call_0', output: { type: 'text', value: 'yes' } };
  const messages: any = [{ role: 'user', content: 'go' }, ...responseMessages, { role: 'tool', content: [result] }];

  await generateText({ model, messages, ...router.guide() });
  await generateText({ model, messages, ...router.guide({ tools: { find: toolSearch() } }) });
  expect(sentTools()).toEqual([['ask'], ['no_tool'], ['find']]);
  expect(bodies.map((body) => providers.Bedrock.results(body).length)).toEqual([0, 1, 1]);
});
