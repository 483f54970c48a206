import type { TranscriptEvent } from '../replay/transcript.js';
import { asFields, asObjects, type Fields } from './input.js';
import {
  createCallEvent,
  createResultEvent,
  parseCallEvents,
  readErrorResult,
  readSentResult,
  STEP,
} from './results.js';

/** The calls of an assistant's message in OpenAI's chat format. */
export function readChatCalls(message: Fields): TranscriptEvent[] {
  const calls = asObjects(message.tool_calls, 'tool_calls');
  const events = [STEP, ...(message.function_call ? readCall({ function: message.function_call }) : [])];
  for (const item of calls) events.push(...readCall(item));
  return events;
}

function readCall(item: Fields): TranscriptEvent[] {
  if (item.type === 'custom') {
    const { name, input } = asFields(item.custom, "A tool call's custom");
    return [createCallEvent(name, item.id, input)];
  }
  // LangChain's own form, which it also keeps beside OpenAI's roles.
  if (item.args !== undefined) return parseCallEvents(item.name, item.id, item.args);
  const { name, arguments: written } = asFields(item.function, "A tool call's function");
  return parseCallEvents(name, item.id, written);
}

/** A `tool` message. The format has no error flag, but many logs add `is_error` or `status`. */
export function readChatResult({ name, tool_call_id, content, is_error, status }: Fields): TranscriptEvent[] {
  const recordedResult =
    is_error === true || status === 'error' || status === 'failed' ? readErrorResult(content) : readSentResult(content);
  return [createResultEvent(name, tool_call_id, recordedResult, is_error == null && status !== 'success'), STEP];
}
