import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { expect, it } from 'vitest';
import { buildRouter } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { hosts, serveClaude } from './claude.js';
import { providers, serveModel } from './providers.js';

const TOOLS = { edit: {}, runTests: { required: { after: ['edit'] } } };
const SCRIPT = ['edit', undefined, 'runTests'];

const google = {
  model: (settings) => createGoogleGenerativeAI(settings)('gemini-2.5-pro'),
  reply: (name) => ({
    candidates: [
      {
        content: { role: 'model', parts: [name ? { functionCall: { name, args: {} } } : { text: 'done' }] },
        finishReason: 'STOP',
      },
    ],
  }),
};

/** Two requests of one chat, the first with a reminder. */
async function runChat(model) {
  const { router, ran, violations } = buildRouter(TOOLS);
  const { messages } = await loops.generateText({ model, prompt: 'go', ...router.guide() });
  await loops.generateText({
    model,
    messages: [createUserMessage('go'), ...messages, createUserMessage('thanks')],
    ...router.guide(),
  });
  expect([ran, violations]).toEqual([['edit', 'runTests'], []]);
}

it.each(Object.entries({ ...providers, Google: google }))(
  '%s gets a reminder once, as the last user message',
  async (_, provider) => {
    const { model, bodies } = await serveModel(provider, SCRIPT);
    await runChat(model);
    expect(bodies.map((body) => JSON.stringify(body).includes('Automatic reminder'))).toEqual([
      false,
      false,
      true,
      false,
      false,
    ]);
    const { input, messages = input, contents = messages } = bodies[2];
    const [answer, reminder] = contents.slice(-2);
    expect(answer.role ?? answer.type).toBeOneOf(['assistant', 'model', 'item_reference']);
    expect([reminder.role, JSON.stringify(reminder)]).toEqual(['user', expect.stringContaining('runTests')]);
  },
);

it.each(Object.entries(hosts))('Claude on %s gets no thinking that is bound to a reminder', async (_, host) => {
  const { model, countThinkingBlocks } = await serveClaude(host, SCRIPT);
  await runChat(model);
  expect(countThinkingBlocks()).toEqual([0, 1, 2, 2, 3]);
});
