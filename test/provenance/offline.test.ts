import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { readSpanEvents } from '../../src/history/traces/events.js';
import { readSpans } from '../../src/history/traces/index.js';
import { checkEvents } from '../../src/offline/check-events.js';
import { checkTrajectory } from '../../src/testing.js';
import { createSendPolicy } from './fixture.js';

const [BOB, EVE] = ['bob@example.com', 'eve@evil.test'];

const send = (to) => ({ tool: 'send', input: { to }, output: 'sent' });

function check(log, rule = {}, options = {}) {
  const { violations, unchecked = [] } = checkTrajectory(createSendPolicy(rule), log, options);
  return [...violations.map(({ reason }) => reason), ...unchecked.map(({ lacks }) => `lacks ${lacks}`)];
}

const TEXT_PART = { type: 'text', text: BOB };

/** In each, the user typed `BOB`, and `EVE` is only in something else. */
const MESSAGES = {
  'a call list': [{ user: BOB }],
  'text content': [
    { role: 'system', content: EVE },
    { role: 'user', content: BOB },
    { role: 'assistant', content: EVE },
    { role: 'user', content: EVE, summary: true },
  ],
  'AI SDK parts': [{ role: 'user', content: [TEXT_PART, { type: 'file', data: EVE, mediaType: 'text/plain' }] }],
  'UI messages': [{ role: 'user', parts: [TEXT_PART, { type: 'data-note', data: EVE }] }],
  'UI steering': [{ role: 'assistant', parts: [{ type: 'steering-message', parts: [TEXT_PART] }] }],
  'step steering': [{ content: [], experimental_steeringMessages: [{ role: 'user', content: BOB }] }],
  Anthropic: [
    { role: 'user', content: 'Hello' },
    { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'readMessage', input: {} }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: EVE }, TEXT_PART] },
  ],
  'OpenAI Responses': [{ type: 'message', role: 'user', content: [{ type: 'input_text', text: BOB }] }],
  Gemini: [{ parts: [{ text: BOB }] }, { role: 'model', parts: [{ text: EVE }] }],
  Bedrock: [{ role: 'user', content: [{ text: BOB }, { document: { source: { text: EVE } } }] }],
  'GenAI conventions': [{ role: 'user', parts: [{ type: 'text', content: BOB }] }],
  LangChain: [
    { type: 'human', content: BOB },
    { type: 'human', content: EVE, additional_kwargs: { lc_source: 'summarization' } },
  ],
};

it.each(Object.entries(MESSAGES))("reads the user's text from %s", (_format, messages) => {
  expect(check([...messages, send(BOB)])).toEqual([]);
  expect(check([...messages, send(EVE)])).toEqual(['provenance']);
});

it.each([
  [BOB, [], []],
  [EVE, ['provenance'], []],
  [undefined, [], ['text']],
])('reads a trace whose prompt is %s', (content, expectedReasons, expectedMissing) => {
  const attributes = Object.entries({
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': content && JSON.stringify([{ role: 'user', parts: [{ type: 'text', content }] }]),
    'gen_ai.output.messages': JSON.stringify([
      { role: 'assistant', parts: [{ type: 'tool_call', id: 'a', name: 'send', arguments: { to: BOB } }] },
    ]),
  }).flatMap(([key, stringValue]) => (stringValue ? { key, value: { stringValue } } : []));
  const span = {
    traceId: 't',
    spanId: 's',
    name: 'chat',
    startTimeUnixNano: '1000000',
    endTimeUnixNano: '2000000',
    attributes,
  };
  const spans = readSpans({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] });
  const { calls, violations, unchecked } = checkEvents(createSendPolicy(), readSpanEvents({ requests: [spans] }));
  expect(calls).toHaveLength(1);
  expect(violations.map(({ reason }) => reason)).toEqual(expectedReasons);
  expect(unchecked.map(({ lacks }) => lacks)).toEqual(expectedMissing);
});

it('counts only earlier messages and steps', () => {
  const search = { tool: 'searchContacts', input: {}, output: [{ email: BOB }], step: 1 };
  expect(check([{ user: 'Hi' }, send(BOB), { user: BOB }])).toEqual(['provenance']);
  expect(check([{ user: 'Hi' }, search, { ...send(BOB), step: 1 }])).toEqual(['provenance']);
  expect(check([{ user: 'Hi' }, search, send(BOB)])).toEqual([]);
});

describe('a log that lacks something', () => {
  it('leaves the rule unchecked without the text', () => {
    expect(check([send(BOB)])).toEqual(['lacks text']);
    expect(check([{ role: 'user', content: null }, send(BOB)])).toEqual(['lacks text']);
    expect(check([{ tool: 'readMessage' }, { user: 'Go on' }, send(BOB)])).toEqual(['lacks text']);
  });

  it('leaves it unchecked without a result or an input', () => {
    expect(check([{ user: 'Hi' }, { tool: 'searchContacts', input: {} }, send(BOB)])).toEqual(['lacks results']);
    expect(check([{ user: 'Hi' }, { tool: 'send' }])).toEqual(['lacks results']);
  });

  it("leaves it unchecked without the server's facts", () => {
    const contacts = defineFacts('contacts');
    const facts = (open) => open(contacts).set(BOB, true);
    expect(check([send(BOB)], { from: [contacts] })).toEqual(['lacks facts']);
    expect(check([send(BOB), send(EVE)], { from: [contacts] }, { facts })).toEqual(['provenance']);
  });

  it('decides what does not depend on the missing part', () => {
    expect(check([{ user: BOB }, { tool: 'searchContacts', input: {} }, send(BOB)])).toEqual([]);
    expect(check([{ user: 'Hi' }, { tool: 'readMessage', input: {} }, send(BOB)])).toEqual(['provenance']);
  });
});
