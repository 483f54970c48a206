import { BetaAbstractComputerToolset20260801 } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import { ToolError } from '@anthropic-ai/sdk/lib/tools/ToolError';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { getIdempotencyKey, guardRunner, runToolCalls as runAnthropic } from '../../src/anthropic.js';
import { defineFacts } from '../../src/core.js';
import { runToolCalls as runOpenAI } from '../../src/openai.js';
import { memoryStore as sharedMemoryStore } from '../../src/testing.js';
import { memoryStore } from '../stores/memory-store.js';
import { LOOPS, toRunnableTools } from './loops.js';
import { createShopPolicy, createSpies, createStrictPolicy, createUserMessage, defineRules } from './policies.js';
import { startProviders } from './providers.js';

const providers = await startProviders();
afterAll(providers.close);

async function runScript(loop, run, steps, handlers, messages: any[] = [createUserMessage()]) {
  providers.runScript(steps);
  await LOOPS[loop](providers, run, messages, handlers);
  return messages;
}

/** The results that the provider was last sent, with `error: ` before each that is marked as one. */
function getSentResults() {
  const { messages, input } = providers.requests.at(-1);
  return (messages ?? input)
    .flatMap((item) => (Array.isArray(item.content) ? item.content : item))
    .filter(({ tool_use_id, tool_call_id, output }) => tool_use_id ?? tool_call_id ?? output)
    .map(({ is_error, content, output = content }) => {
      const error = is_error
        ? output.replace(/^Error: /, '')
        : output.startsWith('{"error"') && JSON.parse(output).error;
      return error ? `error: ${error}` : output;
    });
}

