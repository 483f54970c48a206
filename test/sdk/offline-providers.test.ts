import { generateText } from 'ai';
import { describe, expect, it } from 'vitest';
import { checkTrajectory } from '../../src/testing.js';
import { assertForScripts, summarizeViolations, TOOLS } from '../offline/agreement.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';

/** The release of a provider's package that goes with the SDK under test. */
const load = (name) => import(SDK_MAJOR === 7 ? `@ai-sdk/${name}` : `${name}-${SDK_MAJOR}`);

const { createOpenAI } = await load('openai');
const { createOpenAICompatible } = await load('openai-compatible');
const { createAnthropic } = await load('anthropic');
const { createGoogleGenerativeAI } = await load('google');

const MODELS = {
  'OpenAI Chat': (options) => createOpenAI(options).chat('gpt-4o'),
  'OpenAI Responses': (options) => createOpenAI(options).responses('gpt-4o'),
  'an OpenAI-compatible API': (options) => createOpenAICompatible({ ...options, name: 'any' })('any'),
  Anthropic: (options) => createAnthropic(options)('claude-sonnet-4-5'),
  Gemini: (options) => createGoogleGenerativeAI(options)('gemini-2.5-flash'),
};

/** The conversation that a real provider package would send for a history. */
async function sentTo(api, history) {
  let body;
  const fetch = async (_url, request) => {
    body = JSON.parse(request.body);
    return new Response('', { status: 400 });
  };
  const model = MODELS[api]({ apiKey: 'none', baseURL: 'http://127.0.0.1', fetch });
  const messages = [createUserMessage('go'), ...history, createUserMessage('thanks')];
  await generateText({ model, messages, maxOutputTokens: 9 }).catch(() => {});
  return body.messages ?? body.input ?? body.contents;
}

const run = (router, script, history: object[] = []) =>
  loops.generateText({
    model: createScriptedModel(script),
    messages: [createUserMessage('go'), ...history],
    tools: router.tools,
  });

const ILLEGAL_COMMIT = { violations: [{ index: 2, next: 'commit', reason: 'order' }] };

/** Gemini's calls have no ids. */
const withoutIds = (violations) =>
  summarizeViolations(violations.map(({ prev, next, reason }) => ({ prev, next, reason })));

describe.each(Object.keys(MODELS))('what is sent to %s', (api) => {
  it.each([true, false])('gives the live verdicts, with strictMode %s', (strictMode) =>
    assertForScripts(async (script) => {
      const { router, violations } = buildRouter(TOOLS, { strictMode });
      const sent = await sentTo(api, (await run(router, script)).messages);
      const found = checkTrajectory(router, sent, { errorPattern: /^\w+ failed$/ }).violations;
      const compared = api === 'Gemini' ? withoutIds : summarizeViolations;
      expect(compared(found)).toEqual(compared(violations));
    }, 15),
  );

  it('shows a thrown error, or is said to have had a result taken for a success', async () => {
    const { router, verdicts } = buildRouter(PIPELINE, { strictMode: false });
    const { messages } = await run(router, ['search', { tool: 'review', input: { fail: true } }, 'commit']);
    const sent = await sentTo(api, messages);
    const isMarked = SDK_MAJOR === 7 || api === 'Anthropic';
    expect(verdicts()).toEqual(['commit:order']);
    expect(checkTrajectory(router, sent)).toMatchObject(isMarked ? ILLEGAL_COMMIT : { ok: true, assumed: 3 });
    expect(checkTrajectory(router, sent, { errorPattern: /review failed/ })).toMatchObject(ILLEGAL_COMMIT);
  });

  describe.skipIf(SDK_MAJOR === 5)('a denied approval', () => {
    async function deny(reason?: string) {
      const review = { ...PIPELINE.review, needsApproval: true };
      const { router, verdicts } = buildRouter({ ...PIPELINE, review }, { strictMode: false });
      const asked = (await run(router, ['search', 'review'])).messages;
      const { approvalId } = asked.at(-1).content.at(-1);
      const answer = {
        role: 'tool',
        content: [{ type: 'tool-approval-response', approvalId, approved: false, reason }],
      };
      const { messages } = await run(router, ['commit'], [...asked, answer]);
      expect(verdicts()).toEqual(['commit:order']);
      const sent = await sentTo(api, [...asked, answer, ...messages]);
      return (options?) => checkTrajectory(router, sent, options);
    }

    it('gives the live verdict', async () => {
      expect((await deny())()).toMatchObject(ILLEGAL_COMMIT);
    });

    it('that has a reason is counted as a result taken for a success, until the pattern matches it', async () => {
      const check = await deny('Not today.');
      const matched = check({ errorPattern: /^Not today/ });
      expect(matched).toMatchObject(ILLEGAL_COMMIT);
      if (SDK_MAJOR === 7 && api === 'Gemini') expect(check()).toMatchObject(ILLEGAL_COMMIT);
      else expect([check().assumed > 0, matched.assumed]).toEqual([true, undefined]);
    });
  });
});

it.runIf(SDK_MAJOR === 7).each([
  ['failed', { type: 'text', value: 'no' }, 1],
  ['completed', { type: 'error-text', value: 'no' }, 1],
  ['completed', { type: 'text', value: 'done' }, 0],
])("reads Anthropic's status of %s, for %j", async (status, output, found) => {
  const { router } = buildRouter(PIPELINE, { strictMode: false });
  const { messages } = await run(router, ['search', 'review', 'commit']);
  Object.assign(messages[3].content[0], { output, providerOptions: { anthropic: { status } } });
  expect(checkTrajectory(router, await sentTo('Anthropic', messages)).violations).toHaveLength(found);
});
