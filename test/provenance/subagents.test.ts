import { tool } from 'ai';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { runToolCalls } from '../../src/anthropic.js';
import { createRouterFromToolSet } from '../../src/index.js';
import { memoryStore } from '../../src/testing.js';
import { createScriptedModel } from '../support/model.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { createSendPolicy } from './fixture.js';

const [BOB, EVE] = ['bob@example.com', 'eve@evil.test'];

const SEND_TO_BOTH = [BOB, EVE].map((to) => ({ tool: 'send', input: { to } }));

const listRecipients = (send) => send.mock.calls.map(([{ to }]) => to);

const generate = (script, text, settings) =>
  loops.generateText({ model: createScriptedModel(script), messages: [createUserMessage(text)], ...settings });

function runAnthropicStep(source, calls, handlers, text) {
  const content = calls.map(({ tool: name, input }, index) => ({ type: 'tool_use', id: `c${index}`, name, input }));
  return runToolCalls(source, { content }, handlers, { messages: [createUserMessage(text)] });
}

function createRouter(send, delegate = () => {}, rules = { provenance: [{ fields: ['to'], from: ['<user>'] }] }) {
  const tools = {
    delegate: tool({ inputSchema: z.object({}), execute: async () => void (await delegate()) }),
    send: tool({ inputSchema: z.object({ to: z.string() }), execute: send }),
  };
  return createRouterFromToolSet(tools, { send: rules }, { strictMode: true, warn() {} });
}

describe.each([
  ['no held run', (router) => ({ tools: router.tools })],
  ['a held run', (router) => router.createRun().guide()],
])("a subagent of an AI SDK agent with %s has the user's text, and not its prompt", (_name, getSettings) => {
  it.each([
    ['guide()', (router) => generate(SEND_TO_BOTH, EVE, router.guide())],
    ['a run of its own', (router) => generate(SEND_TO_BOTH, EVE, router.createRun().guide())],
    [
      'a stored run',
      (router) => generate(SEND_TO_BOTH, EVE, router.createRun({ id: 'a', store: memoryStore() }).guide()),
    ],
    ['router.run', (router) => router.run(() => generate(SEND_TO_BOTH, EVE, { tools: router.tools }))],
    ['another router', (_router, send) => generate(SEND_TO_BOTH, EVE, { tools: createRouter(send).tools })],
    ['another host', (_router, send) => runAnthropicStep(createSendPolicy(), SEND_TO_BOTH, { send }, EVE)],
  ])('with %s', async (_way, startSubagent) => {
    const send = vi.fn(() => 'sent');
    const router = createRouter(send, () => startSubagent(router, send));
    await generate(['delegate'], BOB, getSettings(router));
    expect(listRecipients(send)).toEqual([BOB]);
  });
});

it('gives a subagent no text if the policy of its parent reads none', async () => {
  const send = vi.fn(() => 'sent');
  const delegate = vi.fn(() => generate(SEND_TO_BOTH, EVE, { tools: createRouter(send).tools }));
  await generate(['delegate'], BOB, { tools: createRouter(send, delegate, {}).tools });
  expect(delegate).toHaveResolved();
  expect(send).not.toHaveBeenCalled();
});

it.each([
  ['a policy', (policy) => policy],
  ['one run', (policy) => policy.createRun()],
])("takes no value from the prompt of a handler's subagent, with %s", async (_name, openSource) => {
  const [source, send] = [openSource(createSendPolicy()), vi.fn()];
  const delegate = () => runAnthropicStep(source, SEND_TO_BOTH, { send }, EVE);
  await runAnthropicStep(source, [{ tool: 'delegate', input: {} }], { delegate }, BOB);
  await runAnthropicStep(source, SEND_TO_BOTH, { send }, BOB);
  expect(listRecipients(send)).toEqual([BOB, BOB]);
});

it("a task that outlives the tool that started it does not get that tool's user text", async () => {
  const send = vi.fn();
  const { promise: nextJob, resolve: enqueue } = Promise.withResolvers<void>();
  let worker: Promise<unknown> | undefined;
  const router = createRouter(send, () => {
    worker = nextJob.then(() => generate(SEND_TO_BOTH, EVE, router.createRun().guide()));
  });
  await generate(['delegate'], BOB, router.createRun().guide());
  enqueue();
  await worker;
  expect(listRecipients(send)).toEqual([]);
});