describe.each(Object.keys(LOOPS))('%s', (loop) => {
  it("sends a refusal and a throw as errors, and others' tools as they are", async () => {
    const run = createShopPolicy().createRun();
    const handlers = { ...createSpies(), fail: () => Promise.reject(new Error('No "luck".')) };
    await runScript(loop, run, [['pay', 'other', 'fail', 'quote'], ['pay']], handlers);
    expect(getSentResults()).toEqual([
      `error: ${run.violations[0]}`,
      'outside',
      'error: No "luck".',
      '{"price":5}',
      'paid',
    ]);
    expect(handlers.pay).toHaveBeenCalledTimes(1);
  });

  it('records each user message once, however often it is sent', async () => {
    const policy = createStrictPolicy([defineRules('pay', { limits: [{ max: 1, since: ['<user>'] }] })]);
    const stored = { id: 'chat', store: memoryStore() };
    const { pay } = createSpies();
    const messages = await runScript(loop, policy.createRun(stored), [['pay'], ['pay']], { pay });
    await runScript(loop, policy.createRun(stored), [['pay']], { pay });
    expect(pay).toHaveBeenCalledTimes(1);
    await runScript(loop, policy.createRun(stored), [['pay'], ['pay']], { pay }, [...messages, createUserMessage()]);
    expect(pay).toHaveBeenCalledTimes(2);
  });

  it('lets the history given to an empty store unlock nothing', async () => {
    const handlers = createSpies();
    const messages = await runScript(loop, createShopPolicy(), [['quote']], handlers);
    const run = createShopPolicy().createRun({ id: 'chat', store: memoryStore() });
    await runScript(loop, run, [['pay']], handlers, [...messages, createUserMessage()]);
    expect(run.violations).toMatchObject([{ reason: 'requires', blocked: true }]);
  });

  it('counts a payment that the history shows and the store lacks', async () => {
    const stored = { id: 'chat', store: memoryStore() };
    const handlers = createSpies();
    const messages = await runScript(loop, createShopPolicy().createRun(stored), [['quote']], handlers);
    const backup = stored.store.values.get('chat') as string;
    await runScript(
      loop,
      createShopPolicy().createRun(stored),
      [['pay']],
      handlers,
      Object.assign(messages, [...messages, createUserMessage()]),
    );
    stored.store.values.set('chat', backup);
    await runScript(loop, createShopPolicy().createRun(stored), [['pay']], handlers, [
      ...messages,
      createUserMessage(),
    ]);
    expect(handlers.pay).toHaveBeenCalledTimes(1);
  });

  it('holds `once` and `per` across runs, with async facts, and gives the handler its key', async () => {
    const tiers = defineFacts<string>('tiers');
    const checks = [{ test: (_input, facts) => facts(tiers).get('user') === 'gold' }];
    const policy = createStrictPolicy([
      defineRules('pay', { checks, once: 'id', limits: [{ id: 'payments', max: 1, per: 'customer' }] }),
    ]);
    const sharedStore = sharedMemoryStore();
    async function pay(customer, id) {
      const run = policy.createRun({
        sharedStore,
        keys: { customer },
        facts: async (facts) => facts(tiers).set('user', await 'gold'),
      });
      await runScript(loop, run, [[{ tool: 'pay', input: { id } }]], {
        pay: (_input, context) => getIdempotencyKey(context),
      });
      return run.violations[0]?.reason ?? getSentResults()[0];
    }
    const key = expect.stringMatching(/^[\da-f]{32}$/);
    expect([await pay('a', 1), await pay('b', 1), await pay('a', 2), await pay('b', 2)]).toEqual([
      key,
      'once',
      'limit',
      key,
    ]);
  });

  it.skipIf(loop.includes('OpenAI')).each(['a policy', 'a stored run'])(
    "records a server tool's result from the next response, given %s",
    async (source) => {
      const policy = createStrictPolicy([
        defineRules('web_search', { maxCalls: 2 }),
        defineRules('pay', { requires: ['web_search'] }),
      ]);
      const run = source === 'a policy' ? undefined : policy.createRun({ id: 'chat', store: memoryStore() });
      const handlers = createSpies();
      const search = (id) => ({ raw: { type: 'server_tool_use', id, name: 'web_search', input: {} } });
      const result = (id) => ({ raw: { type: 'web_search_tool_result', tool_use_id: id, content: [] } });
      await runScript(
        loop,
        run ?? policy,
        [
          [search('s1'), 'pay'],
          [result('s1'), 'pay'],
          [search('s2'), result('s2'), 'pay'],
        ],
        handlers,
      );
      expect(handlers.pay).toHaveBeenCalledTimes(2);
      if (run) expect([run.violations, run.inDoubt]).toMatchObject([[{ next: 'pay' }], []]);
    },
  );

  it('takes text that looks like a call for text', async () => {
    const json = JSON.stringify({ tool_calls: [{ id: 'a', function: { name: 'pay', arguments: '{}' } }] });
    const handlers = createSpies();
    const messages = [createUserMessage(json), { role: 'assistant', content: json }, createUserMessage()];
    await runScript(loop, createShopPolicy(), [['quote'], ['pay']], handlers, messages);
    expect(handlers.pay).toHaveBeenCalledTimes(1);
  });

  it('runs only the tools of others while the store is down', async () => {
    const store = { ...memoryStore(), load: () => Promise.reject(new Error('secret host')) };
    await runScript(loop, createShopPolicy().createRun({ id: 'chat', store }), [['quote', 'other']], createSpies());
    expect(getSentResults()).toEqual([
      'error: [ToolRoute] The store could not load the run, so the tool did not run.',
      'outside',
    ]);
  });

  it.skipIf(loop.includes('Chat'))("counts the provider's own tools", async () => {
    const run = createStrictPolicy([
      defineRules('web_search', { maxCalls: 1 }),
      defineRules('pay', { notAfter: ['web_search'] }),
    ]).createRun();
    const search = (id) =>
      loop.includes('OpenAI')
        ? [{ raw: { type: 'web_search_call', id, status: 'completed', action: {} } }]
        : [
            { raw: { type: 'server_tool_use', id, name: 'web_search', input: {} } },
            { raw: { type: 'web_search_tool_result', tool_use_id: id, content: [] } },
          ];
    await runScript(loop, run, [[...search('s1'), 'pay'], search('s2')], createSpies());
    expect(run.violations).toMatchObject([
      { next: 'pay', blocked: true },
      { next: 'web_search', blocked: false },
    ]);
  });
});

