import { Command, interrupt, MemorySaver } from '@langchain/langgraph';
import { HumanMessage, humanInTheLoopMiddleware, ToolMessage, toolRetryMiddleware } from 'langchain';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { defineFacts } from '../../src/core.js';
import { getIdempotencyKey, toolRouteMiddleware } from '../../src/langchain.js';
import { memoryStore as sharedMemoryStore } from '../../src/testing.js';
import { memoryStore } from '../stores/memory-store.js';
import { createScriptedAgent } from './agents.js';
import { createShopPolicy, createSpies, createStrictPolicy, createUserMessage, defineRules } from './policies.js';

const getResults = ({ messages }) => messages.filter(ToolMessage.isInstance).map((it) => `${it.status}: ${it.content}`);
const refused = expect.stringMatching(/^error: ToolRouteViolation: /);
const createResumeCommand = (value) => new Command({ resume: value });
const withCheckpointer = () => ({ checkpointer: new MemorySaver() });

it('shows the model a refusal, and any throw as an agent without middleware does', async () => {
  const run = createShopPolicy().createRun();
  const handlers = {
    ...createSpies(),
    quote: () => Promise.reject(new Error('No.')),
    other: () => Promise.reject('Nor.'),
  };
  const guarded = getResults(
    await createScriptedAgent(handlers, [toolRouteMiddleware(run)]).runScript([['pay', 'quote', 'other']]),
  );
  const bare = getResults(await createScriptedAgent(handlers, []).runScript([['quote', 'other']]));
  expect(guarded).toEqual([`error: ${run.violations[0]}`, ...bare]);
});

it.each([
  ['zod', z.object({ sum: z.coerce.number().default(4) }), {}],
  ['JSON Schema', { type: 'object', properties: { sum: { type: 'number' } } }, { sum: 4 }],
])('evaluates the input that %s accepts, and no other', async (_name, schema, input) => {
  const policy = createStrictPolicy([defineRules('pay', { limits: [{ max: 5, sum: 'sum', attempts: true }] })]);
  const { runScript } = createScriptedAgent(createSpies(), [toolRouteMiddleware(policy)], { schema });
  const steps = [{ sum: 'much' }, input, input].map((input) => [{ tool: 'pay', input }]);
  expect(getResults(await runScript(steps))).toEqual([
    expect.stringContaining('Error invoking tool'),
    'success: paid',
    refused,
  ]);
});

it.each([
  ['the messages', {}],
  ['a store', { store: memoryStore() }],
])('keeps threads apart in %s', async (_name, options) => {
  const { runScript } = createScriptedAgent(
    createSpies(),
    [toolRouteMiddleware(createShopPolicy(), options)],
    withCheckpointer(),
  );
  await runScript([['quote']]);
  expect(getResults(await runScript([['pay']], undefined, { configurable: { thread_id: 'another' } }))).toEqual([
    refused,
  ]);
  expect(getResults(await runScript([['pay'], ['pay']])).slice(1)).toEqual(['success: paid', refused]);
});

it('reads the store once in a request, under a policy that can ask too', async () => {
  const store = memoryStore();
  const load = vi.spyOn(store, 'load');
  const { runScript } = createScriptedAgent(createSpies(), [
    toolRouteMiddleware(createShopPolicy({ mode: 'ask' }), { store }),
  ]);
  expect(getResults(await runScript([['quote'], ['pay']])).at(-1)).toBe('success: paid');
  expect(load).toHaveBeenCalledTimes(1);
});

it('counts for nothing, in the next request, a call whose input was invalid', async () => {
  const policy = createStrictPolicy([defineRules('pay', { limits: [{ max: 1, attempts: true }] })]);
  const { runScript } = createScriptedAgent(createSpies(), [toolRouteMiddleware(policy)], {
    schema: z.object({ sum: z.number() }),
    ...withCheckpointer(),
  });
  await runScript([['pay']]);
  expect(getResults(await runScript([[{ tool: 'pay', input: { sum: 1 } }]])).at(-1)).toBe('success: paid');
});

