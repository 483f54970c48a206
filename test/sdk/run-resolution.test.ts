import { streamText } from 'ai';
import { describe, expect, it } from 'vitest';
import { nextTools } from '../../src/index.js';
import { createConversation, GATED } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, inputSchema } from '../support/routers.js';
import { Agent, loops } from '../support/sdk.js';

describe.each(Object.keys(loops))('%s', (loop) => {
  const runScript = (script, tools, more = {}) =>
    loops[loop]({ model: createScriptedModel(script), prompt: 'go', tools, ...more });

  describe('a call belongs', () => {
    it("through run.tools to that run, even inside another run's scope", async () => {
      const { router } = buildRouter(GATED);
      const own = router.createRun();
      const scoped = await router.run((run) => runScript(['search'], own.tools).then(() => run));
      expect([own.prev, scoped.prev]).toEqual(['search', null]);
    });

    it('in a scope to its run, over several requests that share no history', async () => {
      const { router, ran } = buildRouter(GATED);
      await router.run(async () => {
        for (const tool of ['search', 'review', 'commit']) await runScript([tool], router.tools);
      });
      expect(ran).toEqual(['search', 'review', 'commit']);
    });

    it('in nested scopes to the inner run', async () => {
      const { router, verdicts } = buildRouter(GATED);
      await router.run(async () => {
        await runScript(['search'], router.tools);
        await router.run(() => runScript(['review'], router.tools));
        await runScript(['review'], router.tools);
      });
      expect(verdicts()).toEqual(['review:order']);
    });

    it("outside a scope to its conversation, and never to the router's own run", async () => {
      const { router, verdicts } = buildRouter(GATED);
      await router.tools.search.execute({});
      await runScript(['review', 'search'], router.tools);
      await runScript(['review'], router.tools);
      await router.tools.review.execute({}, { toolCallId: 'direct', messages: [] });
      expect(verdicts()).toEqual(['review:order', 'review:order']);
    });

    it("to its own router's scope, whatever other routers' scopes lie between", async () => {
      const [one, two] = [
        buildRouter(GATED),
        buildRouter({ plan: { nextAllowed: ['act'] }, act: { nextAllowed: [] } }),
      ];
      const tools = { ...one.router.tools, ...two.router.tools };
      const prevs = await one.router.run((outer) =>
        two.router.run(async (inner) => {
          await runScript(['search', 'plan', ['review', 'act']], tools);
          return [outer.prev, inner.prev];
        }),
      );
      expect([prevs, one.violations, two.violations]).toEqual([['review', 'act'], [], []]);
    });
  });

  describe('a run starts', () => {
    it('from its messages option', async () => {
      const { router, ran } = buildRouter(GATED);
      const chat = createConversation(loop);
      await chat.sendMessage(['search', 'review'], { tools: router.tools });
      const run = router.createRun({ messages: chat.messages });
      expect(run.prev).toBe('review');
      await runScript(['commit'], run.tools);
      expect(ran).toEqual(['search', 'review', 'commit']);
    });

    it('from the first messages that it is shown, and from no later ones', async () => {
      const { router, verdicts } = buildRouter(GATED);
      const [searched, reviewed] = [createConversation(loop), createConversation(loop)];
      await searched.sendMessage(['search'], { tools: router.tools });
      await reviewed.sendMessage(['search', 'review'], { tools: router.tools });
      const run = router.createRun();
      await searched.sendMessage(['commit'], { tools: run.tools });
      await reviewed.sendMessage(['commit'], { tools: run.tools });
      expect([run.prev, verdicts()]).toEqual(['search', ['commit:order', 'commit:order']]);
    });
  });

  describe('reset()', () => {
    it("restarts the scope's run, which does not read its history again", async () => {
      const { router, verdicts } = buildRouter(GATED);
      const chat = createConversation(loop);
      await router.tools.search.execute({});
      await router.run(async (run) => {
        await chat.sendMessage(['search', 'review'], { tools: router.tools });
        router.reset();
        expect(run.prev).toBe(null);
        await chat.sendMessage(['commit'], { tools: router.tools });
      });
      await router.tools.review.execute({});
      expect(verdicts()).toEqual(['commit:order']);
    });

    it("outside a scope restarts only the router's own run", async () => {
      const { router } = buildRouter(GATED);
      const run = router.createRun();
      await runScript(['search'], run.tools);
      await router.tools.search.execute({});
      router.reset();
      await expect(router.tools.review.execute({})).rejects.toMatchObject({ prev: null });
      expect(run.prev).toBe('search');
    });
  });

  describe('nextTools', () => {
    it('drives a manual loop with no shared history', async () => {
      const { router, ran, violations } = buildRouter(GATED);
      let prev: any = null;
      for (const tool of ['search', 'review', 'commit']) {
        await runScript([tool], nextTools(router, prev));
        prev = tool;
      }
      expect([ran, violations]).toEqual([['search', 'review', 'commit'], []]);
    });

    it('stops standing for the position once a call has succeeded', async () => {
      const { router, ran, verdicts } = buildRouter(GATED);
      await runScript([{ tool: 'commit', input: { fail: true } }, 'commit', 'commit'], nextTools(router, 'review'));
      expect([ran, verdicts()]).toEqual([['commit', 'commit'], ['commit:order']]);
    });

    it('stands for the position again after a user message', async () => {
      const { router, violations } = buildRouter(GATED);
      const chat = createConversation(loop);
      await chat.sendMessage(['search'], { tools: router.tools });
      await chat.sendMessage(['commit'], { tools: nextTools(router, 'review') });
      expect(violations).toEqual([]);
    });

    it('keeps standing for the position after an anytime call, which moves nothing', async () => {
      const { router, ran } = buildRouter({ ...GATED, think: { anytime: true } });
      await runScript(['think', 'commit'], nextTools(router, 'review'));
      expect(ran).toEqual(['think', 'commit']);
    });

    it("yields to the scope's run", async () => {
      const { router, verdicts } = buildRouter(GATED);
      await router.run(() => runScript(['commit'], nextTools(router, 'review')));
      expect(verdicts()).toEqual(['commit:order']);
    });

    it('meets no prerequisite', async () => {
      const { router, verdicts } = buildRouter({ ...GATED, commit: { nextAllowed: [], requires: ['review'] } });
      await runScript(['commit'], nextTools(router, 'review'));
      expect(verdicts()).toEqual(['commit:requires']);
    });
  });

  describe('a subagent', () => {
    const bodies = {
      async: (work) => async () => work(),
      generator: (work) =>
        async function* () {
          yield 'working';
          yield await work();
        },
    };

    describe.each(Object.keys(bodies))('in an %s body', (kind) => {
      it.each([true, false])('has a run of its own with router.tools (scope: %s)', async (scoped) => {
        const execute = bodies[kind](() => runScript(['commit', 'search'], router.tools).then(() => 'done'));
        const { router, ran, violations } = buildRouter({ ...GATED, delegate: { anytime: true, execute } });
        const parent = () => runScript(['search', 'review', 'delegate', 'commit'], router.tools);
        await (scoped ? router.run(parent) : parent());
        expect(ran).toEqual(['search', 'review', 'search', 'commit']);
        expect(violations).toMatchObject([{ prev: null, next: 'commit' }]);
      });

      it("shares the parent's run with run.tools, and its prompt reopens nothing", async () => {
        const execute = bodies[kind](() => runScript(['search', 'review'], run.tools).then(() => 'done'));
        const { router, ran, verdicts } = buildRouter({ ...GATED, delegate: { anytime: true, execute } });
        const run = router.createRun();
        await runScript(['search', 'delegate', 'commit'], run.tools);
        expect([ran, verdicts()]).toEqual([['search', 'review', 'commit'], ['search:order']]);
      });
    });

    it("that is handed the parent's messages moves only its own run", async () => {
      async function execute(_input, { messages }) {
        await loops[loop]({ model: createScriptedModel(['review']), messages, tools: router.tools });
        return 'done';
      }
      const { router, ran, verdicts } = buildRouter({ ...GATED, delegate: { anytime: true, execute } });
      await router.run(() => runScript(['search', 'delegate', 'commit'], router.tools));
      expect([ran, verdicts()]).toEqual([['search', 'review'], ['commit:order']]);
    });

    it('has a run of its own when an unrouted tool starts it under guide()', async () => {
      const { router, ran } = buildRouter(GATED);
      const delegate = { inputSchema, execute: () => runScript(['review'], router.tools).then(() => 'done') };
      await router.run(() => runScript(['search', 'delegate'], undefined, router.guide({ tools: { delegate } })));
      expect(ran).toEqual(['search']);
    });
  });
});

