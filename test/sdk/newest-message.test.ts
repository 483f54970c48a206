import { describe, expect, it } from 'vitest';
import { memoryStore } from '../stores/memory-store.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';

const createPhotoParts = (...bytes) => [{ type: 'file', mediaType: 'image/png', data: new Uint8Array(bytes) }];

/** How many turns a stored run takes these requests for. Each is a message's content, and perhaps its id. */
async function countTurns(requests, after: object[] = []) {
  const { router, ran } = buildRouter({ answer: { entry: true, nextAllowed: [] } });
  const store = memoryStore();
  for (const [content, messageId] of requests) {
    const run = router.createRun({ id: 'chat', store, messageId });
    await loops.generateText({
      model: createScriptedModel(['answer', 'answer']),
      allowSystemInMessages: true,
      messages: [createUserMessage(content), ...after],
      ...run.guide(),
    });
  }
  return ran.length;
}

describe('a client that sends only its newest message', () => {
  it.each([
    ['a second photo', [[createPhotoParts(1, 2)], [createPhotoParts(1, 3)]], 2],
    ['the same photo', [[createPhotoParts(1, 2)], [createPhotoParts(1, 2)]], 1],
    ['two short texts', [['order 1a'], ['order 2B']], 2],
    ['one text twice', [['yes'], ['yes']], 1],
    ['one message with its id, and then without', [['yes', 'm1'], ['yes']], 1],
    ['one message without its id, and then with', [['yes'], ['yes', 'm1']], 1],
    [
      'one text under two ids',
      [
        ['yes', 'm1'],
        ['yes', 'm2'],
      ],
      2,
    ],
    [
      'an older message again, by its id',
      [
        ['yes', 'm1'],
        ['no', 'm2'],
        ['yes', 'm1'],
      ],
      2,
    ],
    [
      'an edit under one id',
      [
        ['yes', 'm1'],
        ['no', 'm1'],
      ],
      2,
    ],
  ])('%s', async (_, requests, turns) => expect(await countTurns(requests)).toBe(turns));

  it("is recorded under its id when the app's instructions follow it", async () => {
    const requests = ['m1', 'm2'].map((id) => ['yes', id]);
    expect(await countTurns(requests, [{ role: 'system', content: 'Be brief.' }])).toBe(2);
  });

  it('is recorded once when the app also tells the run of it', async () => {
    const { router, ran } = buildRouter({ answer: { entry: true, nextAllowed: [] } });
    const store = memoryStore();
    for (const _ of ['first', 'regenerated']) {
      const run = router.createRun({ id: 'chat', store });
      await run.userMessage('m1');
      await loops.generateText({
        model: createScriptedModel(['answer']),
        messages: [createUserMessage('yes')],
        ...run.guide(),
      });
    }
    expect(ran).toEqual(['answer']);
  });
});