describe.each([
  ['before', (guard, retry) => [guard, retry]],
  ['after', (guard, retry) => [retry, guard]],
])('listed %s toolRetryMiddleware', (order, arrange) => {
  function createRetryingAgent(pay, rules, options = {}) {
    const guard = toolRouteMiddleware(createStrictPolicy([defineRules('pay', rules)]), options);
    return createScriptedAgent({ pay }, arrange(guard, toolRetryMiddleware({ initialDelayMs: 0 })), withCheckpointer());
  }

  it.each([[{}], [{ store: memoryStore() }]])('runs a limited tool that times out once: %#', async (options) => {
    const pay = vi.fn().mockRejectedValue(new DOMException('Timed out.', 'TimeoutError'));
    const { runScript } = createRetryingAgent(pay, { maxCalls: 1 }, options);
    expect(getResults(await runScript([['pay'], ['pay']]))).toEqual([expect.stringContaining('Timed out.'), refused]);
    expect(getResults(await runScript([['pay']])).at(-1)).toEqual(refused);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  it
    .runIf(order === 'before')
    .each([
      {},
      { maxCalls: 1, retryable: (error) => error.message === 'Busy.' },
      { once: { same: 'id', retryWithinMs: 60_000 } },
    ])('retries where the rules allow it, with the same key: %j', async (rules) => {
    const pay = vi.fn().mockRejectedValueOnce(new Error('Busy.')).mockResolvedValue('paid');
    const { runScript } = createRetryingAgent(pay, rules, { store: sharedMemoryStore() });
    expect(getResults(await runScript([[{ tool: 'pay', input: { id: 1 } }]]))).toEqual(['success: paid']);
    const [firstKey, secondKey] = pay.mock.calls.map(([, runtime]) => runtime.idempotencyKey);
    expect([pay.mock.calls.length, secondKey]).toEqual([2, firstKey]);
  });
});

it('gives each fork of a conversation its own run', async () => {
  const { runScript } = createScriptedAgent(createSpies(), [toolRouteMiddleware(createShopPolicy())]);
  const messages = (await runScript([['quote']])).messages.slice(0, -1);
  for (const _ of [1, 2]) expect(getResults(await runScript([['pay']], { messages })).at(-1)).toBe('success: paid');
});

it('names the fix when a store has no thread, or a summary has replaced the calls', async () => {
  const stored = createScriptedAgent(createSpies(), [
    toolRouteMiddleware(createShopPolicy(), { store: memoryStore() }),
  ]);
  await expect(stored.runScript([['quote']], undefined, { configurable: {} })).rejects.toThrow('thread_id');
  const summary = new HumanMessage({ content: 'It was paid.', additional_kwargs: { lc_source: 'summarization' } });
  const { runScript } = createScriptedAgent(createSpies(), [toolRouteMiddleware(createShopPolicy())]);
  await expect(runScript([['quote']], { messages: [summary, createUserMessage()] })).rejects.toThrow('`store`');
});

it("takes a subagent's prompt for no user message", async () => {
  const policy = createStrictPolicy([defineRules('pay', { limits: [{ max: 1, since: ['<user>'] }] })]);
  const middleware = [toolRouteMiddleware(policy, { store: memoryStore() })];
  const { pay } = createSpies();
  const sub = createScriptedAgent({ pay }, middleware);
  sub.model.steps = [['pay']];
  const delegate = async () => getResults(await sub.agent.invoke({ messages: [createUserMessage('Pay it.')] })).join();
  const [, delegated] = getResults(
    await createScriptedAgent({ pay, delegate }, middleware).runScript([['pay'], ['delegate']]),
  );
  expect(delegated).toContain('ToolRouteViolation');
  expect(pay).toHaveBeenCalledTimes(1);
});

it('lets what a subagent did unlock a call of its parent', async () => {
  const middleware = [toolRouteMiddleware(createShopPolicy(), { store: memoryStore() })];
  const { quote, pay } = createSpies();
  const sub = createScriptedAgent({ quote }, middleware);
  sub.model.steps = [['quote']];
  const delegate = async () =>
    getResults(await sub.agent.invoke({ messages: [createUserMessage('Quote it.')] })).join();
  expect(
    getResults(await createScriptedAgent({ pay, delegate }, middleware).runScript([['delegate'], ['pay']]))[1],
  ).toBe('success: paid');
});

it("keeps a subagent's position over an interrupt", async () => {
  const policy = createStrictPolicy([
    { name: 'quote', nextAllowed: ['pay'] },
    { name: 'pay', nextAllowed: [] },
  ]);
  const middleware = [toolRouteMiddleware(policy, { store: memoryStore() })];
  const sub = createScriptedAgent({ ...createSpies(), pay: () => interrupt('Which card?') }, middleware);
  sub.model.steps = [['quote'], ['pay']];
  const delegate = async () => getResults(await sub.agent.invoke({ messages: [createUserMessage('Pay it.')] })).at(-1);
  const { runScript } = createScriptedAgent({ delegate }, middleware, withCheckpointer());
  await runScript([['delegate']]);
  expect(getResults(await runScript([], createResumeCommand('visa')))).toEqual(['success: success: visa']);
});

it('reads the result in a Command', async () => {
  const quote = (_input, { toolCall }) =>
    new Command({ update: { messages: [new ToolMessage({ content: '{"ok":false}', tool_call_id: toolCall.id })] } });
  const { runScript } = createScriptedAgent({ ...createSpies(), quote }, [toolRouteMiddleware(createShopPolicy())]);
  expect(getResults(await runScript([['quote'], ['pay']])).at(-1)).toEqual(refused);
});

it('leaves a call in doubt that was aborted', async () => {
  const run = createStrictPolicy([defineRules('quote', { maxCalls: 2 })]).createRun();
  const stop = new AbortController();
  const { runScript } = createScriptedAgent({ quote: () => stop.abort() }, [toolRouteMiddleware(run)]);
  await expect(runScript([['quote']], undefined, { signal: stop.signal })).rejects.toThrow();
  await expect.poll(() => run.inDoubt).toMatchObject([{ tool: 'quote' }]);
});

describe.each([
  ['the messages', () => ({})],
  ['a store', () => ({ store: memoryStore() })],
])('kept in %s', (_name, options) => {
  function createAskAgent(rule = {}, settings: any = withCheckpointer()) {
    const handlers = createSpies();
    const policy = createStrictPolicy([
      defineRules('quote'),
      defineRules('pay', { notAfter: [{ tool: 'quote', mode: 'ask', ...rule }] }),
    ]);
    return { ...handlers, ...createScriptedAgent(handlers, [toolRouteMiddleware(policy, options())], settings) };
  }

  it('asks by an interrupt, and runs the calls that are approved', async () => {
    const { runScript, pay, other } = createAskAgent();
    const pays = [1, 2].map((sum) => ({ tool: 'pay', input: { sum } }));
    const { __interrupt__ } = await runScript([['quote'], [...pays, 'other']]);
    expect(__interrupt__[0].value.actionRequests).toMatchObject([
      { name: 'pay', args: { sum: 1 }, description: expect.stringContaining('ToolRouteViolation') },
      { name: 'pay', args: { sum: 2 } },
    ]);
    const done = await runScript(
      [],
      createResumeCommand({ decisions: [{ type: 'reject', message: 'Too low.' }, { type: 'approve' }] }),
    );
    expect(getResults(done).slice(1, 3)).toEqual(['error: Tool execution denied. Reason: Too low.', 'success: paid']);
    expect([pay.mock.calls.map(([input]) => input), other.mock.calls.length]).toEqual([[{ sum: 2 }], 1]);
  });

  it.each([
    ['that was approved and threw', { type: 'approve' }, false],
    ['that was rejected with a reason', { type: 'reject', message: 'No.' }, true],
  ])('counts a call %s in the next request', async (_name, decision, attempts) => {
    const rules = { requires: [{ tool: 'quote', mode: 'ask' }], limits: [{ max: 1, attempts }] };
    const middleware = toolRouteMiddleware(
      createStrictPolicy([defineRules('quote'), defineRules('pay', rules)]),
      options(),
    );
    const { runScript } = createScriptedAgent(
      { ...createSpies(), pay: () => Promise.reject(new Error('Lost.')) },
      [middleware],
      withCheckpointer(),
    );
    await runScript([['pay']]);
    await runScript([], createResumeCommand({ decisions: [decision] }));
    expect(getResults(await runScript([['quote'], ['pay']])).at(-1)).toEqual(refused);
  });

  it('counts a call that waited for an approved one and then threw', async () => {
    const checks = [{ test: ({ sum }) => sum < 2, mode: 'ask' }];
    const policy = createStrictPolicy([
      defineRules('quote', { limits: [{ max: 1, same: 'sum' }], serial: true, checks }),
    ]);
    const quote = vi.fn(({ sum }) => (sum > 1 ? 'quoted' : Promise.reject(new Error('Lost.'))));
    const { runScript } = createScriptedAgent({ quote }, [toolRouteMiddleware(policy, options())], withCheckpointer());
    const [large, small] = [2, 1].map((sum) => ({ tool: 'quote', input: { sum } }));
    await runScript([[large, small]]);
    await runScript([], createResumeCommand({ decisions: [{ type: 'approve' }] }));
    await runScript([[small]]);
    expect(quote.mock.calls.map(([{ sum }]) => sum)).toEqual([2, 1]);
  });

  it("runs a call later that a person once rejected through LangChain's own review", async () => {
    const review = humanInTheLoopMiddleware({ interruptOn: { pay: true } });
    const { runScript } = createScriptedAgent(
      createSpies(),
      [review, toolRouteMiddleware(createShopPolicy(), options())],
      withCheckpointer(),
    );
    await runScript([['quote'], ['pay']]);
    await runScript([], createResumeCommand({ decisions: [{ type: 'reject' }] }));
    await runScript([['pay']]);
    expect(getResults(await runScript([], createResumeCommand({ decisions: [{ type: 'approve' }] }))).at(-1)).toBe(
      'success: paid',
    );
  });

  it('does not run a rejected call that has become legal meanwhile', async () => {
    const { runScript, pay } = createAskAgent({ withinMs: 60_000 });
    expect(await runScript([['quote'], ['pay']])).toHaveProperty('__interrupt__');
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 120_000 });
    await runScript([], createResumeCommand({ decisions: [{ type: 'reject' }] })).finally(() => vi.useRealTimers());
    expect(pay).not.toHaveBeenCalled();
  });

  it('takes nothing but a decision for an answer', async () => {
    const { runScript, pay } = createAskAgent();
    await runScript([['quote'], ['pay']]);
    await expect(runScript([], createResumeCommand('yes'))).rejects.toThrow('Resume with { decisions }');
    expect(pay).not.toHaveBeenCalled();
  });

  it('blocks when there is no checkpointer to ask with', async () => {
    expect(getResults(await createAskAgent({}, {}).runScript([['quote'], ['pay']])).at(-1)).toEqual(refused);
  });

  it('lets a tool that interrupts itself go on', async () => {
    const handlers = { ...createSpies(), pay: () => interrupt('Which card?') };
    const { runScript } = createScriptedAgent(
      handlers,
      [toolRouteMiddleware(createShopPolicy(), options())],
      withCheckpointer(),
    );
    await runScript([['quote'], ['pay']]);
    expect(getResults(await runScript([], createResumeCommand('visa'))).at(-1)).toBe('success: visa');
  });

  it('keeps an approval while the graph stops again', async () => {
    const { runScript, pay } = createAskAgent();
    pay.mockImplementation(() => interrupt('Which card?'));
    await runScript([['quote'], ['pay']]);
    await runScript([], createResumeCommand({ decisions: [{ type: 'approve' }] }));
    expect(getResults(await runScript([], createResumeCommand('visa'))).at(-1)).toBe('success: visa');
  });

  it('holds a limit over calls of one step that are approved one by one', async () => {
    const handlers = createSpies();
    const review = humanInTheLoopMiddleware({ interruptOn: { pay: true }, interruptMode: 'per_call' });
    const { runScript } = createScriptedAgent(
      handlers,
      [review, toolRouteMiddleware(createShopPolicy(), options())],
      withCheckpointer(),
    );
    const { __interrupt__ } = await runScript([['quote'], ['pay', 'pay']]);
    expect(__interrupt__).toHaveLength(2);
    for (const { id } of __interrupt__) await runScript([], createResumeCommand({ [id]: { type: 'approve' } }));
    expect(handlers.pay).toHaveBeenCalledTimes(1);
  });
});

