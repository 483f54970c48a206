import * as ai from 'ai';
import { describe, expect, it } from 'vitest';
import { createScriptedModel, getSentToolNames } from '../support/model.js';
import { buildRouter, PIPELINE, sleep } from '../support/routers.js';
import { Agent, createUserMessage, loops } from '../support/sdk.js';
import { createSlowStore, createUnroutedTool } from './guide-support.js';

const ALL = ['search', 'review', 'commit'];

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  const runLoop = (script, settings) => loops[loop]({ model: createScriptedModel(script), prompt: 'go', ...settings });

  it('holds no state from one loop to the next', async () => {
    const { router, ran, verdicts } = buildRouter(PIPELINE);
    const settings = router.guide();
    await runLoop(['search', 'review'], settings);
    await runLoop(['commit'], settings);
    expect([ran, verdicts()]).toEqual([['search', 'review'], ['commit:order']]);
  });

  it('belongs to the scope that uses it, not the one that made it', async () => {
    const { router } = buildRouter(PIPELINE);
    const [creatorRun, settings] = router.run((run) => [run, router.guide()]);
    const loopRun = await router.run((run) => runLoop(['search', 'commit'], settings).then(() => run));
    expect([creatorRun.prev, creatorRun.violations]).toEqual([null, []]);
    expect([loopRun.prev, loopRun.violations.length]).toEqual(['search', 1]);
  });

  it.each([
    ['no scope', (_, request) => request()],
    ["another run's scope", (router, request) => router.run(request)],
  ])("fails if it was read in a stored run's scope, and a queue starts it in %s", async (_, dequeue) => {
    const { router, ran } = buildRouter(PIPELINE);
    const settings = router.run({ id: 'a', store: createSlowStore() }, () => router.guide());
    await expect(dequeue(router, () => runLoop(['search'], settings))).rejects.toThrow('use run.tools or run.guide()');
    expect(ran).toEqual([]);
  });

  it("belongs to its run as run.guide(), even in another run's scope", async () => {
    const { router } = buildRouter(PIPELINE);
    const own = router.createRun({ id: 'own' });
    const scope = await router.run((run) => runLoop(['search', 'commit'], own.guide()).then(() => run));
    expect([scope.prev, scope.violations]).toEqual([null, []]);
    expect(own.prev).toBe('search');
    expect(own.violations).toMatchObject([{ next: 'commit', runId: 'own' }]);
  });

  it('exposes what a snapshot allows, with no history', async () => {
    const { router } = buildRouter(PIPELINE);
    const first = router.createRun();
    await runLoop(['search', 'review'], first.guide());
    const model = createScriptedModel([]);
    await router.run({ state: first.snapshot() }, () => runLoop([], { model, ...router.guide() }));
    expect(getSentToolNames(model)).toEqual([['commit']]);
  });

  it('waits for a store before the first tool set', async () => {
    const { router } = buildRouter(PIPELINE);
    const store = createSlowStore();
    await runLoop(['search', 'review'], router.createRun({ id: 'a', store }).guide());
    const model = createScriptedModel([]);
    await runLoop([], { model, ...router.createRun({ id: 'a', store }).guide() });
    expect(getSentToolNames(model)).toEqual([['commit']]);
  });

  describe.each(['router.guide()', 'router.tools'])('and a subagent with %s in an unrouted tool', (inner) => {
    it.each([true, false])('gives it a run of its own (scope: %s)', async (scoped) => {
      const { router, ran, verdicts } = buildRouter(PIPELINE);
      const settings = inner === 'router.tools' ? { tools: router.tools } : router.guide();
      const delegate = createUnroutedTool(async () => (await runLoop(['search', 'review'], settings)).text);
      const parent = () => runLoop(['search', 'delegate', 'commit', 'review'], router.guide({ tools: { delegate } }));
      await (scoped ? router.run(parent) : parent());
      expect([ran, verdicts()]).toEqual([['search', 'search', 'review', 'review'], ['commit:order']]);
    });

    it("gives it a run of its own when it is handed the parent's messages", async () => {
      const { router, ran, verdicts } = buildRouter(PIPELINE);
      const settings = inner === 'router.tools' ? { tools: router.tools } : router.guide();
      const delegate = createUnroutedTool(
        async (_, { messages }) => (await runLoop(['review'], { ...settings, prompt: undefined, messages })).text,
      );
      await runLoop(['search', 'delegate', 'commit', 'review'], router.guide({ tools: { delegate } }));
      expect([ran, verdicts()]).toEqual([['search', 'review', 'review'], ['commit:order']]);
    });
  });

  it("shares the parent's run with a subagent that has run.guide(), whose prompt reopens nothing", async () => {
    const { router, ran, verdicts } = buildRouter(PIPELINE);
    const run = router.createRun();
    const delegate = createUnroutedTool(
      async () => (await runLoop(['search', 'review'], { prompt: 'sub', ...run.guide() })).text,
    );
    await runLoop(['search', 'delegate', 'commit'], run.guide({ tools: { delegate } }));
    expect([ran, verdicts()]).toEqual([ALL, ['search:order']]);
  });
});