it("keeps a scope's run for a stream that is read after the scope has returned", async () => {
  const { router } = buildRouter(GATED);
  const model = createScriptedModel(['search', 'commit', 'review']);
  const [run, result] = router.run((run) => [
    run,
    streamText({ model, prompt: 'go', tools: router.tools, stopWhen: () => false }),
  ]);
  await router.run(() => result.consumeStream());
  expect([run.prev, run.violations.length]).toEqual(['review', 1]);
});

it('lets one module-level agent stream many conversations at once', async () => {
  const { router, ran, verdicts } = buildRouter(GATED);
  const model = createScriptedModel(({ prompt }) => prompt[0].content[0].text.split(' ')[(prompt.length - 1) / 2]);
  const agent = new Agent({ model, tools: router.tools, stopWhen: () => false });
  const prompts = ['search review commit', 'search commit', 'commit'];
  await Promise.all(prompts.map(async (prompt) => (await agent.stream({ prompt })).consumeStream()));
  expect(ran.sort()).toEqual(['commit', 'review', 'search', 'search']);
  expect(verdicts()).toEqual(['commit:order', 'commit:order']);
});

it.skipIf(SDK_MAJOR < 7)('does not hold a call against its retry after a broken stream', async () => {
  const { router, ran, violations } = buildRouter(GATED);
  const scripted = createScriptedModel(['search', 'search']);
  async function doStream(request) {
    const chunks = await Array.fromAsync((await scripted.doStream(request)).stream);
    if (scripted.requests.length === 1) chunks.splice(-1, 1, { type: 'error', error: new Error('overloaded') });
    return { stream: ReadableStream.from(chunks) };
  }
  await loops.streamText({
    model: { ...scripted, doStream },
    prompt: 'go',
    streamRetries: 1,
    tools: router.createRun().tools,
  });
  expect([scripted.requests.length, ran, violations]).toEqual([3, ['search'], []]);
});