it('reads `keys` from the runtime, gives the tool its key, and holds shared rules across threads', async () => {
  const policy = createStrictPolicy([
    defineRules('pay', { once: 'id', limits: [{ id: 'payments', max: 1, per: 'customer' }] }),
  ]);
  const sharedStore = sharedMemoryStore();
  const middleware = toolRouteMiddleware<any>(policy, ({ context }) => ({ sharedStore, keys: context }));
  const { runScript } = createScriptedAgent({ pay: (_input, runtime) => getIdempotencyKey(runtime) }, [middleware]);
  const pay = async (customer, id) =>
    getResults(await runScript([[{ tool: 'pay', input: { id } }]], undefined, { context: { customer } }))[0];
  const paid = expect.stringMatching(/^success: [\da-f]{32}$/);
  expect([await pay('a', 1), await pay('b', 1), await pay('a', 2), await pay('b', 2)]).toEqual([
    paid,
    refused,
    refused,
    paid,
  ]);
});

it('waits for async facts', async () => {
  const tiers = defineFacts<string>('tiers');
  const policy = createStrictPolicy([
    defineRules('pay', { checks: [(_input, facts) => facts(tiers).get('user') === 'gold'] }),
  ]);
  const middleware = toolRouteMiddleware<any>(policy, ({ context }) => ({
    facts: async (facts) => facts(tiers).set('user', await context.tier),
  }));
  const { runScript } = createScriptedAgent({ pay: () => 'paid' }, [middleware]);
  const pay = async (tier) =>
    getResults(await runScript([[{ tool: 'pay', input: {} }]], undefined, { context: { tier } }))[0];
  expect([await pay('gold'), await pay('silver')]).toEqual(['success: paid', refused]);
});

