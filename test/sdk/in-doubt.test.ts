import { generateText, stepCountIs } from 'ai';
import { describe, expect, it, vi } from 'vitest';
import { memoryStore } from '../stores/memory-store.js';
import { createConversation, createOrderCall } from '../support/conversation.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, REFUNDS, sleep } from '../support/routers.js';
import { createUiUserMessage, loops, sendChatRequest } from '../support/sdk.js';

const [lookup, refund] = [createOrderCall('lookup', 'A'), createOrderCall('refund', 'A')];

/** A stored chat whose refund pays, and then does as `afterPaying` does. */
function createShop(afterPaying, { stream = false, ...rules }: any = {}) {
  const payments: string[] = [];
  async function execute(input, options) {
    payments.push(input.orderId);
    return afterPaying(options, payments.length);
  }
  async function* streaming(input, options) {
    yield await execute(input, options);
    yield 'nearly';
    yield 'done';
  }
  const built = buildRouter({
    ...REFUNDS,
    refund: { ...REFUNDS.refund, execute: stream ? streaming : execute, ...rules },
  });
  const store = memoryStore();
  return { ...built, payments, open: () => built.router.createRun({ id: 'chat', store }) };
}

const createThrowingBody = (error) => (_, count) => (count === 1 ? Promise.reject(error) : 'paid');

describe.each(Object.keys(loops))('%s', (loop) => {
  const runLoop = (script, run, more = {}) =>
    loops[loop]({ model: createScriptedModel(script), prompt: 'go', ...run.guide(), ...more });

  it.each([false, true])('refunds once when the user stops and regenerates, streaming: %s', async (stream) => {
    const stop = new AbortController();
    function afterPaying({ abortSignal }) {
      stop.abort('stopped');
      if (!stream) abortSignal.throwIfAborted();
    }
    const { open, payments } = createShop(afterPaying, { stream });
    const first = open();
    await runLoop([lookup, refund], first, { abortSignal: stop.signal }).catch(() => {});
    await vi.waitFor(() => expect(first.snapshot().open.filter(({ status }) => status === 'running')).toEqual([]));

    const again = open();
    await runLoop([lookup, createOrderCall('refund', 'A', { note: 'again' })], again);
    expect([payments, again.violations]).toMatchObject([['A'], [{ reason: 'notAfter' }]]);
  });

  it.each([
    ['an AbortError', new DOMException('stopped', 'AbortError')],
    ['a TimeoutError as a cause', new Error('failed', { cause: new DOMException('late', 'TimeoutError') })],
  ])('refuses any second refund after %s, and says why', async (_, error) => {
    const { open, payments, warnings } = createShop(createThrowingBody(error));
    const run = open();
    await runLoop([lookup, refund, createOrderCall('refund', 'A', { note: 'again' })], run);
    expect([payments, run.violations]).toMatchObject([['A'], [{ reason: 'notAfter', inDoubt: true }]]);
    expect(warnings).toEqual([expect.stringContaining('in doubt')]);
    expect(run.inDoubt).toMatchObject([{ tool: 'refund', values: { 'input.orderId': 'A' } }]);
  });

  it.each([
    ['a throw', createThrowingBody(new Error('bad gateway'))],
    ...[{ ok: false }, { success: false }, { error: 'declined' }, new Error('declined')].map((output) => [
      `the result ${JSON.stringify(output)}`,
      (_, count) => (count === 1 ? output : 'paid'),
    ]),
  ])('refuses the identical call and a changed one after %s', async (_, afterPaying) => {
    const script = [lookup, refund, refund, createOrderCall('refund', 'A', { amount: 5 })];
    for (const bindingMode of ['stored', 'read from messages']) {
      const { router, open, payments, violations } = createShop(afterPaying);
      await loops[loop]({
        model: createScriptedModel(script),
        prompt: 'go',
        tools: (bindingMode === 'stored' ? open() : router).tools,
      });
      expect([payments, violations]).toMatchObject([
        ['A'],
        [
          { toolCallId: 'call-2-0', inDoubt: true },
          { toolCallId: 'call-3-0', inDoubt: true },
        ],
      ]);
    }
  });

  it.each([true, (error) => error.name === 'TimeoutError'])(
    'runs the same call again with retryable: %s',
    async (retryable) => {
      const { open, payments, violations } = createShop(createThrowingBody(new DOMException('late', 'TimeoutError')), {
        retryable,
      });
      await runLoop([lookup, refund, refund], open());
      expect([payments, violations]).toEqual([['A', 'A'], []]);
    },
  );

  it.each([{ error: 'not found' }, { success: false }])('unlocks nothing with the lookup %j', async (output) => {
    const { open, payments } = createShop(() => 'paid');
    await runLoop([createOrderCall('lookup', 'A', { output }), refund], open());
    expect(payments).toEqual([]);
  });

  it.each([
    ['failed', ['A', 'A']],
    ['succeeded', ['A']],
  ])('accepts a resolution that the call %s', async (outcome, paid) => {
    const { open, payments } = createShop(createThrowingBody(new Error('bad gateway')));
    await runLoop([lookup, refund], open());
    const operatorRun = open();
    await operatorRun.ready;
    await operatorRun.resolve(operatorRun.inDoubt[0], outcome);
    const run = open();
    await runLoop([refund], run);
    expect([payments, run.inDoubt, run.violations.filter(({ inDoubt }) => inDoubt)]).toEqual([paid, [], []]);
  });

  describe.each([
    ['an empty store', () => ({ id: 'chat', store: memoryStore() })],
    ['state: undefined', () => ({ state: undefined })],
  ])('with %s', (_, options) => {
    it('counts the history toward limits, and unlocks nothing by it', async () => {
      const { router, payments, verdicts } = createShop(() => 'paid');
      const chat = createConversation(loop);
      await chat.sendMessage([lookup, refund, createOrderCall('lookup', 'B')], { tools: router.tools });
      await chat.sendMessage([lookup, refund, createOrderCall('refund', 'B')], router.createRun(options()).guide());
      expect([payments, verdicts()]).toEqual([['A'], ['refund:notAfter', 'refund:requires']]);
    });
  });
});

