import { describe, expect, it, vi } from 'vitest';
import { nextTools } from '../../src/index.js';
import { persistenceModes } from '../support/binding-modes.js';
import { createConversation, createOrderCall, findParts } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { createUiUserMessage, loops, sendChatRequest } from '../support/sdk.js';

const requireApproval = (tools, ...names) => ({
  ...tools,
  ...Object.fromEntries(names.map((name) => [name, { ...tools[name], needsApproval: true }])),
});

const findApprovalRequests = (result) =>
  findParts(result, 'tool-approval-request').map(({ toolCall }) => toolCall.toolName);

describe.skipIf(SDK_MAJOR === 5).each(Object.keys(loops))('approvals through %s', (loop) => {
  describe.each(Object.keys(persistenceModes))('with %s', (memory) => {
    function start(tools, options = {}) {
      const built = buildRouter(tools, options);
      const next = persistenceModes[memory](built.router);
      const chat = createConversation(loop);
      return {
        ...built,
        sendMessage: (script) => chat.sendMessage(script, { tools: next() }),
        decide(approved, script: any[] = []) {
          chat.approve(approved);
          return chat.resume(script, { tools: next() });
        },
      };
    }

    it('runs an approved call, which then moves the position', async () => {
      const { sendMessage, decide, ran, violations } = start(requireApproval(PIPELINE, 'review'));
      expect(findApprovalRequests(await sendMessage(['search', 'review']))).toEqual(['review']);
      expect(ran).toEqual(['search']);
      await decide(true, ['commit']);
      expect([ran, violations]).toEqual([['search', 'review', 'commit'], []]);
    });

    it('unlocks nothing with a denied call, which may be tried again', async () => {
      const { sendMessage, decide, ran, verdicts } = start(requireApproval(PIPELINE, 'review'));
      await sendMessage(['search', 'review']);
      expect(findApprovalRequests(await decide(false, ['commit', 'review']))).toEqual(['review']);
      await decide(true, ['commit']);
      expect([ran, verdicts()]).toEqual([['search', 'review', 'commit'], ['commit:order']]);
    });

    it('requests no approval for an illegal call', async () => {
      const needsApproval = vi.fn(() => true);
      const { sendMessage, ran, verdicts } = start({ ...PIPELINE, commit: { nextAllowed: [], needsApproval } });
      expect(findApprovalRequests(await sendMessage(['search', 'commit']))).toEqual([]);
      expect([ran, verdicts(), needsApproval.mock.calls]).toEqual([['search'], ['commit:order'], []]);
    });

    it('asks about one of two commits in a step, and commits once', async () => {
      const { sendMessage, decide, ran, verdicts } = start(requireApproval(PIPELINE, 'commit'));
      expect(findApprovalRequests(await sendMessage(['search', 'review', ['commit', 'commit']]))).toEqual(['commit']);
      await decide(true);
      expect([ran, verdicts()]).toEqual([['search', 'review', 'commit'], ['commit:parallel']]);
    });

    it('runs several calls that were approved together', async () => {
      const { sendMessage, decide, ran, verdicts } = start(requireApproval(REFUNDS, 'refund'));
      await sendMessage([
        [1, 2].map((id) => createOrderCall('lookup', id)),
        [1, 2].map((id) => createOrderCall('refund', id)),
      ]);
      await decide(true, [createOrderCall('refund', 2)]);
      expect([ran, verdicts()]).toEqual([['lookup', 'lookup', 'refund', 'refund'], ['refund:notAfter']]);
    });

    it("evaluates an approved call's order as of its own step, and keeps the model's order", async () => {
      const tools = {
        a: { nextAllowed: ['b', 'c'], entry: true },
        b: { nextAllowed: ['b', 'c'], entry: true },
        c: { nextAllowed: [] },
      };
      const { sendMessage, decide, ran, violations } = start(requireApproval(tools, 'a'));
      await sendMessage([['a', 'b']]);
      await decide(true, ['c']);
      expect([ran, violations]).toEqual([['b', 'a', 'c'], []]);
    });

    it('refuses a call that would have to wait for an approval, and lets it be made again', async () => {
      const tools = { a: { nextAllowed: ['b'], entry: true }, b: { nextAllowed: [], entry: true, maxCalls: 1 } };
      const { sendMessage, decide, ran, verdicts } = start(requireApproval(tools, 'a'));
      await sendMessage([['a', 'b']]);
      await decide(true, ['b']);
      expect([ran, verdicts()]).toEqual([['a', 'b'], ['b:parallel']]);
    });

    it('runs an approved call that a user message had made legal', async () => {
      const { sendMessage, decide, ran, violations } = start(requireApproval(PIPELINE, 'search'));
      for (const _turn of [1, 2]) {
        await sendMessage(['search']);
        await decide(true, ['review']);
      }
      expect([ran, violations]).toEqual([['search', 'review', 'search', 'review'], []]);
    });

    it('in warn mode asks about an illegal call, runs it, and reports it once', async () => {
      const { sendMessage, decide, ran, verdicts } = start(requireApproval(PIPELINE, 'commit'), { strictMode: false });
      expect(findApprovalRequests(await sendMessage(['search', 'commit']))).toEqual(['commit']);
      await decide(true);
      expect([ran, verdicts()]).toEqual([['search', 'commit'], ['commit:order']]);
    });
  });

  it("evaluates an approved call's limits as they stand when it runs", async () => {
    const { router, ran, verdicts } = buildRouter(requireApproval(REFUNDS, 'refund'));
    const { tools } = router.createRun();
    const chat = createConversation(loop);
    await chat.sendMessage([createOrderCall('lookup', 1), createOrderCall('refund', 1)], { tools });
    await tools.refund.execute({ orderId: 1 });
    chat.approve();
    await chat.resume([], { tools });
    expect([ran, verdicts()]).toEqual([['lookup', 'refund'], ['refund:notAfter']]);
  });

  it('runs a call once when a live run is sent its approval twice', async () => {
    const { router, ran } = buildRouter(requireApproval(PIPELINE, 'commit'));
    const { tools } = router.createRun();
    const chat = createConversation(loop);
    await chat.sendMessage(['search', 'review', 'commit'], { tools });
    chat.approve();
    const send = () => loops[loop]({ model: createScriptedModel([]), messages: structuredClone(chat.messages), tools });
    await Promise.all([send(), send()]);
    await send();
    expect(ran).toEqual(['search', 'review', 'commit']);
  });

  it('blocks an approved call that its history does not make legal', async () => {
    const chat = createConversation(loop);
    await chat.sendMessage(['search', 'commit'], {
      tools: buildRouter(requireApproval(PIPELINE, 'commit'), { strictMode: false }).router.tools,
    });
    chat.approve();
    const { router, ran, verdicts } = buildRouter(requireApproval(PIPELINE, 'commit'));
    await chat.resume([], { tools: router.tools });
    expect([ran, verdicts()]).toEqual([[], ['commit:order']]);
  });

  it('passes a needsApproval function its input, and follows its answer', async () => {
    const { router, ran } = buildRouter({ pay: { anytime: true, needsApproval: async ({ amount }) => amount > 10 } });
    const script = [5, 50].map((amount) => ({ tool: 'pay', input: { amount } }));
    expect(findApprovalRequests(await createConversation(loop).sendMessage(script, { tools: router.tools }))).toEqual([
      'pay',
    ]);
    expect(ran).toEqual(['pay']);
  });
});