it('reads shared records before it asks', async () => {
  const middleware = toolRouteMiddleware(
    createStrictPolicy([defineRules('pay', { once: { same: 'id', mode: 'ask' } })]),
    {
      sharedStore: sharedMemoryStore(),
    },
  );
  const { runScript } = createScriptedAgent(createSpies(), [middleware], withCheckpointer());
  const steps = [[{ tool: 'pay', input: { id: 1 } }]];
  await runScript(steps, undefined, { configurable: { thread_id: 'another' } });
  expect(await runScript(steps)).toHaveProperty('__interrupt__');
  expect(getResults(await runScript([], createResumeCommand({ decisions: [{ type: 'approve' }] })))).toEqual([
    'success: paid',
  ]);
});

it("rejects a shared rule on a provider's tool", async () => {
  const middleware = toolRouteMiddleware(createStrictPolicy([defineRules('web_search', { once: 'query' })]));
  const { runScript } = createScriptedAgent({}, [middleware], { tools: [{ type: 'web_search' }] });
  await expect(runScript([])).rejects.toThrow('runs outside the guard');
});

it.each([
  ['approve', 1],
  ['reject', 0],
])('refuses an approval of a checkpoint that was already resumed with %s', async (type, callCount) => {
  const handlers = createSpies();
  const policy = createStrictPolicy([defineRules('quote'), defineRules('pay', { requires: ['quote'], mode: 'ask' })]);
  const checkpointer = new MemorySaver();
  const createThread = (checkpointer) => createScriptedAgent(handlers, [middleware], { checkpointer });
  const middleware = toolRouteMiddleware(policy, { store: memoryStore() });
  await createThread(checkpointer).runScript([['pay']]);
  const backup = Object.assign(
    new MemorySaver(),
    structuredClone({ storage: checkpointer.storage, writes: checkpointer.writes }),
  );
  await createThread(checkpointer).runScript([], createResumeCommand({ decisions: [{ type }] }));
  const replayed = await createThread(backup).runScript([], createResumeCommand({ decisions: [{ type: 'approve' }] }));
  expect(getResults(replayed)).toEqual([expect.stringContaining('is waiting for approval')]);
  expect(handlers.pay).toHaveBeenCalledTimes(callCount);
});

it('counts a payment that the history shows and the store lacks', async () => {
  const store = memoryStore();
  const { runScript } = createScriptedAgent(
    createSpies(),
    [toolRouteMiddleware(createShopPolicy(), { store })],
    withCheckpointer(),
  );
  await runScript([['quote']]);
  const backup = store.values.get('chat') as string;
  await runScript([['pay']]);
  store.values.set('chat', backup);
  expect(getResults(await runScript([['pay']])).slice(1)).toEqual(['success: paid', refused]);
});
