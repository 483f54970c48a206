import type { CallEvent, RecordedResult, ResultEvent, TranscriptEvent } from '../replay/transcript.js';
import { asId, asName, isFields, tryParseJson } from './input.js';

export const STEP: TranscriptEvent = { type: 'step' };

/** What hosts send for a denied approval, in quotes where the tool has an output schema. Only ours adds its reason. */
const DENIED = /^"?Tool (call )?execution denied( by user)?\.("?$| Reason: )|^User rejected the tool call for `/;

export const createCallEvent = (tool: unknown, id: unknown, input: unknown, byProvider = false): CallEvent => ({
  type: 'call',
  tool: asName(tool, "A tool call's name"),
  id: asId(id),
  input,
  byProvider,
});

export const createResultEvent = (
  tool: unknown,
  id: unknown,
  recordedResult: RecordedResult,
  lacksErrorFlag = false,
): ResultEvent => ({
  type: 'result',
  tool: typeof tool === 'string' && tool ? tool : undefined,
  id: asId(id),
  recordedResult,
  lacksErrorFlag,
});

/** Parses a call's `rawInput`. If that is not JSON, no tool received it, and the call gets an `invalid` result. */
export function parseCallEvents(tool: unknown, id: unknown, rawInput: unknown): TranscriptEvent[] {
  const input = typeof rawInput === 'string' && !rawInput.trim() ? {} : tryParseJson(rawInput);
  const event = createCallEvent(tool, id, input);
  return input === undefined && rawInput !== undefined
    ? [event, createResultEvent(tool, id, { kind: 'invalid' })]
    : [event];
}

/** Reads a result that has an error flag. */
export function readErrorResult(error: unknown): RecordedResult {
  const text = getText(isFields(error) ? error.message : error) ?? '';
  if (isFields(error) && (error.name === 'AbortError' || error.name === 'TimeoutError')) return { kind: 'aborted' };
  return DENIED.test(text) ? { kind: 'denied' } : { kind: 'threw', text };
}

/** Reads a result as it is sent to a provider, with no error flag: text, text blocks or a value. */
export function readSentResult(content: unknown): RecordedResult {
  const text = getText(content);
  if (text === undefined) return { kind: 'returned', output: content };
  if (DENIED.test(text)) return { kind: 'denied' };
  // `@ai-sdk/openai` sends what was thrown as `{"error":…}`, with no other field.
  const wrapped = text.startsWith('{"error":') && tryParseJson(text);
  if (isFields(wrapped) && wrapped.error && Object.keys(wrapped).length === 1) return readErrorResult(wrapped.error);
  return { kind: 'text', text };
}

/** Reads what a body has just returned. In a host that takes only text, the body serializes its own JSON. */
export function readLiveResult(output: unknown): RecordedResult {
  const text = getText(output);
  return text === undefined ? { kind: 'returned', output } : { kind: 'text', text, isLive: true };
}

/** A call that had no effect by the host's protocol, whatever the tool's `succeeded` would say. */
export const NO_EFFECT: RecordedResult = { kind: 'returned', output: { isError: true }, note: { status: 'failed' } };

export function getText(content: unknown): string | undefined {
  if (typeof content === 'string') return content;
  const isText = Array.isArray(content) && content.length > 0 && content.every(isTextBlock);
  return isText ? content.map(({ text }) => text).join('') : undefined;
}

const isTextBlock = (block: unknown): boolean =>
  isFields(block) && (block.type === 'text' || block.type === 'input_text');
