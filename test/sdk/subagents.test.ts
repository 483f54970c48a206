import { streamText } from 'ai';
import { describe, expect, it } from 'vitest';
import { nextTools } from '../../src/index.js';
import { memoryStore } from '../stores/memory-store.js';
import { createOrderCall } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, inputSchema, PIPELINE, REFUNDS } from '../support/routers.js';
import { loops } from '../support/sdk.js';

describe.each(Object.keys(loops))('%s', (loop) => {
  const runLoop = (script, settings, prompt = 'go') =>
    loops[loop]({ model: createScriptedModel(script), prompt, ...settings });

  describe.each([
    ['router.guide()', (router) => router.guide()],
    ['router.tools', (router) => ({ tools: router.tools })],
  ])('a subagent with %s', (_, getSettings) => {
    function createDelegatingRouter(tools, script, rules: any = { anytime: true }) {
      const execute = () => runLoop(script, getSettings(built.router), 'sub').then(() => 'done');
      const built = buildRouter({ ...tools, delegate: { ...rules, execute } });
      return built;
    }

    it.each([
      ['router.run', (router, options, request) => router.run(options, () => request(router.guide()))],
      ['createRun', (router, options, request) => request(router.createRun(options).guide())],
    ])("shares the limits and prerequisites of %s's run, over two requests", async (_, hold) => {
      const { router, ran } = createDelegatingRouter(REFUNDS, [createOrderCall('refund', 'A')]);
      const options = { id: 'chat', store: memoryStore() };
      for (const prompt of ['one', 'two']) {
        await hold(router, options, (settings) =>
          runLoop([createOrderCall('lookup', 'A'), 'delegate'], settings, prompt),
        );
      }
      expect(ran).toEqual(['lookup', 'refund', 'lookup']);
    });

    function besideSpread(script) {
      const built = buildRouter(PIPELINE);
      const execute = () => runLoop(script, getSettings(built.router), 'sub').then(() => 'done');
      return { ...built, settings: () => ({ tools: { ...built.router.tools, delegate: { inputSchema, execute } } }) };
    }

    it('has a position of its own when a tool beside router.tools starts it', async () => {
      const { router, verdicts, ran, settings } = besideSpread(['search']);
      await router.run(() => runLoop(['search', 'review', 'delegate', 'commit'], settings()));
      expect([ran, verdicts()]).toEqual([['search', 'review', 'search', 'commit'], []]);
    });

    it('leaves the run to its parent though it calls first', async () => {
      const { router, settings } = besideSpread(['search']);
      const prev = await router.run((run) =>
        runLoop(['delegate', 'search', 'review'], settings()).then(() => run.prev),
      );
      expect(prev).toBe('review');
    });

    it('is not held up by the call that encloses it, and gets no new turn from its prompt', async () => {
      const search = { ...PIPELINE.search, entry: true, checks: [() => true], limits: [{ max: 1, since: ['<user>'] }] };
      const rules = { nextAllowed: ['delegate'], entry: true, remember() {} };
      const { router, ran, verdicts } = createDelegatingRouter({ ...PIPELINE, search }, ['search'], rules);
      await router.run(() => runLoop(['delegate', 'delegate'], { tools: router.tools }));
      expect([ran, verdicts()]).toEqual([['search'], ['search:limit']]);
    });
  });

  it.each([
    ['run.tools', (run) => ({ tools: run.tools })],
    ["guide()'s tools", (run) => run.guide()],
  ])(
    "takes no prompt for the user's when a tool beside %s starts a subagent with run.tools",
    async (_, getSettings) => {
      const { router, ran, verdicts } = buildRouter({ commit: { nextAllowed: [], entry: true } });
      const run = router.createRun();
      const delegate = {
        inputSchema,
        execute: () => runLoop(['commit'], { tools: run.tools }, 'sub').then(() => 'done'),
      };
      const settings = getSettings(run);
      await runLoop(['commit', 'delegate', 'commit'], { ...settings, tools: { ...settings.tools, delegate } });
      expect([ran, verdicts()]).toEqual([['commit'], ['commit:order', 'commit:order']]);

      await run.userMessage();
      await runLoop(['commit'], { tools: { ...run.tools, delegate } }, 'two');
      expect(ran).toEqual(['commit', 'commit']);
    },
  );

  it.each([
    ['run.tools', (run) => ({ tools: run.tools })],
    ['run.guide()', (run) => run.guide()],
  ])('takes each new prompt for a new turn with %s', async (_, getSettings) => {
    const { router, ran } = buildRouter({ commit: { nextAllowed: [], entry: true } });
    const run = router.createRun();
    for (const prompt of ['one', 'two']) await runLoop(['commit'], getSettings(run), prompt);
    expect(ran).toEqual(['commit', 'commit']);
  });

  it.each(['the same spread', 'its own spread'])(
    "takes no prompt for the user's when a subagent has %s of router.tools",
    async (kind) => {
      const { router, ran, verdicts } = buildRouter({
        quote: {},
        pay: { requires: [{ tool: '<user>', since: ['quote'] }] },
      });
      await router.run(() => {
        const execute = () =>
          runLoop(['pay'], { tools: kind === 'the same spread' ? tools : { ...router.tools } }, 'sub').then(
            () => 'done',
          );
        const tools = { ...router.tools, delegate: { inputSchema, execute } };
        return runLoop(['quote', 'delegate', 'pay'], { tools });
      });
      expect([ran, verdicts()]).toEqual([['quote'], ['pay:requires', 'pay:requires']]);
    },
  );

  it("takes a scope's second loop for no subagent, with router.tools beside another tool", async () => {
    const { router, ran } = buildRouter(PIPELINE);
    await router.run(async () => {
      const tools = { ...router.tools, clock: { inputSchema, execute: () => 'noon' } };
      for (const tool of ['search', 'review', 'commit']) await runLoop([tool], { tools }, `Now ${tool}`);
    });
    expect(ran).toEqual(['search', 'review', 'commit']);
  });

  it.each([
    ['outside it', (_, request) => request()],
    ['in another', (router, request) => router.run(request)],
  ])('fails a call of router.tools or nextTools, read in one scope, that arrives %s', async (_, elsewhere) => {
    const { router, ran } = buildRouter(PIPELINE);
    for (const tools of router.run(() => [router.tools, nextTools(router, null)])) {
      const { steps } = await elsewhere(router, () => runLoop(['search'], { tools }));
      expect([ran, steps[0].content.at(-1).error.message]).toEqual([[], expect.stringContaining('use run.tools')]);
    }
  });
});

it("never lets one user pay on another's login when one timer feeds both streams", async () => {
  const { router, ran } = buildRouter({ login: { anytime: true }, pay: { anytime: true, requires: ['login'] } });
  const pushes: (() => void)[] = [];
  const scripted = createScriptedModel(['pay']);
  async function doStream(request) {
    const chunks = await Array.fromAsync((await scripted.doStream(request)).stream);
    const feed = (controller) =>
      pushes.push(() => (chunks.length ? feed(controller, controller.enqueue(chunks.shift())) : controller.close()));
    return { stream: new ReadableStream({ start: feed }) };
  }
  const timer = await router.run(async () => {
    await router.tools.login.execute({});
    return setInterval(() => pushes.shift()?.(), 1);
  });
  const result = router.run(() => streamText({ model: { ...scripted, doStream }, prompt: 'go', tools: router.tools }));
  await result.consumeStream().finally(() => clearInterval(timer));
  const { error } = (await result.content).at(-1) as any;
  expect([ran, error.message]).toEqual([
    ['login'],
    expect.stringMatching(SDK_MAJOR === 7 ? /call 'login'/ : /use run.tools|call 'login'/),
  ]);
});
