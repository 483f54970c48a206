// What a later request reads from the messages is what happened.

import { expect, it } from 'vitest';
import { defineFacts } from '../../src/index.js';
import { aiSdk } from '../conformance/hosts/ai-sdk.js';
import { SDK_MAJOR } from '../support/model.js';

/** Makes each call in a step of its own, and gives how many bodies ran. */
async function bodiesRun(loop, definition, kind, output, calls) {
  let bodies = 0;
  const conversation = await aiSdk('history alone', loop).open({
    definitions: [{ name: 'pay', anytime: true, ...definition }],
    options: { strictMode: true, warn() {} },
    kinds: { pay: kind },
    execute: async () => ++bodies && output,
  });
  await conversation.turn(calls.map((call, index) => [{ id: `id-${index}`, tool: 'pay', input: {}, kind, ...call }]));
  return bodies;
}

it.skipIf(SDK_MAJOR === 5)('a call that was denied in useChat may be made again', async () => {
  expect(await bodiesRun('useChat', { maxCalls: 1 }, 'asking', {}, [{ approved: false }, { approved: true }])).toBe(1);
});

it('facts are read from an output that holds a BigInt', async () => {
  const orders = defineFacts('orders');
  const rules = {
    remember: ({ order }, facts) => facts(orders).set('latest', order),
    checks: [(_input, facts) => facts(orders).size < 2],
  };
  expect(await bodiesRun('generateText', rules, 'plain', { order: { b: 1, a: 2 }, size: 1n }, [{}, {}])).toBe(2);
});
