import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { bindingModes } from '../support/binding-modes.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE, sleep } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';

const RUNS = 1000;

describe.each(Object.keys(loops))('%s', (loop) => {
  it.each(['no scope', 'router.run', 'createRun'])(
    `evaluates ${RUNS} concurrent runs apart, with %s`,
    async (bindingMode) => {
      const ran: string[][] = Array.from({ length: RUNS }, () => []);
      const createRecordingTool = (name) => ({
        ...PIPELINE[name],
        async execute({ run }) {
          for (let index = 0; index < run % 7; index++) await tick();
          ran[run].push(name);
        },
      });
      const { router, violations } = buildRouter(
        Object.fromEntries(Object.keys(PIPELINE).map((n) => [n, createRecordingTool(n)])),
      );
      // Nothing distinguishes the runs: they share their call ids and the very array of their messages.
      const messages = [createUserMessage('go')];

      await Promise.all(
        ran.map((_, run) => {
          const names = run % 2 ? ['search', 'commit'] : ['search', 'review', 'commit'];
          const model = createScriptedModel(names.map((tool) => ({ tool, input: { run } })));
          const stopWhen = ({ steps }) => steps.length === names.length;
          return bindingModes[bindingMode](router, (settings) =>
            loops[loop]({ model, messages, stopWhen, ...settings }),
          );
        }),
      );

      expect(ran).toEqual(ran.map((_, run) => (run % 2 ? ['search'] : ['search', 'review', 'commit'])));
      expect(violations.map(({ prev, next }) => `${prev} ${next}`)).toEqual(Array(RUNS / 2).fill('search commit'));
    },
  );

  it('runs the legal calls of a step side by side', async () => {
    const { promise: bothStarted, resolve } = Promise.withResolvers<void>();
    let started = 0;
    const execute = () => {
      if (++started === 2) resolve();
      return bothStarted;
    };
    const { router, violations } = buildRouter({ fetch: { nextAllowed: ['fetch'], execute } });
    await loops[loop]({ model: createScriptedModel([['fetch', 'fetch']]), prompt: 'go', tools: router.tools });
    expect([started, violations]).toEqual([2, []]);
  });
});

/** Models whose streams are all fed by one timer, as when responses share a socket. */
function pushedModels(scripts) {
  const jobs: (() => void)[] = [];
  const timer = setInterval(() => jobs.shift()?.(), 0);
  const models = scripts.map((script) => {
    const model = createScriptedModel(script);
    async function doStream(request) {
      const chunks = await Array.fromAsync((await model.doStream(request)).stream);
      const start = (controller) => {
        jobs.push(...chunks.map((chunk) => () => controller.enqueue(chunk)), () => controller.close());
      };
      return { stream: new ReadableStream({ start }) };
    }
    return { ...model, doStream };
  });
  return { models, stop: () => clearInterval(timer) };
}

describe("a stream that is pushed from inside another run's scope", () => {
  it.each([
    ['run.tools', (run) => ({ tools: run.tools })],
    ['run.guide()', (run) => run.guide()],
    ['router.guide()', (_run, router) => router.guide()],
  ])('stays with its own run through %s', async (_, getSettings) => {
    const { router } = buildRouter(PIPELINE);
    const scripts = [
      ['search', 'review', 'commit'],
      ['search', 'commit'],
    ];
    const [pusher, { models, stop }] = router.run((run) => [run, pushedModels(scripts)]);
    const runs = await Promise.all(
      models.map((model) =>
        router.run(async (run) => {
          await sleep();
          await loops.streamText({ model, prompt: 'go', ...getSettings(run, router) });
          return run;
        }),
      ),
    ).finally(stop);

    expect([...runs, pusher].map(({ prev, violations }) => [prev, violations.length])).toEqual([
      ['commit', 0],
      ['search', 1],
      [null, 0],
    ]);
  });
});
