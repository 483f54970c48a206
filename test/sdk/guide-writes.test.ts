import { stepCountIs } from 'ai';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { memoryStore } from '../../src/testing.js';
import { interceptStore } from '../stores/shared/intercept-store.js';
import { createOrderCall } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, inputSchema, sleep } from '../support/routers.js';
import { loops } from '../support/sdk.js';

const TOOLS = {
  faq: {},
  lookup: {},
  refund: {
    requires: [{ tool: 'lookup', same: 'orderId' }],
    once: 'orderId',
    limits: [{ id: 'budget', max: 200, sum: 'amount', per: 'customer' }],
  },
};
const lookup = createOrderCall('lookup', 'A');
const refund = createOrderCall('refund', 'A', { amount: 60 });

const createRun = (router, store) => router.createRun({ id: 'chat', store, keys: { customer: 'c1' } });

/** Every sequence of three `faq` calls, a lookup and a later refund. */
const SCRIPTS = [0, 1, 2, 3].flatMap((lookupIndex) =>
  [1, 2, 3, 4]
    .filter((refundIndex) => refundIndex > lookupIndex)
    .map((refundIndex) => Array<any>(5).fill('faq').with(lookupIndex, lookup).with(refundIndex, refund)),
);

describe.each(Object.keys(loops))('guide() with %s', (loop) => {
  const request = (script, settings) => loops[loop]({ model: createScriptedModel(script), prompt: 'go', ...settings });

  /** On a fake clock, a store operation takes 20 ms and a model call 50 ms. */
  async function countRoundTrips(tools, script, options?, modelFields = {}) {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const { router, ran } = buildRouter(tools);
    let saveCount = 0;
    const store = interceptStore(memoryStore(), (name, _args, execute) => {
      if (name === 'save') saveCount++;
      return sleep(20).then(execute);
    });
    const model = { ...createScriptedModel((_, step) => sleep(50).then(() => script[step])), ...modelFields };
    const start = Date.now();
    let end;
    const done = request([], { model, ...createRun(router, store).guide(options) }).finally(() => (end = Date.now()));
    while (!end) {
      await new Promise(setImmediate);
      if (!end) await vi.advanceTimersToNextTimerAsync();
    }
    await done;
    expect(ran).toHaveLength(script.length);
    return { roundTrips: (end - start - 50 * (script.length + 1)) / 20, saveCount };
  }

  it.each([
    [undefined, 2],
    [false, 1],
  ])('with hide: %s, waits for %i round trips and writes 3 snapshots, in any order', async (hide, roundTrips) => {
    for (const script of SCRIPTS) {
      expect(await countRoundTrips(TOOLS, script, { hide }), JSON.stringify(script)).toEqual({
        roundTrips,
        saveCount: 3,
      });
    }
  });

  it.each([
    ['no rule can hide a tool', { faq: {}, refund: { once: 'orderId' } }, {}],
    ['the model is Claude', TOOLS, { modelId: 'claude-sonnet-4-5' }],
  ])('loads the run during the first model call if %s', async (_, tools, modelFields) => {
    expect(await countRoundTrips(tools, ['faq'], undefined, modelFields)).toEqual({ roundTrips: 0, saveCount: 1 });
  });

  /** Only the writes that have completed when the request ends survive, as on a serverless host. */
  async function runUntilFrozen(tools, script, getSettings = (run) => run.guide()) {
    const built = buildRouter(tools);
    const memory = memoryStore();
    let isFrozen = false;
    const store = interceptStore(memory, (_name, _args, execute) =>
      sleep(2).then(() => (isFrozen ? new Promise(() => {}) : execute())),
    );
    await request(script, getSettings(createRun(built.router, store))).catch(() => {});
    isFrozen = true;
    const next = createRun(built.router, memory);
    await next.ready;
    return { ...built, next };
  }

  const fail = () => Promise.reject(new Error('overloaded'));
  const EXITS: Record<string, any> = {
    'a text answer': { script: [lookup] },
    'a stop condition': { script: [lookup], options: { stopWhen: stepCountIs(1) } },
    'a stop condition that throws': { script: [lookup], options: { stopWhen: fail } },
    'a replaced stopWhen and callbacks': {
      script: ['faq', lookup],
      overrides: { stopWhen: stepCountIs(2), onStepFinish() {}, onFinish() {} },
    },
    'an unrouted client tool': { script: [[lookup, 'confirm']], options: { tools: { confirm: { inputSchema } } } },
    'a routed client tool': { script: [[lookup, 'confirm']], tools: { confirm: { execute: undefined } } },
    'a model error': { script: (_, step) => (step ? fail() : lookup) },
    'an error in prepareStep': { script: [lookup], options: { prepareStep: ({ stepNumber }) => stepNumber && fail() } },
    ...(SDK_MAJOR > 5 && {
      'an approval': { script: [[lookup, 'confirm']], tools: { confirm: { needsApproval: true } } },
      "an unrouted tool's approval": {
        script: [[lookup, 'confirm']],
        options: { tools: { confirm: { inputSchema, needsApproval: true, execute: () => 'ok' } } },
      },
    }),
  };

  it.each(Object.keys(EXITS))('has saved a deferred result when %s ends the request', async (exit) => {
    const { script, tools, options, overrides } = EXITS[exit];
    const { next } = await runUntilFrozen({ ...TOOLS, ...tools }, script, (run) => ({
      ...run.guide(options),
      ...overrides,
    }));
    expect(next.legalNext()).toContain('refund');
  });

  it('saves a deferred result when the request is aborted, and passes the write to waitUntil', async () => {
    const controller = new AbortController();
    const { router } = buildRouter(TOOLS);
    const memory = memoryStore();
    const store = interceptStore(memory, (_name, _args, execute) => sleep(2).then(execute));
    const writes: Promise<unknown>[] = [];
    const run = router.createRun({ id: 'chat', store, waitUntil: (write) => writes.push(write) });
    function script(_, step) {
      if (step) controller.abort();
      controller.signal.throwIfAborted();
      return lookup;
    }
    await request(script, { ...run.guide(), abortSignal: controller.signal }).catch(() => {});
    if (loop === 'streamText') await Promise.all(writes);
    const next = createRun(router, memory);
    await next.ready;
    expect(next.legalNext()).toContain('refund');
  });

  it.runIf(SDK_MAJOR === 7 && loop === 'streamText')(
    'has saved a call that a toolApproval beside the spread holds',
    async () => {
      const getSettings = (run) => ({ ...run.guide(), toolApproval: { refund: 'user-approval' } });
      const { next } = await runUntilFrozen(TOOLS, [lookup, refund], getSettings);
      expect(next.snapshot().open).toMatchObject([{ tool: 'refund' }]);
    },
  );

  it('has saved the result of a restricted call when a replaced stopWhen ends the first step', async () => {
    const getSettings = (run) => ({ ...run.guide(), stopWhen: stepCountIs(1) });
    const { next, ran } = await runUntilFrozen({ refund: { once: 'orderId' } }, [refund], getSettings);
    expect([ran, next.snapshot().open]).toEqual([['refund'], []]);
  });

  it('gives the next run in this process a write that is still deferred', async () => {
    const { router, ran } = buildRouter(TOOLS);
    const store = memoryStore();
    for (const call of [lookup, refund])
      await request([call], { ...createRun(router, store).guide(), stopWhen: stepCountIs(1) });
    expect(ran).toEqual(['lookup', 'refund']);
  });

  it('has saved a user message that got only a text answer', async () => {
    const { next } = await runUntilFrozen({ faq: {}, pay: { requires: ['<user>'] } }, []);
    expect(next.legalNext()).toContain('pay');
  });

  it.each([undefined, false])(
    'with hide: %s, never repeats a refund after a crash at any store operation',
    async (hide) => {
      let hasCrashed = true;
      for (let crashIndex = 0; hasCrashed; crashIndex++) {
        const { router, ran } = buildRouter(TOOLS);
        const memory = memoryStore();
        const crash = Promise.withResolvers<boolean>();
        let operationCount = 0;
        const store = interceptStore(memory, (_name, _args, execute) =>
          operationCount++ < crashIndex ? execute() : new Promise(() => crash.resolve(true)),
        );
        const script = ['faq', lookup, refund, 'faq'];
        const first = request(script, createRun(router, store).guide({ hide })).then(() => false);
        hasCrashed = await Promise.race([first, crash.promise]);
        await new Promise(setImmediate);
        for (const id of ['chat', 'other'])
          await request(script, router.createRun({ id, store: memory, keys: { customer: 'c1' } }).guide({ hide }));
        const refundCount = ran.filter((name) => name === 'refund').length;
        expect(refundCount).toBeOneOf(hasCrashed ? [0, 1] : [1]);
      }
    },
  );

  it('runs 200 concurrent read-only requests on one run', async () => {
    const { router, ran, warnings } = buildRouter(TOOLS);
    const store = interceptStore(memoryStore(), (_name, _args, execute) => sleep(1).then(execute));
    const script = (index) => ['faq', createOrderCall('lookup', index)];
    await Promise.all(
      Array.from({ length: 200 }, (_, index) => request(script(index), createRun(router, store).guide())),
    );
    expect([ran.length, warnings]).toEqual([400, []]);
  });
});
