import type { RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { asFields, type Fields, isFields } from './input.js';
import { createCallEvent, createResultEvent, readErrorResult, readSentResult, STEP } from './results.js';
import { rejectUnreadPart } from './unread-calls.js';
import { createUserEvent } from './user-text.js';

/** One of Gemini's `contents`. Python's SDK writes the same fields in snake case. */
export function readGeminiContent(role: unknown, parts: readonly Fields[]): TranscriptEvent[] {
  const events = parts.flatMap(readPart);
  if (role === 'model') return events;
  // Results come in the user's role, with any files that the tools returned beside them.
  const hasUserContent = events.length ? parts.some(({ text }) => text && !isFileNotice(text)) : role !== 'system';
  return [...events, hasUserContent ? createUserEvent(parts) : STEP];
}

function readPart(part: Fields): TranscriptEvent[] {
  const functionCall = part.functionCall ?? part.function_call;
  const functionResponse = part.functionResponse ?? part.function_response;
  if (functionCall) {
    const { name, id, args } = asFields(functionCall, 'functionCall');
    return [createCallEvent(name, id, args ?? {})];
  }
  if (functionResponse) {
    const { name, id, response } = asFields(functionResponse, 'functionResponse');
    return [createResultEvent(name, id, readResultValue(response), true)];
  }
  rejectUnreadPart(part);
  return [];
}

/** Google's convention is `{ output }` or `{ error }`. The AI SDK sends `{ name, content }` or `{ name, error }`. */
function readResultValue(response: unknown): RecordedResult {
  const { name, ...rest } = isFields(response) ? response : {};
  const only = Object.keys(rest).join();
  if (only === 'error' && rest.error) return readErrorResult(rest.error);
  const isWrapped = name === undefined ? ['output', 'result', 'return_value'].includes(only) : only === 'content';
  return readSentResult(isWrapped ? rest[only] : response);
}

/** The text that the AI SDK sends beside a file that a tool returned. */
const isFileNotice = (text: unknown): boolean => `${text}`.startsWith('Tool executed successfully and returned');
