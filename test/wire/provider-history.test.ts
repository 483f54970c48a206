import { openai } from '@ai-sdk/openai';
import { generateText } from 'ai';
import { describe, expect, it } from 'vitest';
import { buildRouter } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';
import { providers, serveModel } from './providers.js';

const responses = providers['OpenAI Responses'];
const output = { output: [{ stdout: 'a.ts', stderr: '', outcome: { type: 'exit', exitCode: 0 } }] };

describe.each([
  ['the guard', { execute: async () => output }, false],
  ['the client', { execute: undefined }, false],
  ['OpenAI', { execute: undefined }, true],
])("OpenAI's shell, run by %s and now illegal", (_, fields, providerExecuted) => {
  const names = { toolCallId: 'call_a', toolName: 'run' };
  const call = { type: 'tool-call', ...names, input: { action: { commands: ['ls'] } }, providerExecuted };
  const result = { type: 'tool-result', ...names, output: { type: 'json', value: output } };
  const messages = providerExecuted
    ? [createUserMessage('go'), { role: 'assistant', content: [call, result] }, createUserMessage('more')]
    : [createUserMessage('go'), { role: 'assistant', content: [call] }, { role: 'tool', content: [result] }];

  async function request(others, getSettings) {
    const { router } = buildRouter({
      run: { ...openai.tools.shell({}), ...fields, anytime: true, maxCalls: 1 },
      ...others,
    });
    const { model, bodies } = await serveModel(responses, []);
    await generateText({ model, messages, providerOptions: { openai: { store: false } }, ...getSettings(router) });
    return bodies[0];
  }

  it.each([undefined, true])('keeps its history, and is not among the allowed tools (hide: %s)', async (hide) => {
    const others = { help: { anytime: true } };
    const bare = await request(others, (router) => ({ tools: router.tools }));
    const guided = await request(others, (router) => router.guide({ hide }));
    expect(guided.input.map(({ type }) => type)).toContain('shell_call_output');
    expect(guided.input).toEqual(bare.input);
    expect(guided.tool_choice.tools).toEqual([{ type: 'function', name: 'help' }]);
  });

  it('is ruled out by the tool choice when nothing is legal, if no hook could stop it', async () => {
    expect((await request({}, (router) => router.guide())).tool_choice).toBe(providerExecuted ? 'none' : 'auto');
  });
});