describe('one agent serving many chats at once', () => {
  const CHATS = 12;
  const scripts = [ALL, ['commit', 'search', 'commit', 'review'], ['search', ['review', 'commit'], 'commit', 'commit']];
  const expected = [
    { ran: ALL, refused: 0 },
    { ran: ['search', 'review'], refused: 2 },
    { ran: ALL, refused: 2 },
  ];

  /** A model that gives each chat a script by the id of its first call. With `push`, one timer feeds every stream. */
  function sharedModel(push: (() => void)[] | undefined) {
    let chats = 0;
    const model = createScriptedModel(async ({ prompt }) => {
      const replies = prompt.filter(({ role }) => role === 'assistant');
      const chat = replies.length ? Number.parseInt(replies[0].content[0].toolCallId, 10) : chats++;
      await sleep((chat * 7 + replies.length) % 4);
      const calls = scripts[chat % 3][replies.length];
      const toCall = (tool, index) => ({ tool, id: `${chat}-${replies.length}-${index}`, input: { delay: chat % 4 } });
      return calls && [calls].flat().map(toCall);
    });
    if (!push) return model;
    return {
      ...model,
      async doStream(request) {
        const chunks: unknown[] = [];
        for await (const chunk of (await model.doStream(request)).stream) chunks.push(chunk);
        const feed = (controller) =>
          push.push(() => {
            if (!chunks.length) return controller.close();
            controller.enqueue(chunks.shift());
            feed(controller);
          });
        return { stream: new ReadableStream({ start: feed }) };
      },
    };
  }

  async function drain(result) {
    await result.consumeStream();
    return { steps: await result.steps };
  }

  const runSources = {
    generate: (agent, messages) => agent.generate({ messages }),
    stream: async (agent, messages) => drain(await agent.stream({ messages })),
    'pushed stream': async (agent, messages) => drain(await agent.stream({ messages })),
    'pushed streamText': (_, messages, settings) => drain(ai.streamText({ ...settings, messages })),
  };

  describe.each(Object.keys(runSources))('%s', (bindingMode) => {
    it.each([
      [false, true],
      [true, true],
      [true, false],
    ])('keeps them apart on one messages array (scopes: %s, hide: %s)', async (scoped, hide) => {
      const { router, violations } = buildRouter(PIPELINE);
      const queue = bindingMode.startsWith('pushed') ? [] : undefined;
      // The timer belongs to a bystander's scope, which is what the tools then see on ai 5 and 6.
      const [bystander, timer] = router.run((run) => [
        run,
        setInterval(() => {
          for (const next of queue?.splice(0) ?? []) (next as () => void)();
        }, 1),
      ]);
      const settings = { model: sharedModel(queue), ...router.guide({ hide }) };
      const agent = new Agent(settings);
      const messages = Object.freeze([Object.freeze(createUserMessage('go'))]);
      const chat = async (run?) => ({ run, steps: (await runSources[bindingMode](agent, messages, settings)).steps });

      const chats = await Promise.all(
        Array.from({ length: CHATS }, () => (scoped ? router.run(chat) : chat())),
      ).finally(() => clearInterval(timer));

      for (const { run, steps } of chats) {
        const id = Number.parseInt(steps[0].toolCalls[0].toolCallId, 10);
        const { ran, refused } = expected[id % 3];
        const own = violations.filter(({ toolCallId }) => toolCallId.startsWith(`${id}-`));
        expect(steps.flatMap(({ toolResults }) => toolResults.map(({ toolName }) => toolName))).toEqual(ran);
        expect(own).toHaveLength(refused);
        if (run) expect([run.prev, run.violations]).toEqual([ran.at(-1), own]);
      }
      expect([bystander.prev, bystander.violations]).toEqual([null, []]);
    });
  });
});
