import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/index.js';
import { memoryStore } from '../../src/testing.js';
import { createOrderCall, findParts } from '../support/conversation.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, sleep } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { WEB } from './guide-support.js';
import { bindings } from './stored-chat.js';

describe.each(Object.keys(loops))('%s', (loop) => {
  describe.each(Object.keys(bindings))('with %s', (binding) => {
    const request = (router, options, script, messages = [createUserMessage('go')]) =>
      loops[loop]({ model: createScriptedModel(script), messages, ...bindings[binding](router.createRun(options)) });

    it("refuses a second chat's refund, and tells the model the first result", async () => {
      const keys: string[] = [];
      const execute = (_input, { idempotencyKey }) => ({ id: `re_${keys.push(idempotencyKey)}` });
      const once = { same: 'orderId', describeResult: ({ id }) => `Refund ${id} was issued` };
      const { router } = buildRouter({ refund: { once, execute } });
      const store = memoryStore();
      await request(router, { id: 'first', store }, [createOrderCall('refund', 'A')]);
      const second = await request(router, { id: 'second', store }, [
        createOrderCall('refund', 'A'),
        createOrderCall('refund', 'B'),
      ]);
      expect(findParts(second, 'tool-error')[0].error.message).toContain('Refund re_1 was issued');
      expect([...new Set(keys)]).toEqual([expect.any(String), expect.any(String)]);
    });

    it("shares a budget between one customer's chats", async () => {
      const { router, violations } = buildRouter({
        refund: { limits: [{ id: 'budget', max: 100, sum: 'amount', per: 'customer' }] },
      });
      const store = memoryStore();
      for (const [id, customer] of Object.entries({ first: 'c1', second: 'c2', third: 'c1' })) {
        await request(router, { id, store, keys: { customer } }, [createOrderCall('refund', id, { amount: 60 })]);
      }
      expect(violations).toMatchObject([{ runId: 'third', reason: 'limit' }]);
    });

    const orders = defineFacts<true>('orders');
    const CHECKED = {
      refund: { maxCalls: 1, checks: [{ id: 'known', test: ({ orderId }, facts) => !!facts(orders).get(orderId) }] },
    };
    const facts = (all) => sleep(5).then(() => void all(orders).set('A', true));

    it.each([{}, { messages: [createUserMessage('go')] }, { id: 'chat' }])(
      'waits for async facts, with the options %j',
      async (options: any) => {
        const { router, ran, verdicts } = buildRouter(CHECKED);
        const store = options.id && { store: memoryStore() };
        await request(router, { ...options, ...store, facts }, [
          createOrderCall('refund', 'B'),
          createOrderCall('refund', 'A'),
        ]);
        expect([ran, verdicts()]).toEqual([['refund'], ['refund:check']]);
      },
    );

    it('does not count a call that failed because its facts were rejected', async () => {
      const { router, ran } = buildRouter(CHECKED);
      const failed = await request(router, { facts: () => Promise.reject(new Error('down')) }, [
        createOrderCall('refund', 'A'),
      ]);
      expect([ran, findParts(failed, 'tool-error').length]).toEqual([[], 1]);
      await request(
        router,
        { facts },
        [createOrderCall('refund', 'A')],
        [createUserMessage('go'), ...failed.messages, createUserMessage('again')],
      );
      expect(ran).toEqual(['refund']);
    });
  });
});

it.each([
  ['client', { execute: undefined, once: 'orderId' }],
  ['provider', { ...WEB.web, nextAllowed: undefined, limits: [{ id: 'searches', max: 5, per: 'global' }] }],
])('rejects a shared rule on a tool that the %s runs', (_, fields) => {
  expect(() => buildRouter({ external: fields })).toThrow("Tool 'external' has no `execute`");
});
