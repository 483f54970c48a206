import * as ai from 'ai';
import { describe, expect, it } from 'vitest';
import { isRefusal } from '../../src/index.js';
import { createScriptedModel, isAtLeast, PASSES_ERRORS_ON } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUiUserMessage, sendChatRequest } from '../support/sdk.js';
import { createSlowStore } from './guide-support.js';

const { convertToModelMessages, generateText, readUIMessageStream, streamText } = ai as any;

/** Whether the SDK is at least the release that is named for its major. */
const IGNORES_PROGRESS = isAtLeast({ 5: '5.0.241', 6: '6.0.260', 7: '7.0.70' });

describe('a chat UI', () => {
  const tools = { ...PIPELINE, confirm: { anytime: true, requires: ['review'], execute: undefined } };
  const calls = [{ tool: 'search', input: { fail: true } }, 'commit', { tool: 'commit', input: null }, 'confirm'];

  async function errorTexts(options) {
    const { router } = buildRouter(tools);
    const result = streamText({ model: createScriptedModel([calls]), prompt: 'go', ...router.guide() });
    let reply;
    for await (reply of readUIMessageStream({ stream: result.toUIMessageStream(options) }));
    return reply.parts.flatMap(({ errorText }) => errorText ?? []);
  }

  it.runIf(PASSES_ERRORS_ON)('distinguishes a refusal from a crash by its text', async () => {
    expect((await errorTexts({})).map(isRefusal)).toEqual([false, true, true, true]);
  });

  // Claude rejects a later request whose history differs from the one that it thought about.
  it.runIf(PASSES_ERRORS_ON)('brings back the history that the model read', async () => {
    const model = createScriptedModel(['commit', { tool: 'confirm', input: { id: 1 } }]);
    const chat = await sendChatRequest([createUiUserMessage('go')], { model, ...buildRouter(tools).router.guide() });
    await sendChatRequest(chat, { model, ...buildRouter(tools).router.guide() });
    const [read, brought] = model.requests
      .slice(2)
      .map(({ prompt }) => prompt.slice(1, 5).map(({ content: [{ input, output }] }) => input ?? output.value));
    expect(read).toEqual([{}, expect.toSatisfy(isRefusal), { id: 1 }, expect.toSatisfy(isRefusal)]);
    expect(brought).toEqual(read);
  });

  it('distinguishes them when the server passes on only refusals', async () => {
    const texts = await errorTexts({ onError: (error) => (isRefusal(error) ? `${error}` : 'It failed.') });
    expect(texts.map(isRefusal)).toEqual([false, true, true, true]);
    expect(texts[0]).toBe('It failed.');
  });
});

it.each([
  undefined,
  null,
  7,
  new Error('no'),
  "Error: ToolRouteViolation: 'a'",
  '[ToolRoute] The store could not load',
])('%o is no refusal', (error) => expect(isRefusal(error)).toBe(false));

describe('a streaming review', () => {
  const PROGRESS = { status: 'reading' };
  const RESULT = { status: 'passed' };

  /** Reads a review until its first value and stops the request. Resolves to the chat that the client is left with. */
  async function runAbortedRequest(settings) {
    const stop = new AbortController();
    const model = createScriptedModel(['search', 'review']);
    const result = streamText({ model, prompt: 'go', abortSignal: stop.signal, ...settings, stopWhen: () => false });
    let chat;
    for await (const reply of readUIMessageStream({ stream: result.toUIMessageStream() })) {
      if (chat || !reply.parts.at(-1)?.preliminary) continue;
      stop.abort();
      chat = JSON.parse(JSON.stringify([createUiUserMessage('go'), reply, createUiUserMessage('commit')]));
    }
    return chat;
  }

  const createHangingFixture = (value, fields = {}) =>
    buildRouter({
      ...PIPELINE,
      review: {
        ...PIPELINE.review,
        ...fields,
        async *execute(_, { abortSignal }) {
          yield value;
          await new Promise((resolve) => abortSignal.addEventListener('abort', resolve));
          abortSignal.throwIfAborted();
        },
      },
    });

  async function commit(chat, settings, conversion) {
    const messages = await convertToModelMessages(chat, conversion);
    await generateText({ model: createScriptedModel(['commit']), messages, ...settings });
  }

  describe.each([
    ['guide()', (router) => router.guide()],
    ['router.tools', (router) => ({ tools: router.tools })],
  ])('in a run read from UI messages, with %s', (_, getSettings) => {
    it.each([
      ['an object', PROGRESS, {}, () => ({})],
      [
        'an object that is reworded',
        PROGRESS,
        { toModelOutput: () => ({ type: 'text', value: 'ok' }) },
        (tools) => ({ tools }),
      ],
      ...(IGNORES_PROGRESS
        ? [['a string, if incomplete calls are ignored', 'reading', {}, () => ({ ignoreIncompleteToolCalls: true })]]
        : []),
    ])('unlocks nothing when it is stopped after %s', async (_, value, fields, conversion) => {
      const { router, ran, verdicts } = createHangingFixture(value, fields);
      await commit(await runAbortedRequest(getSettings(router)), getSettings(router), conversion(router.tools));
      expect([ran, verdicts()]).toEqual([['search'], ['commit:order']]);
    });

    it('unlocks the commit once it has finished, and its result is as it made it', async () => {
      async function* execute() {
        yield* [PROGRESS, RESULT];
      }
      const { router, ran } = buildRouter({ ...PIPELINE, review: { ...PIPELINE.review, execute } });
      const model = createScriptedModel(['search', 'review']);
      const chat = await sendChatRequest([createUiUserMessage('go')], {
        model,
        ...getSettings(router),
        stopWhen: ai.stepCountIs(2),
      });
      expect(chat[1].parts.at(-1).output).toEqual(RESULT);
      await commit([...chat, createUiUserMessage('commit')], getSettings(router), {});
      expect(ran).toEqual(['search', 'commit']);
    });
  });

  it.each([PROGRESS, 'reading'])('unlocks nothing in a persistent run when it is stopped after %j', async (value) => {
    const { router, ran, violations } = createHangingFixture(value);
    const store = createSlowStore();
    const chat = await runAbortedRequest(router.createRun({ id: 'a', store }).guide());
    expect(chat[1].parts.at(-1).output).toEqual(value);
    await commit(chat, router.createRun({ id: 'a', store }).guide(), {});
    expect([ran, violations]).toMatchObject([['search'], [{ next: 'commit', blocked: true }]]);
  });
});