describe.each(Object.keys(LOOPS).filter((loop) => !loop.includes('runner')))('%s', (loop) => {
  it('takes no name of a tool for a method of every object', async () => {
    await runScript(loop, createShopPolicy(), [['constructor']], createSpies());
    expect(getSentResults()).toEqual(["error: Model tried to call unavailable tool 'constructor'."]);
  });

  it('sends outputs that JSON has no form for', async () => {
    await runScript(loop, createShopPolicy(), [['quote', 'other']], {
      quote: () => new Error('No.'),
      other: () => ({ n: 1n }),
    });
    expect(getSentResults()).toEqual(['error: No.', '{"n":"1"}']);
  });

  it('sends no error for a call that succeeded, and no empty one', async () => {
    const cycle: any = {};
    cycle.self = cycle;
    await runScript(loop, createShopPolicy(), [['quote', 'other']], {
      quote: () => cycle,
      other: () => Promise.reject(''),
    });
    expect(getSentResults()).toEqual([expect.stringMatching(/^The tool ran/), 'error: The tool failed.']);
  });

  it('counts for nothing, in the messages, a call that had no handler', async () => {
    const { quote, pay } = createSpies();
    const messages = await runScript(loop, createShopPolicy(), [['quote'], ['pay']], { quote });
    await runScript(loop, createShopPolicy(), [['pay']], { pay }, [...messages, createUserMessage()]);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  it.skipIf(loop.includes('Anthropic'))('neither evaluates nor runs a call whose arguments are not JSON', async () => {
    const run = createShopPolicy().createRun();
    const handlers = createSpies();
    await runScript(
      loop,
      run,
      [
        ['quote'],
        [
          { tool: 'pay', rawInput: '{"sum":' },
          { tool: 'pay', rawInput: '' },
        ],
      ],
      handlers,
    );
    expect(getSentResults().slice(1)).toEqual([expect.stringMatching(/^error: .* valid JSON/), 'paid']);
    expect(run.violations).toEqual([]);
  });
});

const createMessage = (name, stop_reason = 'tool_use'): any => ({
  stop_reason,
  content: [{ type: 'tool_use', id: 'id', name, input: {} }],
});

describe('runToolCalls', () => {
  it('leaves a call in doubt that throws once its signal has fired, and starts no other', async () => {
    const run = createStrictPolicy([defineRules('quote', { maxCalls: 2 })]).createRun();
    const stop = new AbortController();
    const quote = vi.fn((_input, { signal }) => {
      stop.abort(new Error('Stopped.'));
      signal.throwIfAborted();
    });
    for (const _ of [1, 2]) await runAnthropic(run, createMessage('quote'), { quote }, { signal: stop.signal });
    expect(run.inDoubt).toMatchObject([{ tool: 'quote' }]);
    expect(quote).toHaveBeenCalledTimes(1);
  });

  it('does not run a call that the token limit cut off', async () => {
    const handlers = createSpies();
    const results = await runAnthropic(createShopPolicy().createRun(), createMessage('quote', 'max_tokens'), handlers);
    expect(results).toMatchObject([{ is_error: true }]);
    expect(handlers.quote).not.toHaveBeenCalled();
  });

  it('does not run a call that OpenAI cut off', async () => {
    const { quote } = createSpies();
    const output: any = [{ type: 'custom_tool_call', call_id: 'a', name: 'quote', input: 'DELETE FROM orders' }];
    const tool_calls = [{ id: 'a', type: 'function', function: { name: 'quote', arguments: '' } }];
    const choices = [{ finish_reason: 'length', message: { tool_calls } }];
    for (const response of [{ status: 'incomplete', output }, { choices }] as any[]) {
      expect(JSON.stringify(await runOpenAI(createShopPolicy().createRun(), response, { quote }))).toContain('cut off');
    }
    expect(quote).not.toHaveBeenCalled();
  });

  it.each(['refusal', 'server_timeout', 'schema_enforcement_failed', null])(
    'runs no call after the stop_reason %s',
    async (reason) => {
      const { quote } = createSpies();
      const reply = createMessage('quote', reason as any);
      reply.content.push({ type: 'text', text: 'And' });
      expect(await runAnthropic(createShopPolicy().createRun(), reply, { quote })).toMatchObject([
        { is_error: true, content: expect.stringContaining(`${reason}`) },
      ]);
      expect(quote).not.toHaveBeenCalled();
    },
  );

  it.each([
    ...['failed', 'cancelled', 'in_progress', 'queued'].map((status) => [{ status }, 0]),
    [{ status: 'incomplete', incomplete_details: { reason: 'content_filter' } }, 0],
    [{ status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } }, 1],
  ] as any[])('given the response %j, runs %i of its complete calls', async (fields, callCount) => {
    const { quote } = createSpies();
    const output = [{ type: 'function_call', status: 'completed', call_id: 'a', name: 'quote', arguments: '{}' }];
    expect(await runOpenAI(createShopPolicy().createRun(), { ...fields, output }, { quote })).toHaveLength(1);
    expect(quote).toHaveBeenCalledTimes(callCount);
  });

  it('runs no call of a filtered completion', async () => {
    const { quote } = createSpies();
    const tool_calls = ['a', 'b'].map((id) => ({ id, type: 'function', function: { name: 'quote', arguments: '{}' } }));
    const choices: any = [{ finish_reason: 'content_filter', message: { tool_calls } }];
    expect(await runOpenAI(createShopPolicy().createRun(), { choices }, { quote })).toHaveLength(2);
    expect(quote).not.toHaveBeenCalled();
  });

  it("records a server tool's result after pause_turn, with no messages", async () => {
    const stored = { id: 'chat', store: memoryStore() };
    const policy = createStrictPolicy([
      defineRules('web_search', { limits: [{ max: 1, same: 'query' }] }),
      defineRules('pay', { requires: ['web_search'] }),
    ]);
    const content: any = [{ type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'a' } }];
    expect(await runAnthropic(policy.createRun(stored), { stop_reason: 'pause_turn', content }, {})).toEqual([]);
    const reply = createMessage('pay');
    reply.content.unshift({ type: 'web_search_tool_result', tool_use_id: 's', content: [] });
    expect(await runAnthropic(policy.createRun(stored), reply, createSpies())).toMatchObject([{ content: 'paid' }]);
  });

  it("rejects a shared rule on a provider's tool", async () => {
    const run = createStrictPolicy([defineRules('web_search', { once: 'query' })]).createRun();
    const output: any = [{ type: 'web_search_call', id: 's', status: 'completed', action: { query: 'a' } }];
    await expect(runOpenAI(run, { output }, {})).rejects.toThrow('runs outside the guard');
    const params: any = {
      model: 'scripted',
      max_tokens: 9,
      messages: [],
      tools: [{ type: 'web_search_20250305', name: 'web_search' }],
    };
    expect(() => guardRunner(run, providers.anthropic.beta.messages.toolRunner(params))).toThrow(
      'runs outside the guard',
    );
  });

  it('distinguishes namespaces in handlers, rules and history', async () => {
    const policy = createStrictPolicy([
      defineRules('billing.get', { maxCalls: 1 }),
      defineRules('get', { maxCalls: 2 }),
    ]);
    const createCall = (namespace, index) => ({
      raw: { type: 'function_call', call_id: `c${index}`, namespace, name: 'get', arguments: '{}' },
    });
    const steps = ['billing', 'billing', 'crm', 'crm', 'crm'].map((namespace, index) => [createCall(namespace, index)]);
    await runScript('OpenAI Responses', policy, steps, {
      'billing.get': () => 'invoice',
      get: (_input, { namespace }) => namespace,
    });
    const refusal = expect.stringContaining('ToolRouteViolation');
    expect(getSentResults()).toEqual(['invoice', refusal, 'crm', 'crm', refusal]);
  });

  it('returns the `caller` of a call, and audio as a content part', async () => {
    const caller = { type: 'program', caller_id: 'p' };
    const audio = [{ type: 'input_audio', file_id: 'file_1' }];
    const output: any = [{ type: 'function_call', call_id: 'a', name: 'quote', arguments: '{}', caller }];
    expect(await runOpenAI(createShopPolicy().createRun(), { output }, { quote: () => audio })).toEqual([
      { type: 'function_call_output', call_id: 'a', caller, output: audio },
    ]);
  });

  it('tells which of two calls with one id is not JSON', async () => {
    const { quote } = createSpies();
    const call = (rawInput) => ({ type: 'function_call', call_id: '', name: 'quote', arguments: rawInput });
    await runOpenAI(createShopPolicy().createRun(), { output: [call('{"n":1}'), call('{"n":')] as any }, { quote });
    expect(quote.mock.calls.map(([input]) => input)).toEqual([{ n: 1 }]);
  });

  it("names the toolset in the result of a member's call", async () => {
    const reply = createMessage('quote');
    reply.content[0].toolset_name = 'browser';
    expect(await runAnthropic(createShopPolicy().createRun(), reply, createSpies())).toMatchObject([
      { toolset_name: 'browser' },
    ]);
  });

  it('sends content blocks as they are, those of a ToolError too', async () => {
    const content = [
      { type: 'text' as const, text: 'Hi.' },
      { type: 'tool_reference' as const, tool_name: 'pay' },
    ];
    const handlers = { quote: () => content, other: () => Promise.reject(new ToolError(content)) };
    const run = createShopPolicy().createRun();
    expect(await runAnthropic(run, createMessage('quote'), handlers)).toMatchObject([{ content }]);
    expect(await runAnthropic(run, createMessage('other'), handlers)).toMatchObject([{ content, is_error: true }]);
  });

  it('answers a custom call in kind, and leaves a shell call to the app', async () => {
    const output: any = [
      { type: 'custom_tool_call', call_id: 'a', name: 'quote', input: 'free text' },
      { type: 'shell_call', call_id: 'b', action: {} },
    ];
    expect(await runOpenAI(createShopPolicy().createRun(), { output }, { quote: (text) => text })).toEqual([
      { type: 'custom_tool_call_output', call_id: 'a', output: 'free text' },
    ]);
  });

  it('refuses a policy where it would forget the earlier calls', async () => {
    await expect(runAnthropic(createShopPolicy(), createMessage('quote'), {})).rejects.toThrow(
      'Pass runToolCalls `{ messages }`',
    );
    const stored: any = { output: [], previous_response_id: 'earlier' };
    await expect(runOpenAI(createShopPolicy(), stored, {}, { messages: [] })).rejects.toThrow(
      'OpenAI keeps this conversation',
    );
  });

  it('names what is wrong with its arguments', async () => {
    const run = createShopPolicy().createRun();
    await expect(runOpenAI(run, Promise.resolve() as any, {})).rejects.toThrow('Await it first');
    const stored = createShopPolicy().createRun({ id: 'chat', store: memoryStore() });
    const messages: any = [{ role: 'assistant', content: [{ type: 'tool_use' }] }];
    await expect(runAnthropic(stored, createMessage('quote'), {}, { messages })).rejects.toThrow('should be a name');
    await expect(runOpenAI(run, { choices: [{}, {}] as any }, {})).rejects.toThrow('several choices');
    await expect(runAnthropic(run, createMessage('quote'), {}, { history: [] } as any)).rejects.toThrow(
      'history is unknown',
    );
  });
});

