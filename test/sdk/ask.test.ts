import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/index.js';
import { memoryStore } from '../stores/memory-store.js';
import { createConversation, findParts } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { loops } from '../support/sdk.js';

const TOOLS = {
  fetch: { anytime: true },
  send: { anytime: true, notAfter: [{ tool: 'fetch', mode: 'ask', id: 'leak' }] },
};

const runSources = {
  'history alone': (router) => () => ({ tools: router.tools }),
  'a store':
    (router, store = memoryStore()) =>
    () =>
      router.createRun({ id: 'chat', store }).guide(),
  ...(SDK_MAJOR === 7 && {
    'a toolApproval that approves': (router) => () => router.guide({ toolApproval: () => 'approved' }),
  }),
};

const findApprovalRequests = (result) =>
  findParts(result, 'tool-approval-request').filter(({ isAutomatic }) => !isAutomatic).length;

describe.runIf(SDK_MAJOR > 5).each(Object.keys(loops))('%s', (loop) => {
  describe.each(Object.keys(runSources))('with %s', (bindingMode) => {
    it.each([
      [true, ['send', 'fetch', 'send']],
      [false, ['send', 'fetch']],
    ])('a rule that says ask follows the answer %s, and is reported once', async (approved, expected) => {
      const { router, ran, violations } = buildRouter(TOOLS, { strictMode: false });
      const [chat, settings] = [createConversation(loop), runSources[bindingMode](router)];
      expect(findApprovalRequests(await chat.sendMessage(['send', 'fetch', 'send'], settings()))).toBe(1);
      chat.approve(approved);
      await chat.resume([], settings());
      expect([ran, violations]).toMatchObject([expected, [{ rules: [{ id: 'leak', mode: 'ask' }], blocked: false }]]);
    });
  });

  it.each(['history alone', 'a store'])('counts a denied call as an attempt, with %s', async (bindingMode) => {
    const limits = [{ max: 1, same: '*', attempts: true }];
    const { router, verdicts } = buildRouter({ send: { anytime: true, needsApproval: true, limits } });
    const [chat, settings] = [createConversation(loop), runSources[bindingMode](router)];
    await chat.sendMessage(['send'], settings());
    chat.approve(false);
    expect([findApprovalRequests(await chat.resume(['send'], settings())), verdicts()]).toEqual([0, ['send:limit']]);
  });

  it.each([
    ['one after the other', async (send) => [await send(), await send()]],
    ['at once', (send) => Promise.all([send(), send()])],
  ])('spends an approval that is sent twice, %s, on one call', async (_, twice) => {
    const { router, ran } = buildRouter({ pay: { anytime: true, limits: [{ max: 100, sum: 'amount', mode: 'ask' }] } });
    const [chat, settings] = [createConversation(loop), runSources['a store'](router)];
    await chat.sendMessage([{ tool: 'pay', input: { amount: 500 } }], settings());
    chat.approve();
    await twice(() => loops[loop]({ model: createScriptedModel([]), messages: [...chat.messages], ...settings() }));
    expect(ran).toEqual(['pay']);
  });

  it.each(['history alone', 'a store'])(
    "keeps an approved call's facts over its step's, with %s",
    async (bindingMode) => {
      const order = defineFacts('order');
      const createWriterRules = (status) => ({
        anytime: true,
        remember: (_, facts) => facts(order).set('status', status),
      });
      const { router, ran, verdicts } = buildRouter({
        cancel: { ...createWriterRules('cancelled'), needsApproval: true },
        get: createWriterRules('pending'),
        ship: { anytime: true, checks: [(_, facts) => facts(order).get('status') === 'pending'] },
      });
      const [chat, settings] = [createConversation(loop), runSources[bindingMode](router)];
      await chat.sendMessage([['cancel', 'get']], settings());
      chat.approve();
      await chat.resume(['ship'], settings());
      expect([ran, verdicts()]).toEqual([['get', 'cancel'], ['ship:check']]);
    },
  );

  it("reads the facts of approved calls in the model's order, whichever ended first", async () => {
    const order = defineFacts('order');
    const createWriterRules = (status) => ({
      anytime: true,
      needsApproval: true,
      remember: (_, facts) => facts(order).set('status', status),
    });
    const { router, verdicts } = buildRouter({
      open: createWriterRules('pending'),
      cancel: createWriterRules('cancelled'),
      ship: { anytime: true, checks: [(_, facts) => facts(order).get('status') === 'pending'] },
    });
    const chat = createConversation(loop);
    await chat.sendMessage([['open', 'cancel']], { tools: router.tools });
    chat.approve();
    await chat.resume([], { tools: router.tools });
    // A stream lists results as they come.
    chat.messages.findLast(({ role }) => role === 'tool').content.sort((a, b) => a.toolName.localeCompare(b.toolName));
    await chat.sendMessage(['ship'], { tools: router.tools });
    expect(verdicts()).toEqual(['ship:check']);
  });

  describe('a call that the provider has run', () => {
    const web = {
      type: 'provider',
      id: 'scripted.web',
      args: {},
      execute: undefined,
      anytime: true,
      maxCalls: 1,
      mode: 'ask',
    };
    const search = { tool: 'web', id: 'id-0', result: 'page' };

    it.runIf(SDK_MAJOR > 6).each(Object.keys(runSources))('requests no approval, with %s', async (bindingMode) => {
      const { router, verdicts } = buildRouter({ web: { ...web, isProviderExecuted: true } });
      const [chat, settings] = [createConversation(loop), runSources[bindingMode](router)];
      await chat.sendMessage([search], settings());
      expect([findApprovalRequests(await chat.sendMessage([search], settings())), verdicts()]).toEqual([
        0,
        ['web:maxCalls'],
      ]);
    });

    it('is not taken for a new call with its id, if a person was asked all the same', async () => {
      const { router, ran } = buildRouter({ web, ...TOOLS });
      const chat = createConversation(loop);
      for (let index = 0; index < 2; index++) await chat.sendMessage([search], { tools: router.tools });
      chat.approve();
      await chat.resume([{ tool: 'send', id: 'id-0' }], { tools: router.tools });
      expect(ran).toEqual(['send']);
    });
  });
});

it.runIf(SDK_MAJOR === 5)('a rule that says ask blocks where there are no approvals', async () => {
  const { router, ran, violations } = buildRouter(TOOLS, { strictMode: false });
  await createConversation().sendMessage(['fetch', 'send'], { tools: router.tools });
  expect([ran, violations]).toMatchObject([['fetch'], [{ blocked: true }]]);
});
