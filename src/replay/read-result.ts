import { type CallResult, classifyOutput, isPlainSuccess, type Outcome } from '../engine/outcome.js';
import type { Tool } from '../rules/rule.js';
import { encodeValue, splitElements, type Values } from '../rules/values.js';
import type { Note, RecordedResult } from './transcript.js';

/** Chats that 0.1 saved have the last two. Any other status is doubt. */
const NOTED_OUTCOMES = new Map<string, Outcome>([
  ['succeeded', 'succeeded'],
  ['failed', 'failed'],
  ['success', 'succeeded'],
  ['failure', 'failed'],
]);

const MAY_BE_JSON = /^\s*(?:[[{"\d-]|(?:true|false|null)\s*$)/;

/** Classifies a call by what a transcript or a host shows of its end. */
export function readRecordedResult(tool: Tool, input: unknown, recorded: RecordedResult): CallResult {
  switch (recorded.kind) {
    case 'returned':
      return recorded.note
        ? readNote(tool, input, recorded.output, recorded.note)
        : classifyOutput(tool, input, recorded.output);
    case 'text': {
      if (isPlainSuccess(tool, recorded.text)) return { outcome: 'succeeded' };
      const parsed = classifyOutput(tool, input, parseResultText(recorded.text));
      // In a log, a rule that throws on the parsed value was written for a tool that returns the text itself.
      return parsed.fault && !recorded.isLive ? classifyOutput(tool, input, recorded.text) : parsed;
    }
    case 'unrecorded':
      return { outcome: 'succeeded' };
    case 'threw':
    case 'aborted':
    case 'running':
      // The error that a `retryable` function would read is not recorded.
      return { outcome: tool.definition.retryable === true ? 'failed' : 'doubt' };
    default:
      return { outcome: 'denied' };
  }
}

/** The JSON value in `text`, or else `text` itself. */
export function parseResultText(text: string): unknown {
  try {
    if (MAY_BE_JSON.test(text)) return JSON.parse(text);
  } catch {}
  return text;
}

function readNote(
  { definition }: Tool,
  input: unknown,
  output: unknown,
  { status, cases, next, values, hidden }: Note,
): CallResult {
  const toOutcome = (noted: string): Outcome => NOTED_OUTCOMES.get(noted) ?? 'doubt';
  return {
    outcome: toOutcome(status),
    cases: cases && Object.fromEntries(Object.entries(cases).map(([name, noted]) => [name, toOutcome(noted)])),
    next: definition.nextWhen && next,
    values: values && encodeValues(values),
    data: hidden ? undefined : { input, output },
  };
}

/** 0.2 stored long values in full. */
export const encodeValues = (values: Values): Values =>
  Object.fromEntries(
    Object.entries(values).map(([path, json]) => [path, json && splitElements(`${json}`).map(encodeValue).join('\n')]),
  );
