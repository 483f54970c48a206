import { convertToModelMessages, streamText } from 'ai';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { FORMATS } from '../offline/formats.js';
import { createScriptedModel } from '../support/model.js';
import { checkRecords, writeRouterModule } from './run.js';

const module = writeRouterModule({ lookup: {}, refund: { maxCalls: 1 } });

const TURNS = [['refund'], ['refund'], [], ['lookup']].map((calls) => ['user', ...calls]);

/** A record for each turn, which holds the chat so far. */
const logEachTurn = (id, format = 'ui', turns = TURNS) =>
  turns.map((_turn, index) => ({ id, messages: FORMATS[format](turns.slice(0, index + 1).flat()) }));

const createRecord = (script, id = 'chat') => ({ id, messages: FORMATS.model(script) });

it.each(['ui', 'model', 'openai', 'anthropic'])('counts a chat of %s messages and its calls once', async (format) => {
  expect(await checkRecords(module, logEachTurn('chat', format))).toMatchObject({
    conversations: 1,
    calls: 3,
    violations: [{ line: 4, index: 1 }],
    rules: [{ conversations: 1, calls: 1 }],
  });
});

it("counts once what a route's onFinish logs at each turn", async () => {
  const records: any[] = [];
  for (const text of ['One.', 'Two.', 'Three.']) {
    const chat = [...(records.at(-1)?.messages ?? []), { id: text, role: 'user', parts: [{ type: 'text', text }] }];
    const model = createScriptedModel(() => [{ id: text, tool: 'refund', input: {} }]);
    const tools = { refund: { inputSchema: z.object({}), execute: () => 'Refunded.' } };
    await streamText({ model, tools, messages: await convertToModelMessages(chat) })
      .toUIMessageStreamResponse({
        originalMessages: chat,
        onFinish: ({ messages }) => void records.push({ id: 'chat', messages }),
      })
      .text();
  }
  expect(await checkRecords(module, records)).toMatchObject({
    conversations: 1,
    found: ['1:refund:maxCalls', '2:refund:maxCalls'],
  });
});

it('tracks chats whose turns are interleaved, and keeps the order of the log', async () => {
  const [a, b] = [logEachTurn('a'), logEachTurn('b')];
  const records = [...a.flatMap((one, index) => [one, b[index]]), ['refund', 'refund']];
  expect(await checkRecords(module, records)).toMatchObject({
    conversations: 3,
    violations: [{ line: 7 }, { line: 8 }, { line: 9 }],
  });
});

it('lets a later turn call a required tool, or answer a call', async () => {
  const required = writeRouterModule({ lookup: {}, refund: { required: true } });
  const { messages } = createRecord(['user', 'lookup', 'user', 'refund']);
  const records = [3, 5, 6].map((length) => ({ id: 'chat', messages: messages.slice(0, length) }));
  expect(await checkRecords(required, records)).toMatchObject({ code: 0, conversations: 1 });
});

const FIRST = createRecord(['user', 'refund', 'refund']);

it.each([
  ['no id', { messages: FIRST.messages }],
  ['another id', { ...FIRST, id: 'other' }],
  ['another first message', { ...FIRST, messages: FIRST.messages.with(0, { role: 'user', content: 'Other.' }) }],
  ['another input', createRecord(['user', { tool: 'refund', input: { orderId: 'B' } }, 'refund'])],
  ['another result', createRecord(['user', 'refund', { tool: 'refund', fails: true }])],
  ['a regenerated call', createRecord(['user', 'refund', 'lookup'])],
  ['fewer calls', createRecord(['user', 'refund'])],
])('keeps a record that is followed by one with %s', async (_what, next) => {
  const { conversations, violations } = await checkRecords(module, [FIRST, next]);
  expect([conversations, violations[0]]).toMatchObject([2, { line: 1, index: 1 }]);
});

it('keeps a record whose violation the next one does not show', async () => {
  const ordered = writeRouterModule({ lookup: {}, refund: { requires: ['lookup'] } });
  const { messages } = createRecord(['user', 'lookup', 'refund']);
  const unanswered = { id: 'chat', messages: messages.toSpliced(2, 1) };
  expect(await checkRecords(ordered, [unanswered, { id: 'chat', messages }])).toMatchObject({
    found: ['1:refund:requires'],
  });
});

it('evicts the oldest chat in a long log, and loses no violation', async () => {
  const others = Array.from({ length: 50_000 }, (_, id) => ({ id, messages: [] }));
  expect(await checkRecords(module, [FIRST, ...others, FIRST])).toMatchObject({ conversations: 50_002, affected: 2 });
});
