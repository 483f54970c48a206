import { describe, expect, it } from 'vitest';
import { createConversation, createOrderCall } from '../support/conversation.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, inputSchema, PIPELINE, REFUNDS } from '../support/routers.js';
import { createUiUserMessage, createUserMessage, loops, sendChatRequest } from '../support/sdk.js';

const toShortOutput = () => ({ type: 'text', value: 'noted' });

describe.each(Object.keys(loops))('%s', (loop) => {
  /** Runs each script as one user turn, on a router of its own as on a fresh isolate. Returns the verdicts. */
  async function getVerdicts(tools, scripts, options = {}) {
    const chat = createConversation(loop);
    const all: string[] = [];
    for (const script of scripts) {
      const { router, verdicts } = buildRouter(tools, options);
      await chat.sendMessage(script, { tools: router.tools });
      all.push(...verdicts());
    }
    return all;
  }

  describe('a new user message', () => {
    it('lets the chat continue, or restart', async () => {
      expect(await getVerdicts(PIPELINE, [['search'], ['review'], ['search', 'review', 'commit'], ['search']])).toEqual(
        [],
      );
    });

    it('reopens the start only until the position moves', async () => {
      expect(await getVerdicts(PIPELINE, [['search'], ['review', 'search']])).toEqual(['search:order']);
    });

    it('reopens nothing with reopen: false', async () => {
      expect(await getVerdicts(PIPELINE, [['search'], ['search', 'review']], { reopen: false })).toEqual([
        'search:order',
      ]);
    });

    it('carries prerequisites and limits over', async () => {
      const turns = [
        [createOrderCall('lookup', 1)],
        [createOrderCall('refund', 1)],
        [createOrderCall('refund', 1), createOrderCall('refund', 2)],
      ];
      expect(await getVerdicts(REFUNDS, turns)).toEqual(['refund:notAfter', 'refund:requires']);
    });

    it('reopens a live run even when it repeats the last one word for word', async () => {
      const { router, violations } = buildRouter(PIPELINE);
      const { tools } = router.createRun();
      const chat = createConversation(loop);
      for (let turn = 0; turn < 12; turn++) {
        chat.messages.push(createUserMessage('again'));
        await chat.resume(['search'], { tools });
      }
      expect(violations).toEqual([]);
    });
  });

  it('reports nothing of what it reads in history', async () => {
    expect(await getVerdicts(PIPELINE, [['commit'], ['search']], { strictMode: false })).toEqual(['commit:order']);
  });

  it('does not see tools outside the router', async () => {
    const { router, violations } = buildRouter(PIPELINE);
    const tools = { ...router.tools, weather: { inputSchema, execute: async () => 'fine' } };
    const chat = createConversation(loop);
    await chat.sendMessage(['weather', 'search', 'weather', ['weather', 'review'], 'weather'], { tools });
    await chat.sendMessage(['commit'], { tools });
    expect(violations).toEqual([]);
  });

  describe('reused call ids', () => {
    const lookup = (orderId, more = {}) => ({ ...createOrderCall('lookup', orderId, more), id: 'same' });

    it('pair each result with the call of its own exchange', async () => {
      const turns = [
        [lookup(1, { fail: true }), lookup(2)],
        [createOrderCall('refund', 1)],
        [createOrderCall('refund', 2)],
      ];
      expect(await getVerdicts(REFUNDS, turns)).toEqual(['refund:requires']);
    });

    it('within one response are told apart by a live run', async () => {
      const { router, violations } = buildRouter(REFUNDS);
      const script = [
        [lookup(1, { fail: true, delay: 5 }), lookup(2)],
        createOrderCall('refund', 1),
        createOrderCall('refund', 2),
      ];
      await createConversation(loop).sendMessage(script, { tools: router.createRun().tools });
      expect(violations).toMatchObject([{ toolCallId: 'call-1-0' }]);
    });

    it("within one response never lend a failed call another's success in history", async () => {
      const turns = [[[lookup(1, { fail: true, delay: 20 }), lookup(2)]], [createOrderCall('refund', 1)]];
      expect(await getVerdicts(REFUNDS, turns)).toEqual(['refund:requires']);
    });

    // Except for streamText, the SDK writes the first call with an id into history in place of the others.
    it('within one response keep a limit in history', async () => {
      const tools = { refund: { ...REFUNDS.refund, requires: [] } };
      const both = [1, 2].map((orderId) => ({ ...createOrderCall('refund', orderId), id: 'same' }));
      expect(await getVerdicts(tools, [[both, createOrderCall('refund', 2)]])).toEqual(['refund:notAfter']);
    });

    it('within one response, on different tools, keep a limit in history', async () => {
      const tools = { note: { anytime: true }, email: { anytime: true, maxCalls: 1 } };
      const both = ['note', 'email'].map((tool) => ({ tool, id: 'same' }));
      expect(await getVerdicts(tools, [[both, 'email']])).toEqual(['email:maxCalls']);
    });
  });

  describe('pruning', () => {
    const script = [createOrderCall('lookup', 1), createOrderCall('refund', 1), createOrderCall('refund', 1)];

    it("by prepareStep changes none of a run's verdicts", async () => {
      const { router, ran, verdicts } = buildRouter(REFUNDS);
      const prepareStep = ({ messages }) => ({ messages: messages.slice(0, 1) });
      await router.run(() => createConversation(loop).sendMessage(script, { tools: router.tools, prepareStep }));
      expect([ran, verdicts()]).toEqual([['lookup', 'refund'], ['refund:notAfter']]);
    });

    it("between requests changes none of a run's verdicts", async () => {
      const { router, ran, verdicts } = buildRouter(REFUNDS);
      const { tools } = router.createRun();
      for (const call of script) await createConversation(loop).sendMessage([call], { tools });
      expect([ran, verdicts()]).toEqual([['lookup', 'refund'], ['refund:notAfter']]);
    });

    it('of an old user message does not reopen the start', async () => {
      const { router, verdicts } = buildRouter(PIPELINE);
      const { tools } = router.createRun();
      const chat = createConversation(loop);
      await chat.sendMessage([], { tools });
      await chat.sendMessage(['search'], { tools });
      chat.messages.splice(0, 2);
      await chat.resume(['search'], { tools });
      expect(verdicts()).toEqual(['search:order']);
    });

    it('makes history alone forget', async () => {
      const { router, verdicts } = buildRouter(REFUNDS);
      for (const call of script.slice(0, 2))
        await createConversation(loop).sendMessage([call], { tools: router.tools });
      expect(verdicts()).toEqual(['refund:requires']);
    });
  });

  describe.each([
    ['a failure', { review: { nextAllowed: ['commit'] } }, { isError: true }, {}],
    [
      'a failure by succeeded',
      { review: { nextAllowed: ['commit'], succeeded: ({ ok }) => ok } },
      { ok: false },
      { ok: true },
    ],
    [
      'what nextWhen reads',
      { review: { nextAllowed: ['commit'], nextWhen: ({ to }) => to } },
      { to: [] },
      { to: ['commit'] },
    ],
  ])('a toModelOutput that hides %s', (_, rules, bad, good) => {
    const tools = { commit: { nextAllowed: [] }, ...rules, review: { ...rules.review, toModelOutput: toShortOutput } };
    const scripts = (output) => [[{ tool: 'review', input: { output } }], [{ tool: 'commit', input: { id: 'this' } }]];

    it('leaves the next request the same verdict', async () => {
      expect(await getVerdicts(tools, scripts(good))).toEqual([]);
      expect(await getVerdicts(tools, scripts(bad))).toHaveLength(1);
    });

    it('still hides it from the model', async () => {
      const model = createScriptedModel(scripts(bad)[0]);
      await loops[loop]({ model, prompt: 'go', tools: buildRouter(tools).router.tools });
      expect(model.requests[1].prompt.at(-1).content[0].output).toMatchObject(toShortOutput());
    });
  });

  it('agrees with a live run about a result that JSON changes', async () => {
    const review = { nextAllowed: ['commit'], execute: async () => new Set(['ok']), succeeded: (set) => set.has('ok') };
    expect(await getVerdicts({ review, commit: { nextAllowed: [] } }, [['review'], ['commit']])).toEqual([]);
  });

  it("binds the input that the body saw, when the schema has changed the model's", async () => {
    const trimmed = inputSchema.transform(({ orderId }: any) => ({ orderId: orderId.trim() }));
    const tools = {
      lookup: { ...REFUNDS.lookup, inputSchema: trimmed },
      refund: { ...REFUNDS.refund, inputSchema: trimmed },
    };
    const turns = [
      [createOrderCall('lookup', ' 1')],
      [createOrderCall('refund', '1 ')],
      [createOrderCall('refund', '1')],
    ];
    expect(await getVerdicts(tools, turns)).toEqual(['refund:notAfter']);
  });
});

it('gives UI messages the verdicts of a live run when toModelOutput hides a failure', async () => {
  const { router, verdicts } = buildRouter({
    ...PIPELINE,
    review: { ...PIPELINE.review, toModelOutput: toShortOutput },
  });
  const ask = (messages, script) =>
    sendChatRequest(messages, { model: createScriptedModel(script), tools: router.tools });
  const first = await ask(
    [createUiUserMessage('one')],
    ['search', { tool: 'review', input: { output: { isError: true } } }],
  );
  await ask([...first, createUiUserMessage('two')], ['commit', 'review', 'commit']);
  expect(verdicts()).toEqual(['commit:order']);
});

it('refuses history with more than 1,000 calls in a step', () => {
  const { router } = buildRouter(REFUNDS);
  const step = (length) => [
    {
      role: 'assistant',
      content: Array.from({ length }, (_, index) => ({
        type: 'tool-call',
        toolName: 'lookup',
        toolCallId: `${index}`,
      })),
    },
  ];
  expect(router.createRun({ messages: step(1000) }).legalNext()).toEqual(['lookup']);
  expect(() => router.createRun({ messages: step(1001) })).toThrow('A step in the messages has more than 1000 calls.');
});