it.runIf(SDK_MAJOR === 7)('refunds once when timeout.toolMs fires and the model tries twice more', async () => {
  const { open, payments } = createShop(({ abortSignal }) => sleep(50).then(() => abortSignal.throwIfAborted()));
  const model = createScriptedModel([lookup, refund, refund, refund]);
  await generateText({ model, prompt: 'go', tools: open().tools, stopWhen: stepCountIs(9), timeout: { toolMs: 20 } });
  expect(payments).toEqual(['A']);
});

it('tells a blocked call from a throw in UI messages whose errors are masked', async () => {
  const { router, payments, verdicts } = createShop(createThrowingBody(new Error('bad gateway')));
  const maskErrors = (messages) =>
    JSON.parse(JSON.stringify(messages, (key, value) => (key === 'errorText' ? 'An error occurred.' : value)));
  const ask = async (messages, script) =>
    maskErrors(
      await sendChatRequest(messages, { model: createScriptedModel(script), tools: router.tools, onError() {} }),
    );
  const first = await ask([createUiUserMessage('one')], [refund]);
  const second = await ask(
    [...first, createUiUserMessage('two')],
    [
      { ...lookup, id: 'l' },
      { ...refund, id: 'r' },
    ],
  );
  await ask([...second, createUiUserMessage('three')], [{ ...refund, id: 'again' }]);
  expect([payments, verdicts()]).toEqual([['A'], ['refund:requires', 'refund:notAfter']]);
});

it('leaves a returned stream in doubt when it is closed before its first value', async () => {
  async function* values() {
    yield 'half';
  }
  const run = buildRouter({ pay: { anytime: true, maxCalls: 1, execute: () => values() } }).router.createRun();
  await run.tools.pay.execute({})[Symbol.asyncIterator]().return();
  expect(run.inDoubt).toMatchObject([{ tool: 'pay' }]);
});
