import { convertToModelMessages } from 'ai';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { memoryStore } from '../../src/testing.js';
import { createOrderCall } from '../support/conversation.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, REFUNDS } from '../support/routers.js';
import { createUiUserMessage, createUserMessage, loops, sendChatRequest } from '../support/sdk.js';
import { bindings, createStoredChat } from './stored-chat.js';

const lookup = createOrderCall('lookup', 'A');
const refund = createOrderCall('refund', 'A');

describe.each(Object.keys(bindings))('with %s', (binding) => {
  it.each([
    ['adds the rule', {}],
    ['changes the rule', { notAfter: [{ tool: 'refund', same: 'reason' }] }],
  ])('counts a refund in the history when a deploy %s', async (_, oldRules) => {
    const chat = createStoredChat({ lookup: {}, refund: oldRules }, { binding });
    await chat.sendMessage([lookup, refund], chat.getSettings());
    const deployed = buildRouter(REFUNDS);
    chat.router = deployed.router;
    await chat.sendMessage(
      [lookup, refund, createOrderCall('lookup', 'B'), createOrderCall('refund', 'B')],
      chat.getSettings(),
    );
    expect([deployed.ran, deployed.verdicts()]).toEqual([['lookup', 'lookup', 'refund'], ['refund:notAfter']]);
  });

  it('counts a refund in the history when the store is restored from an older copy', async () => {
    const chat = createStoredChat(REFUNDS, { binding });
    await chat.sendMessage([lookup], chat.getSettings());
    const backup = memoryStore();
    await backup.save('chat', (await chat.store.load('chat')).snapshot, 0);
    await chat.sendMessage([refund], chat.getSettings());
    chat.store = backup;
    await chat.sendMessage([refund], chat.getSettings());
    expect([chat.ran, chat.verdicts()]).toEqual([['lookup', 'refund'], ['refund:notAfter']]);
  });

  it.each([undefined, true])(
    'does not count a refusal whose text the UI stream has masked (hide: %s)',
    async (hide) => {
      const chat = createStoredChat(REFUNDS, { binding });
      const getSettings = () => (hide ? chat.createRun().guide({ hide }) : chat.getSettings());
      const uiMessages = await sendChatRequest([createUiUserMessage('refund A')], {
        model: createScriptedModel([refund]),
        ...getSettings(),
      });
      uiMessages[1].parts.find(({ errorText }) => errorText).errorText = 'An error occurred.';
      const messages = await convertToModelMessages([...uiMessages, createUiUserMessage('again')]);
      const model = createScriptedModel([
        { ...lookup, id: 'second-0' },
        { ...refund, id: 'second-1' },
      ]);
      await loops.streamText({ model, messages, ...getSettings() });
      expect([chat.ran, chat.verdicts()]).toEqual([['lookup', 'refund'], ['refund:requires']]);
    },
  );

  it('does not count an invalid call whose error text is masked', async () => {
    const inputSchema = z.object({ orderId: z.string(), amount: z.number() });
    const chat = createStoredChat({ lookup: {}, refund: { once: 'orderId', inputSchema } }, { binding });
    await chat.sendMessage([lookup], chat.getSettings());
    const part = { toolCallId: 'invalid', toolName: 'refund' };
    const messages = [
      createUserMessage('refund A'),
      { role: 'assistant', content: [{ ...part, type: 'tool-call', input: { orderId: 'A', amount: 'ten' } }] },
      {
        role: 'tool',
        content: [{ ...part, type: 'tool-result', output: { type: 'error-text', value: 'An error occurred.' } }],
      },
      createUserMessage('again'),
    ];
    const model = createScriptedModel([{ tool: 'refund', input: { orderId: 'A', amount: 10 } }]);
    await loops.generateText({ model, messages, ...chat.getSettings() });
    expect([chat.ran, chat.verdicts()]).toEqual([['lookup', 'refund'], []]);
  });

  it('does not write back a run that is deleted while its reply streams', async () => {
    const chat = createStoredChat(REFUNDS, { binding, loop: 'streamText' });
    await chat.sendMessage([lookup], chat.getSettings());
    const script = async (_, step) => {
      if (step === 1) await chat.createRun().delete();
      return [createOrderCall('lookup', 'B'), refund, lookup][step];
    };
    await chat.sendMessage(script, chat.getSettings());
    expect([chat.ran, await chat.store.load('chat')]).toEqual([['lookup', 'lookup', 'lookup'], undefined]);
  });
});