it.skipIf(SDK_MAJOR === 5)('carries a UI chat over a client-side tool and an approval, on fresh routers', async () => {
  const tools = requireApproval({ ...PIPELINE, review: { ...PIPELINE.review, execute: undefined } }, 'commit');
  let messages: any[] = [createUiUserMessage('one')];
  let serial = 0;
  async function request(...names) {
    const { router, ran, verdicts } = buildRouter(tools);
    const model = createScriptedModel(names.map((tool) => ({ tool, id: `id-${serial++}` })));
    messages = await sendChatRequest(messages, { model, tools: router.tools });
    return [ran, verdicts()];
  }
  const lastPart = () => messages.at(-1).parts.at(-1);

  expect(await request('search', 'commit', 'review')).toEqual([['search'], ['commit:order']]);
  Object.assign(lastPart(), { state: 'output-available', output: 'looks good' });
  expect(await request('commit')).toEqual([[], []]);
  expect(lastPart().state).toBe('approval-requested');
  Object.assign(lastPart(), { state: 'approval-responded', approval: { ...lastPart().approval, approved: true } });
  expect(await request('commit')).toEqual([['commit'], ['commit:order']]);
  messages.push(createUiUserMessage('two'));
  expect(await request('search')).toEqual([['search'], []]);
});

it.skipIf(SDK_MAJOR === 5)(
  'still asks about an illegal client-side call, which it could not stop otherwise',
  async () => {
    const { router, violations } = buildRouter({
      ...PIPELINE,
      commit: { nextAllowed: [], execute: undefined, needsApproval: true },
    });
    expect(findApprovalRequests(await createConversation().sendMessage(['commit'], { tools: router.tools }))).toEqual([
      'commit',
    ]);
    expect(violations).toMatchObject([{ next: 'commit', blocked: false }]);
  },
);

it.runIf(SDK_MAJOR > 5)('runs an approved call of nextTools from the position that it was given', async () => {
  const { router, ran, verdicts } = buildRouter({ ...PIPELINE, commit: { nextAllowed: [], needsApproval: true } });
  const chat = createConversation();
  await chat.sendMessage(['commit'], { tools: nextTools(router, 'review') });
  chat.approve();
  await chat.resume([], { tools: nextTools(router, 'review') });
  expect([ran, verdicts()]).toEqual([['commit'], []]);
});
