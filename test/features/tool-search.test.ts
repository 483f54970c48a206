import { toolSearch } from 'ai';
import { describe, expect, it } from 'vitest';
import { createScriptedModel, getSentToolNames } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { bindingModes } from './binding-modes.js';

const DEFERRED = Object.fromEntries(
  Object.entries(PIPELINE).map(([name, rules]) => [name, { ...rules, deferLoading: true }]),
);
const find = { tool: 'find', input: { query: 'search review commit' } };

describe.each(['generateText', 'streamText'])('tool search with %s', (loop) => {
  async function runScript(bindingMode, script, options = {}, tools = DEFERRED) {
    const { router, ran, verdicts } = buildRouter(tools);
    const model = createScriptedModel(script);
    const { steps } = await bindingModes[bindingMode](
      router,
      { tools: { find: toolSearch() }, ...options },
      (settings) => loops[loop]({ model, prompt: 'go', ...settings }),
    );
    const found = steps.flatMap(({ toolResults }) => toolResults.flatMap(({ output }) => output.tools ?? []));
    return { ran, verdicts: verdicts(), sentTools: getSentToolNames(model), found: found.map(({ name }) => name) };
  }

  it.each(Object.keys(bindingModes))('guards the tools that it loads, with %s', async (bindingMode) => {
    expect(await runScript(bindingMode, [find, 'search', 'commit', 'review', 'commit'], { hide: false })).toMatchObject(
      {
        found: ['search', 'review', 'commit'],
        ran: ['search', 'review', 'commit'],
        verdicts: ['commit:order'],
      },
    );
  });

  it('sends a tool that it has found only while that is legal, under guide()', async () => {
    expect(await runScript('guide()', [find, 'search', 'commit', 'review', 'commit'])).toEqual({
      found: ['search', 'review', 'commit'],
      sentTools: [['find'], ['search', 'find'], ['review', 'find'], ['review', 'find'], ['commit', 'find'], ['find']],
      ran: ['search', 'review', 'commit'],
      verdicts: ['commit:order'],
    });
  });

  it('reports no violation for a legal tool that is not loaded yet', async () => {
    expect(await runScript('guide()', ['search'])).toMatchObject({ ran: [], verdicts: [] });
  });

  it('unlocks nothing in a run when the search tool is itself routed, since the SDK replaces its body', async () => {
    const tools = { find: { ...toolSearch(), entry: true, nextAllowed: ['commit'] }, commit: DEFERRED.commit };
    expect(await runScript('a scope', [find, 'commit'], { tools: {} }, tools)).toMatchObject({
      found: ['commit'],
      ran: [],
      verdicts: ['commit:order'],
    });
  });
});