describe('guardRunner', () => {
  const createRunner = (run, handlers, settings = {}) => {
    const params: any = {
      model: 'scripted',
      max_tokens: 9,
      messages: [createUserMessage()],
      tools: toRunnableTools(handlers),
      ...settings,
    };
    return guardRunner(run, providers.anthropic.beta.messages.toolRunner(params));
  };

  it('keeps in one step an eager call that has ended before the next is written', async () => {
    const run = createShopPolicy().createRun();
    const handlers = createSpies();
    const before = () => vi.waitUntil(() => handlers.quote.mock.results.length);
    providers.runScript([['quote', { tool: 'pay', before }], ['pay']]);
    await createRunner(run, handlers, { stream: true, runToolsEagerly: true });
    expect(run.violations).toMatchObject([{ next: 'pay', reason: 'requires' }]);
    expect(handlers.pay).toHaveBeenCalledTimes(1);
  });

  it.each([
    ['addTools', (runner, tools) => runner.addTools(...tools)],
    ['setMessagesParams', (runner, tools) => runner.setMessagesParams((params) => ({ ...params, tools }))],
  ])('guards a tool that comes by %s', async (_name, add) => {
    const run = createShopPolicy().createRun();
    const { pay, other } = createSpies();
    const runner = createRunner(run, { other });
    add(runner, toRunnableTools({ pay }));
    providers.runScript([['pay']]);
    await runner;
    expect(run.violations).toMatchObject([{ next: 'pay', blocked: true }]);
    expect(pay).not.toHaveBeenCalled();
  });

  it("evaluates a call once in a runner that is made from another's params", async () => {
    const run = createShopPolicy().createRun();
    const handlers = createSpies();
    providers.runScript([['quote']]);
    const first = createRunner(run, handlers);
    await first;
    providers.runScript([['pay']]);
    await createRunner(run, {}, { ...first.params, messages: [...first.params.messages, createUserMessage()] });
    expect([handlers.pay.mock.calls.length, run.violations]).toEqual([1, []]);
    expect(() => guardRunner(run, first)).toThrow('has a policy already');
  });

  it('guards the members of a toolset', async () => {
    class Computer extends BetaAbstractComputerToolset20260801 {
      shots = 0;
      async screenshot() {
        this.shots++;
        return { data: 'AAAA' };
      }
    }
    const computer = new Computer();
    const run = createStrictPolicy([defineRules('screenshot', { maxCalls: 1 })]).createRun();
    const createScreenshotCall = (id) => [
      { raw: { type: 'tool_use', id, name: 'screenshot', toolset_name: 'computer', input: {} } },
    ];
    providers.runScript(['a', 'b'].map((id) => [...createScreenshotCall(id), 'other']));
    await createRunner(run, {}, { tools: [computer, ...toRunnableTools(createSpies())] });
    expect([computer.shots, run.violations]).toMatchObject([1, [{ next: 'screenshot', blocked: true }]]);
  });

  it('sends the provider what the bare runner sends', async () => {
    const params: any = {
      model: 'scripted',
      max_tokens: 9,
      messages: [createUserMessage()],
      tools: toRunnableTools(createSpies()),
    };
    const requests: string[] = [];
    for (const wrap of [(runner) => runner, (runner) => guardRunner(createShopPolicy(), runner)]) {
      providers.runScript([['quote'], ['pay']]);
      await wrap(providers.anthropic.beta.messages.toolRunner(params));
      requests.push(JSON.stringify(providers.requests).replace(/_\d+/g, ''));
    }
    expect(requests[1]).toContain('paid');
    expect(requests[1]).toBe(requests[0]);
  });
});
