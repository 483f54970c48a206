import { generateText } from 'ai';
import { describe, expect, it } from 'vitest';
import { SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { createAnthropic, hosts, serveClaude } from '../wire/claude.js';

const ALL = ['search', 'review', 'commit'];
const CONFIRMED = { ...PIPELINE, confirm: { anytime: true, requires: ['review'], execute: undefined } };

async function runScript(host, tools, script, options = {}, settings = {}) {
  const built = buildRouter(tools);
  const served = await serveClaude(host, script);
  const result = await generateText({ model: served.model, prompt: 'go', ...built.router.guide(options), ...settings });
  return { ...built, ...served, result };
}

describe.each(Object.entries<any>(hosts))('Claude through %s', (_, host) => {
  it('rejects a loop whose activeTools change', async () => {
    const { model } = await serveClaude(host, ALL);
    const prepareStep = ({ stepNumber }) => ({ activeTools: [ALL[stepNumber]] });
    const { tools } = buildRouter(PIPELINE).router;
    await expect(
      generateText({ model, prompt: 'go', tools, prepareStep, stopWhen: () => false }),
    ).rejects.toMatchObject({ responseBody: expect.stringContaining('bound to a different conversation') });
  });

  it('gets the same definitions and all its thinking by default, and reads the violation', async () => {
    const { bodies, ran, countThinkingBlocks } = await runScript(host, PIPELINE, ['commit', ...ALL]);
    expect(new Set(bodies.map((body) => JSON.stringify(host.tools(body)))).size).toBe(1);
    expect([ran, countThinkingBlocks(), bodies.at(-1).thinking]).toEqual([ALL, [0, 1, 2, 3, 4], undefined]);
    expect(JSON.stringify(host.results(bodies[1]))).toContain("ToolRouteViolation: 'commit' called after <start>");
  });

  it('accepts hide: true', async () => {
    const { sentTools, ran } = await runScript(host, PIPELINE, ALL, { hide: true });
    expect([sentTools(), ran]).toEqual([[['search'], ['review'], ['commit'], ['search']], ALL]);
  });

  it('accepts a client-side tool that is hidden until it is legal', async () => {
    const { sentTools, verdicts, result } = await runScript(host, CONFIRMED, ['confirm', ...ALL, 'confirm']);
    expect(sentTools().map((names) => names.length)).toEqual([3, 3, 3, 4, 4]);
    expect([verdicts(), result.finishReason]).toEqual([['confirm:requires'], 'tool-calls']);
  });
});

describe('stale thinking', () => {
  const script = ['search', 'review', 'commit'];

  it.each([
    [{}, {}],
    ...(SDK_MAJOR === 7 ? [[{ reasoning: 'high' }, { type: 'adaptive', display: 'summarized' }]] : []),
    [{ providerOptions: { anthropic: { thinking: { type: 'adaptive' } } } }, { type: 'adaptive' }],
  ])('is for Anthropic to drop, beside the settings %j', async (settings, own) => {
    const { bodies, countThinkingBlocks } = await runScript(hosts.Anthropic, CONFIRMED, script, {}, settings);
    expect(bodies.at(-1).thinking).toEqual({ ...own, block_binding: { prefix_mismatch_behavior: 'drop_block' } });
    expect(countThinkingBlocks()).toEqual([0, 1, 2, 3]);
  });

  it.runIf(SDK_MAJOR === 7).each([
    ['Bedrock', {}],
    ['Anthropic', { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 2000 } } } }],
  ])('is left out where there is no way to ask, and the rest is kept (%s, %j)', async (host, settings) => {
    expect((await runScript(hosts[host], CONFIRMED, script, {}, settings)).countThinkingBlocks()).toEqual([0, 1, 0, 1]);
  });

  it.each(Object.keys(hosts))('does not affect a later request through %s', async (host) => {
    const { router } = buildRouter(CONFIRMED);
    const { model } = await serveClaude(hosts[host], [...script, undefined, 'search']);
    const first = await loops.generateText({ model, prompt: 'go', ...router.guide() });
    const messages = [createUserMessage('go'), ...first.messages, createUserMessage('again')];
    expect((await generateText({ model, messages, ...router.guide() })).steps).toHaveLength(2);
  });
});

// On ai 5 a provider's tool has to keep the provider's name.
describe.each(SDK_MAJOR === 5 ? ['web_search'] : ['web_search', 'web'])("Anthropic's web search, named %s", (name) => {
  const tools = {
    [name]: { ...createAnthropic().tools.webSearch_20250305(), execute: undefined, nextAllowed: ['write'] },
    write: { nextAllowed: [] },
  };
  const page = {
    type: 'web_search_result',
    url: 'https://example.com',
    title: 'A',
    encrypted_content: 'x',
    page_age: null,
  };
  const createSearchBlocks = (content) => [
    { type: 'server_tool_use', id: 'srv_1', name: 'web_search', input: { query: 'a' } },
    { type: 'web_search_tool_result', tool_use_id: 'srv_1', content },
    { type: 'tool_use', id: 'call_1', name: 'write', input: {} },
  ];

  it('unlocks the next call of its response, and is then hidden with its history whole', async () => {
    const { ran, verdicts, sentTools, bodies } = await runScript(hosts.Anthropic, tools, [createSearchBlocks([page])]);
    expect([ran, verdicts(), sentTools()]).toEqual([['write'], [], [['web_search', 'write'], ['write']]]);
    expect(bodies[1].messages[1].content.slice(1)).toEqual(createSearchBlocks([page]));
  });

  it('unlocks nothing when it fails', async () => {
    const failure = { type: 'web_search_tool_result_error', error_code: 'unavailable' };
    const { ran, verdicts } = await runScript(hosts.Anthropic, tools, [createSearchBlocks(failure)]);
    expect([ran, verdicts()]).toEqual([[], ['write:order']]);
  });
});
