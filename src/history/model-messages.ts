// The AI SDK's model messages. The parts that are read here are the same on every major.

import type { CallEvent, Note, RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { validateShape } from '../support/shape.js';
import { parseNotRunError } from './sdk-errors.js';
import { createUserEvent } from './user-text.js';

export interface Message {
  readonly role: string;
  readonly content: string | readonly Part[];
  readonly summary?: boolean;
}

export interface Part {
  readonly type: string;
  readonly text?: string;
  readonly data?: unknown;
  readonly image?: unknown;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly approvalId?: string;
  readonly approved?: boolean;
  readonly input?: unknown;
  readonly output?: ModelOutput;
  readonly providerExecuted?: boolean | undefined;
  readonly providerOptions?: ProviderOptions;
}

/** A tool's result as the model is shown it. */
export interface ModelOutput {
  readonly type: string;
  readonly value?: unknown;
  readonly providerOptions?: ProviderOptions;
}

export type ProviderOptions = Readonly<Record<string, Readonly<Record<string, unknown>> | undefined>>;

const NO_PARTS: readonly Part[] = [];

export const getParts = ({ content }: Message): readonly Part[] => (Array.isArray(content) ? content : NO_PARTS);

/** Code mode's tool catalog has no marker but its first words. */
export const isCatalog = ({ content }: Message): boolean =>
  typeof content === 'string' && content.startsWith('Code mode capability update');

/** Whether a person wrote the message. The SDK generates summaries and catalogs in the user's role. */
export const isFromUser = (message: Message): boolean =>
  message.role === 'user' && !message.summary && !isCatalog(message);

/** The events of some messages. The SDK writes one assistant's message for each response. */
export function readModelMessages(messages: readonly Message[]): TranscriptEvent[] {
  const events: TranscriptEvent[] = [];
  const asked = new Map<string | undefined, string | undefined>();
  // Converted UI messages give a denied call an ordinary error, beside the answer that denied it.
  const denied = new Set<string | undefined>();
  for (const message of messages) {
    if (isFromUser(message)) events.push(createUserEvent(message.content));
    else if (message.role === 'assistant') events.push({ type: 'step' });
    const parts = getParts(message);
    for (const part of parts) {
      const { type, toolCallId: id, toolName: tool = '' } = part;
      if (type === 'tool-call') {
        denied.delete(id);
        events.push(toCallEvent(part, parts));
      } else if (type === 'tool-approval-request') asked.set(part.approvalId, id);
      else if (type === 'tool-approval-response' && part.approved === false) denied.add(asked.get(part.approvalId));
      else if (type === 'tool-result') {
        events.push({
          type: 'result',
          id,
          tool,
          recordedResult: denied.delete(id) ? { kind: 'denied' } : readResultPart(part),
        });
      }
    }
  }
  return events;
}

const toCallEvent = (
  { toolName = '', toolCallId, input, providerExecuted }: Part,
  parts: readonly Part[],
): CallEvent => ({
  type: 'call',
  tool: toolName,
  id: toolCallId,
  input,
  byProvider: providerExecuted,
  asked: parts.some((part) => part.type === 'tool-approval-request' && part.toolCallId === toolCallId),
});

const UNFINISHED = 'unfinished';

/** Converted UI messages show a stream's latest value as its result, so a value that may not be the last is flagged. */
export const markUnfinished = (value: unknown): unknown =>
  value && Object.getPrototypeOf(value) === Object.prototype ? { ...value, toolroute: UNFINISHED } : value;

export const isUnfinished = (value: unknown): boolean => Object(value).toolroute === UNFINISHED;

/** What a `tool-result` part says of its call. */
export function readResultPart({ toolName = '', output, providerOptions }: Part): RecordedResult {
  // A background tool's first result only says that it has started.
  if (providerOptions && Object.values(providerOptions).some((options) => options?.status === 'running')) {
    return { kind: 'running' };
  }
  if (!output) return { kind: 'threw' };
  if (output.type === 'execution-denied') return { kind: 'denied' };
  if (isUnfinished(output.value)) return { kind: 'aborted' };
  const note = readNote(output);
  if (!note && output.type.startsWith('error-')) return parseNotRunError(output.value, toolName) ?? { kind: 'threw' };
  return { kind: 'returned', output: output.value, note };
}

const NOTE = {
  status: 'string',
  'cases?': 'object',
  'values?': 'object',
  'next?': ['string'],
  'ran?': { subjects: ['string'], values: 'object' },
};

/** Messages may come from a client, so a note that has the wrong shape leaves its call in doubt. */
function readNote({ providerOptions }: ModelOutput): Note | undefined {
  const note = providerOptions?.toolroute;
  try {
    if (note) validateShape(note, NOTE, 'note');
    return note as Note | undefined;
  } catch {
    return { status: 'doubt' };
  }
}
