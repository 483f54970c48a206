// The messages of a loop that is running: Anthropic's, or those of either OpenAI API. A log may be of any format, so
// its reader refuses text that looks like a call. Here the format is known, and such text is only text.

import type { CallEvent, RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { readAnthropicBlock } from './anthropic.js';
import { asObjects, type Fields, isPresent } from './input.js';
import { readChatCalls, readChatResult } from './openai-chat.js';
import { readResponsesItem } from './openai-responses.js';
import { readLiveResult, STEP } from './results.js';
import { parseNotRunError } from './sdk-errors.js';
import { createUserEvent } from './user-text.js';

const isResult = (block: unknown): boolean => Object(block).type === 'tool_result';

/** Whether a person wrote the message. Summaries and Anthropic's tool results have the role `user` too. */
export const isUserMessage = ({ role, content, summary }: Fields): boolean =>
  role === 'user' && !summary && !(Array.isArray(content) && content.length && content.every(isResult));

/** The events of `messages`, with each result classified as the guard did live. */
export function readLoopMessages(messages: readonly object[]): TranscriptEvent[] {
  const events: TranscriptEvent[] = [];
  const calls = new Map<string | undefined, CallEvent>();
  for (const message of messages) {
    for (const event of readMessage(message as Fields)) {
      if (event.type === 'call') calls.set(event.id, event);
      events.push(
        event.type === 'result'
          ? { ...event, recordedResult: toLiveResult(event.recordedResult, calls.get(event.id)) }
          : event,
      );
    }
  }
  return events;
}

function readMessage(message: Fields): TranscriptEvent[] {
  const { role, type, content, tool_calls } = message;
  if (!role) return /_(call|output)$/.test(`${type}`) ? readResponsesItem(`${type}`, message) : [];
  if (role === 'tool') return readChatResult(message);
  if (isPresent(tool_calls)) return readChatCalls(message);

  const events: TranscriptEvent[] = [];
  for (const block of Array.isArray(content) ? asObjects(content, 'content') : []) {
    events.push(...(readAnthropicBlock(`${block.type}`, block) ?? []));
  }
  if (role === 'user') events.push(isUserMessage(message) ? createUserEvent(content) : STEP);
  return events;
}

function toLiveResult(recordedResult: RecordedResult, call: CallEvent | undefined): RecordedResult {
  if (recordedResult.kind === 'text') return readLiveResult(recordedResult.text);
  if (recordedResult.kind !== 'threw' || !call) return recordedResult;
  const { tool, namespace } = call;
  return (
    parseNotRunError(recordedResult.text, tool) ??
    parseNotRunError(recordedResult.text, `${namespace}.${tool}`) ??
    recordedResult
  );
}
