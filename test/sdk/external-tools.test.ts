import { describe, expect, it } from 'vitest';
import { persistenceModes } from '../support/binding-modes.js';
import { createConversation, GATED } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { loops } from '../support/sdk.js';

const clientSide = { ...GATED, review: { ...GATED.review, execute: undefined } };
const provided = { type: SDK_MAJOR === 5 ? 'provider-defined' : 'provider', id: 'test.review', args: { depth: 2 } };
const providerSide = { ...GATED, review: { ...clientSide.review, ...provided } };

describe.each(Object.keys(loops))('%s', (loop) => {
  describe.each(Object.keys(persistenceModes))('with %s', (memory) => {
    function start(tools) {
      const built = buildRouter(tools);
      const next = persistenceModes[memory](built.router);
      return { ...built, chat: createConversation(loop), settings: () => ({ tools: next() }) };
    }

    it.each([
      [{ type: 'text', value: 'fine' }, []],
      [{ type: 'error-text', value: 'no' }, ['commit:order']],
      [{ type: 'error-json', value: {} }, ['commit:order']],
      [{ type: 'json', value: { isError: true } }, ['commit:order']],
    ])("evaluates a client-side call by the client's result %j", async (output: any, expected) => {
      const { chat, settings, verdicts } = start(clientSide);
      await chat.sendMessage(['search', { tool: 'review', id: 'r' }], settings());
      chat.answer('review', 'r', output);
      await chat.resume(['commit'], settings());
      expect(verdicts()).toEqual(expected);
    });

    it('reports an illegal client-side call once, as not blocked, and counts its result', async () => {
      const { chat, settings, ran, violations } = start(clientSide);
      await chat.sendMessage([{ tool: 'review', id: 'r' }], settings());
      expect(violations).toHaveLength(1);
      chat.answer('review', 'r');
      await chat.resume(['commit'], settings());
      expect(violations).toMatchObject([{ next: 'review', blocked: false, toolCallId: 'r' }]);
      expect(ran).toEqual(['commit']);
    });

    it('reopens the start for a user message that comes with a client-side result', async () => {
      const { chat, settings, violations } = start(clientSide);
      await chat.sendMessage(['search', { tool: 'review', id: 'r' }], settings());
      chat.answer('review', 'r');
      await chat.sendMessage(['search'], settings());
      expect(violations).toEqual([]);
    });

    it("counts a provider's result from the next step on", async () => {
      const { chat, settings, ran, verdicts } = start(providerSide);
      await chat.sendMessage(['search', [{ tool: 'review', result: 'fine' }, 'commit'], 'commit'], settings());
      expect([ran, verdicts()]).toEqual([['search', 'commit'], ['commit:order']]);
    });

    it("does not count a provider's failure", async () => {
      const { chat, settings, verdicts } = start(providerSide);
      await chat.sendMessage(['search', { tool: 'review', result: { isError: true } }], settings());
      await chat.sendMessage(['commit'], settings());
      expect(verdicts()).toEqual(['commit:order']);
    });

    it('reports an illegal provider call once, as not blocked', async () => {
      const { chat, settings, violations } = start(providerSide);
      await chat.sendMessage([{ tool: 'review', result: 'fine' }], settings());
      await chat.sendMessage(['commit'], settings());
      expect(violations).toMatchObject([{ next: 'review', blocked: false }]);
    });
  });

  it("sends the provider its tool's id and arguments", async () => {
    const model = createScriptedModel([]);
    await loops[loop]({ model, prompt: 'go', tools: buildRouter(providerSide).router.tools });
    expect(model.requests[0].tools[1]).toEqual({ ...provided, name: 'review' });
  });
});

// The run is shown no messages after the last step, so the result has to reach it another way.
it("counts a provider's result by the end of its request", async () => {
  const run = buildRouter(providerSide).router.createRun();
  await createConversation().sendMessage(['search', { tool: 'review', result: 'fine' }], run.guide());
  expect(run.prev).toBe('review');
});
