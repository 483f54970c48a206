import type { TranscriptEvent } from '../replay/transcript.js';
import type { Facts } from '../rules/facts.js';
import { describeType, type Fields, isFields, throwInputError } from './input.js';
import { readTrajectory } from './trajectory.js';
import { createDuplicateTest, hasToolFinishReason, rejectUnreadCalls } from './unread-calls.js';

/** Where a request keeps its conversation: chat and Anthropic, the SDK's result, Gemini, and OpenAI Responses. */
const LIST_FIELDS = ['messages', 'steps', 'contents', 'input'];

/** The fields of a request to OpenAI that refer to items stored on its servers. */
const STORED_STATE_FIELDS = ['previous_response_id', 'conversation'];

/** Where a response is, or the messages that it has. */
const REPLY_FIELDS = ['responseMessages', 'responseMessage', 'response', 'output', 'messages'];

const MISSING_CALLS_MESSAGE = "A response's finish reason says that it made calls, and the record does not have them.";

/** Whether a value is a whole conversation, and not a name, a step or a message. */
export const isRecord = (value: unknown): boolean =>
  Array.isArray(value) ||
  (isFields(value) &&
    value.role === undefined &&
    value.call_id === undefined &&
    typeof value.tool !== 'string' &&
    ('request' in value ? value.content === undefined : LIST_FIELDS.some((key) => key in value)));

export interface Conversation {
  readonly events: readonly TranscriptEvent[];
  /** The user's first message, as it was logged. */
  readonly opening?: unknown;
  /** Writes the facts that the record says the server gave to the run. */
  readonly facts?: ((facts: Facts) => void) | undefined;
}

/** One record of a log: a list, or a request with or without its response. */
export function readRecord(record: unknown): Conversation {
  const items = Array.isArray(record) ? record : getItems(record);
  // A database may hold a message's list of content as text.
  for (const { role, content } of items.filter(isFields)) {
    if (role === 'assistant' && typeof content === 'string') rejectUnreadCalls('A message', { content });
  }
  const events = readTrajectory(items);
  // Anthropic's response may be split over messages, which share its id and its finish reason.
  const responses = items.filter(hasToolFinishReason) as Fields[];
  const retained = new Set(responses.filter((item) => hasCalls([item])).map((item) => item.id ?? item));
  if (responses.some((item) => !retained.has(item.id ?? item))) throwInputError(MISSING_CALLS_MESSAGE);
  return {
    events,
    opening: items.find((item) => Object(item).role === 'user' || Object(item).user),
    facts: readFacts(Object(record).facts),
  };
}

/** `{ table: { key: value } }`. In any other form, the field is the app's own. */
function readFacts(tables: unknown): Conversation['facts'] {
  if (!isFields(tables)) return undefined;
  return (facts) => {
    for (const [name, entries] of Object.entries(tables)) {
      if (!isFields(entries)) continue;
      const table = facts({ name });
      for (const [key, value] of Object.entries(entries)) table.set(key, value);
    }
  };
}

/** Whether some messages have a call after the last user message. */
const hasCalls = (items: readonly unknown[]): boolean =>
  readTrajectory(items).findLast(({ type }) => type === 'call' || type === 'user')?.type === 'call';

function getItems(record: unknown): readonly unknown[] {
  if (!isFields(record)) throwInputError(`Expected a conversation, not ${describeType(record)}.`);
  if (record.role !== undefined) {
    throwInputError(
      'Expected a conversation, not one message. Gather the messages of each conversation into one list.',
    );
  }
  if (typeof record.tool === 'string') {
    throwInputError('Expected a conversation, not one call. Gather the calls of each conversation into one list.');
  }
  const isWrapped = isFields(record.request) && LIST_FIELDS.every((key) => record[key] == null);
  const request = isWrapped ? (record.request as Fields) : record;
  const key =
    LIST_FIELDS.find((key) => request[key] != null) ??
    throwInputError('Expected a conversation: a list, or an object with `messages`, `steps`, `input` or `contents`.');
  // The messages may be the prompt alone, with all the calls in the other list, or may repeat it.
  if (key === 'messages' && Array.isArray(record.steps) && record.steps.length) {
    throwInputError('A record has both `messages` and `steps`. Put the whole conversation in one list.');
  }
  // OpenAI's response says so too, where the request was logged without it.
  const stored =
    key === 'input' && STORED_STATE_FIELDS.find((field) => request[field] || Object(record.response)[field]);
  if (stored)
    throwInputError(`A request with \`${stored}\` lacks the earlier calls. Put the whole conversation in one list.`);

  const sent = getList(request, key);
  const { [isWrapped ? 'request' : key]: _read, ...others } = record;
  if (isWrapped) rejectUnreadCalls('A request', request, [key]);
  const reply = readReply(others);
  if (hasToolFinishReason(record) && !hasCalls(reply.length ? reply : sent)) throwInputError(MISSING_CALLS_MESSAGE);
  return mergeReply(sent, reply);
}

/** Either list may already hold the other: `useChat`'s messages end with the reply, and LangGraph's output is whole. */
function mergeReply(sent: readonly unknown[], reply: readonly unknown[]): readonly unknown[] {
  const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  if (!reply.length || isSame(sent.slice(-reply.length), reply)) return sent;
  return isSame(reply.slice(0, sent.length), sent) ? reply : [...sent, ...reply];
}

function getList(request: Fields, key: string): readonly unknown[] {
  const list = request[key];
  if (Array.isArray(list)) return list;
  if (typeof list === 'string' && (key === 'input' || key === 'contents')) {
    rejectUnreadCalls('A record', { [key]: list });
    return [{ role: 'user', content: list }];
  }
  return throwInputError(`The messages should be a list, not ${describeType(list)}.`);
}

/** The messages of a model's response in any API's form. It throws if calls are anywhere else in the object. */
export function readReply(response: Fields): readonly unknown[] {
  if (response.role !== undefined) return [response];
  const [key, reply] = findReply(response) ?? ['', []];
  rejectUnreadCalls('A record', response, [key]);
  return reply;
}

function findReply(response: Fields): [key: string, reply: readonly unknown[]] | undefined {
  for (const key of ['choices', 'candidates']) {
    const [first, ...others] = Array.isArray(response[key]) ? response[key] : [];
    const message = first?.message ?? first?.content;
    if (!isFields(message)) continue;
    // Nothing says which of several choices the app used.
    rejectUnreadCalls('A response', { [`several ${key}`]: others });
    const reply = [{ role: key === 'choices' ? 'assistant' : 'model', ...message }];
    rejectUnreadCalls(
      'A response',
      first,
      [first.message ? 'message' : 'content'],
      createDuplicateTest(readTrajectory(reply)),
    );
    return [key, reply];
  }
  // Bedrock's Converse API.
  const { message } = Object(response.output);
  if (isFields(message) && message.role === 'assistant') return ['output', [message]];
  for (const key of REPLY_FIELDS) {
    const value = response[key];
    if (isFields(value)) return [key, readReply(value)];
    if (Array.isArray(value) && value.every(isFields)) return [key, value];
  }
  return undefined;
}
