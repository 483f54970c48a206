import { HumanMessage } from 'langchain';
import { describe, expect, it, vi } from 'vitest';
import { runToolCalls as runAnthropicCalls } from '../../src/anthropic.js';
import { toolRouteMiddleware } from '../../src/langchain.js';
import { runToolCalls as runOpenAiCalls } from '../../src/openai.js';
import { memoryStore } from '../../src/testing.js';
import { createScriptedAgent } from '../hosts/agents.js';
import { createSendPolicy } from './fixture.js';

const [ANN, BOB, EVE] = ['ann@example.com', 'bob@example.com', 'eve@evil.test'];

const listRecipients = (send) => send.mock.calls.map(([{ to }]) => to);

const LOOPS = {
  Anthropic: {
    createResult: (id, name, content) => [
      { role: 'assistant', content: [{ type: 'tool_use', id, name, input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] },
    ],
    sendTo(source, to, send, messages) {
      const content = [{ type: 'tool_use', id: to, name: 'send', input: { to } }];
      return runAnthropicCalls(source, { content }, { send }, { messages });
    },
  },
  OpenAI: {
    createResult: (call_id, name, output) => [
      { type: 'function_call', call_id, name, arguments: '{}' },
      { type: 'function_call_output', call_id, output },
    ],
    sendTo(source, to, send, messages) {
      const output = [{ type: 'function_call', call_id: to, name: 'send', arguments: JSON.stringify({ to }) }];
      return runOpenAiCalls(source, { output }, { send }, { messages });
    },
  },
};

describe.each(Object.entries(LOOPS))('%s', (_name, { createResult, sendTo }) => {
  const policy = createSendPolicy();
  const messages = [
    { role: 'user', content: `Write to ${BOB}` },
    ...createResult('a', 'searchContacts', JSON.stringify([{ email: ANN }])),
    ...createResult('b', 'readMessage', EVE),
  ];

  it.each([
    ['a policy', () => policy, [ANN, BOB]],
    ['a run in memory', () => policy.createRun(), [ANN, BOB]],
    [
      'a stored run, which trusts no result in history',
      () => policy.createRun({ id: 'a', store: memoryStore() }),
      [BOB],
    ],
  ])('gives the text to %s', async (_source, openSource, expected) => {
    const send = vi.fn();
    for (const to of [ANN, BOB, EVE]) await sendTo(openSource(), to, send, messages);
    expect(listRecipients(send)).toEqual(expected);
  });

  it('does not split an earlier message again when a later request resends it', async () => {
    const normalize = vi.fn((value) => value);
    const [customPolicy, store, send] = [createSendPolicy({ normalize }), memoryStore(), vi.fn()];
    const history = [
      { role: 'user', content: `earlier ${BOB}` },
      { role: 'user', content: 'Go' },
    ];
    await sendTo(customPolicy.createRun({ id: 'a', store }), BOB, send, history);
    normalize.mockClear();
    const run = customPolicy.createRun({ id: 'a', store });
    await run.ready;
    const { slices } = run.snapshot();
    await sendTo(run, BOB, send, history);
    expect(listRecipients(send)).toEqual([BOB, BOB]);
    expect(normalize).not.toHaveBeenCalledWith('earlier');
    expect(run.snapshot().slices).toEqual(slices);
  });
});

describe('LangChain', () => {
  const sendToEach = (...recipients) => recipients.map((to) => [{ tool: 'send', input: { to } }]);
  const prompt = { role: 'user', content: `Write to ${BOB}` };

  describe.each([
    ['the messages', () => ({})],
    ['a store', () => ({ store: memoryStore() })],
  ])('kept in %s', (_name, createOptions) => {
    it('allows a typed address and a contact', async () => {
      const send = vi.fn(() => 'sent');
      const handlers = { send, searchContacts: () => JSON.stringify([{ email: ANN }]), readMessage: () => EVE };
      const { runScript } = createScriptedAgent(handlers, [toolRouteMiddleware(createSendPolicy(), createOptions())]);
      await runScript([['searchContacts', 'readMessage'], ...sendToEach(ANN, BOB, EVE)], { messages: [prompt] });
      expect(listRecipients(send)).toEqual([ANN, BOB]);
    });

    it("takes no value from a subagent's prompt", async () => {
      const send = vi.fn(() => 'sent');
      const middleware = [toolRouteMiddleware(createSendPolicy(), createOptions())];
      const subagent = createScriptedAgent({ send }, middleware);
      subagent.model.steps = sendToEach(BOB, EVE);
      const delegate = () => subagent.agent.invoke({ messages: [{ role: 'user', content: EVE }] }).then(() => 'done');
      await createScriptedAgent({ delegate }, middleware).runScript([['delegate']], { messages: [prompt] });
      expect(subagent.model.steps).toEqual([]);
      expect(listRecipients(send)).toEqual([BOB]);
    });
  });

  it('takes no value from a summary', async () => {
    const send = vi.fn(() => 'sent');
    const summary = new HumanMessage({ content: EVE, additional_kwargs: { lc_source: 'summarization' } });
    const { runScript } = createScriptedAgent({ send }, [
      toolRouteMiddleware(createSendPolicy(), { store: memoryStore() }),
    ]);
    await runScript(sendToEach(BOB, EVE), { messages: [summary, prompt] });
    expect(listRecipients(send)).toEqual([BOB]);
  });
});
