import { describe, expect, it } from 'vitest';
import { memoryStore } from '../stores/memory-store.js';
import { createConversation, createOrderCall, findParts } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, REFUNDS } from '../support/routers.js';

const CONFIRMED = { confirm: { entry: true, nextAllowed: ['pay'], execute: undefined }, pay: { nextAllowed: [] } };
const hasApprovals = SDK_MAJOR > 5;

/** A store whose first `failures` loads fail. */
function createFlakyStore(failures) {
  const store = memoryStore();
  return { ...store, load: (id) => (failures-- > 0 ? Promise.reject(new Error('down')) : store.load(id)) };
}

function createFixture(tools, store = memoryStore()) {
  const built = buildRouter(tools);
  const request = (more = {}) => built.router.createRun({ id: 'chat', store, ...more });
  return { ...built, store, request, chat: createConversation(), next: () => ({ tools: request().tools }) };
}

describe('a stored run', () => {
  it('does not answer a regenerated call with an earlier result of the same id', async () => {
    const { chat, next, ran, verdicts } = createFixture(CONFIRMED);
    const confirm = { tool: 'confirm', id: 'same' };
    await chat.sendMessage([confirm], next());
    chat.answer('confirm', 'same');
    await chat.resume(['pay'], next());

    await chat.sendMessage([confirm], next());
    chat.messages.pop();
    await chat.resume(['pay'], next());
    expect([ran, verdicts()]).toEqual([['pay'], ['pay:order']]);

    await chat.resume([confirm], next());
    chat.answer('confirm', 'same');
    await chat.resume(['pay'], next());
    expect(ran).toEqual(['pay', 'pay']);
  });

  it.each(['store', 'state'])(
    'counts the history though it was saved, in a %s, before it had seen any',
    async (bindingMode) => {
      const { router, chat, request, ran } = createFixture(REFUNDS);
      const script = [createOrderCall('lookup', 1), createOrderCall('refund', 1)];
      await chat.sendMessage(script, { tools: router.tools });
      const first = bindingMode === 'store' ? request() : router.createRun({ state: undefined });
      await first.userMessage();
      await chat.sendMessage([], { tools: first.tools });

      const second = bindingMode === 'store' ? request() : router.createRun({ state: first.snapshot() });
      await chat.sendMessage(script, { tools: second.tools });
      expect(ran).toEqual(['lookup', 'refund', 'lookup']);
    },
  );

  it('records a client-side call though its first load failed', async () => {
    const { chat, next, ran } = createFixture(CONFIRMED, createFlakyStore(1));
    await chat.sendMessage([{ tool: 'confirm', id: 'one' }], next());
    chat.answer('confirm', 'one');
    await chat.resume(['pay'], next());
    expect(ran).toEqual(['pay']);
  });

  it('runs no call of a step that could not be evaluated, even if the store is back by then', async () => {
    const { chat, next, ran } = createFixture(REFUNDS, createFlakyStore(2));
    const result = await chat.sendMessage(
      [[createOrderCall('lookup', 1), createOrderCall('refund', 1)], createOrderCall('lookup', 1)],
      next(),
    );
    expect(findParts(result, 'tool-error').map(({ error }) => error.message)).toEqual(
      Array(2).fill('[ToolRoute] The store could not load the run, so the tool did not run.'),
    );
    expect(ran).toEqual(['lookup']);
  });

  it('stops a guided loop whose store stays down', async () => {
    const { chat, request } = createFixture(REFUNDS, createFlakyStore(Infinity));
    const model = createScriptedModel(() => 'lookup');
    await chat.sendMessage([], { ...request().guide(), model });
    expect(model.requests).toHaveLength(3);
  });

  it.runIf(hasApprovals)('keeps the order of a step whose approvals are answered in reverse', async () => {
    const { chat, next, ran, verdicts } = createFixture({
      a: { nextAllowed: ['b'], entry: true, needsApproval: true },
      b: { nextAllowed: [], entry: true, needsApproval: true },
    });
    await chat.sendMessage([['a', 'b']], next());
    chat.approve();
    chat.messages.at(-1).content.reverse();
    await chat.resume([], next());
    expect([ran.sort(), verdicts()]).toEqual([['a', 'b'], []]);
  });

  it("hands the write of a provider's last result to waitUntil", async () => {
    const type = SDK_MAJOR === 5 ? 'provider-defined' : 'provider';
    const { chat, request } = createFixture({
      web: { anytime: true, required: true, execute: undefined, type, id: 'test.web', args: {} },
    });
    const writes: Promise<unknown>[] = [];
    await chat.sendMessage(
      [{ tool: 'web', result: 'found' }],
      request({ waitUntil: (write) => writes.push(write) }).guide(),
    );
    // The other is the user's message.
    expect(await Promise.all(writes)).toHaveLength(2);
    const later = request();
    await later.ready;
    expect(later.finish()).toEqual([]);
  });
});
