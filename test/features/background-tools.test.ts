import { anthropic } from '@ai-sdk/anthropic';
import { describe, expect, it } from 'vitest';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { providers, serveModel } from '../wire/providers.js';
import { bindingModes } from './binding-modes.js';

const BACKGROUND = { hide: false, maxViolations: Infinity };

/** A pipeline whose review runs in the background, and the means to end that as the model calls `wait`. */
function createFixture(rules = {}) {
  const review = Promise.withResolvers();
  const built = buildRouter({
    ...PIPELINE,
    review: {
      ...PIPELINE.review,
      providerOptions: { anthropic: { async: true } },
      execute: () => built.ran.push('review') && review.promise,
      ...rules,
    },
  });
  async function runScript(bindingMode, script, options: object = BACKGROUND, messages = [createUserMessage('go')]) {
    const served = await serveModel(providers.Anthropic, script, 'claude-opus-5-5');
    const tools = { wait: anthropic.tools.wait_20261101() };
    const result = await bindingModes[bindingMode](built.router, { tools, ...options }, (settings) =>
      loops.generateText({ model: served.model, messages, ...settings }),
    );
    const statuses = providers.Anthropic.results(served.bodies.at(-1)).map(({ status }) => status);
    return { ...served, ...result, wentToBackground: statuses.includes('running') };
  }
  const createSettler = (method) => () => {
    review[method](method === 'reject' ? new Error('no') : 'fine');
    return 'wait';
  };
  return { ...built, runScript, succeed: createSettler('resolve'), fail: createSettler('reject') };
}

describe.each(Object.keys(bindingModes))('a background tool with %s', (bindingMode) => {
  it('unlocks nothing until its result is in', async () => {
    const { runScript, succeed, ran, verdicts } = createFixture();
    const { wentToBackground } = await runScript(bindingMode, ['search', 'review', 'commit', succeed, 'commit']);
    expect([wentToBackground, ran, verdicts()]).toEqual([true, ['search', 'review', 'commit'], ['commit:order']]);
  });

  it('unlocks nothing when it fails', async () => {
    const { runScript, fail, ran, verdicts } = createFixture();
    await runScript(bindingMode, ['search', 'review', fail, 'commit']);
    expect([ran, verdicts()]).toEqual([['search', 'review'], ['commit:order']]);
  });

  it('counts toward its limit while it runs', async () => {
    const { runScript, succeed, ran, verdicts } = createFixture({ nextAllowed: ['review', 'commit'], maxCalls: 1 });
    await runScript(bindingMode, ['search', 'review', 'review', succeed, 'review']);
    expect([ran, verdicts()]).toEqual([
      ['search', 'review'],
      ['review:parallel', 'review:maxCalls'],
    ]);
  });

  it('counts in the next request', async () => {
    const { runScript, succeed, ran, verdicts } = createFixture();
    const { messages } = await runScript(bindingMode, ['search', 'review', succeed]);
    await runScript(bindingMode, ['commit'], BACKGROUND, [
      createUserMessage('go'),
      ...messages,
      createUserMessage('commit it'),
    ]);
    expect([ran, verdicts()]).toEqual([['search', 'review', 'commit'], []]);
  });
});

describe('a background tool under guide()', () => {
  it('runs inline unless maxViolations is off', async () => {
    const { runScript, succeed, ran } = createFixture();
    succeed();
    const { wentToBackground } = await runScript('guide()', ['search', 'review', 'commit'], {});
    expect([wentToBackground, ran]).toEqual([false, ['search', 'review', 'commit']]);
  });

  it('stays declared while hidden, and cannot be called', async () => {
    const { runScript, succeed, ran, verdicts } = createFixture();
    const { sentTools: getSentTools } = await runScript('guide()', ['search', 'review', 'review', succeed], {
      ...BACKGROUND,
      hide: true,
    });
    expect(
      getSentTools()
        .map((names) => names.sort())
        .slice(2),
    ).toEqual([
      ['review', 'wait'],
      ['review', 'wait'],
      ['commit', 'review', 'wait'],
    ]);
    expect([ran, verdicts()]).toEqual([['search', 'review'], ['review:parallel']]);
  });

  it.each([true, false])('is declared to a later request that has its results (hide: %s)', async (hide) => {
    const { runScript, succeed } = createFixture();
    const { messages } = await runScript('guide()', ['search', 'review', succeed]);
    const { sentTools: getSentTools } = await runScript('guide()', [], { ...BACKGROUND, hide }, [
      createUserMessage('go'),
      ...messages,
      createUserMessage('more'),
    ]);
    expect(getSentTools()[0].includes('review')).toBe(true);
  });
});
