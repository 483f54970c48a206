import type { TranscriptEvent } from '../replay/transcript.js';
import { asObjects, type Fields, isFields, throwInputError } from './input.js';
import { createCallEvent, createResultEvent, readErrorResult, STEP } from './results.js';
import { createDuplicateTest, rejectUnreadCalls, rejectUnreadPart } from './unread-calls.js';
import { createUserEvent } from './user-text.js';

export const isStep = (item: Fields): boolean =>
  item.role === undefined && item.type === undefined && (Array.isArray(item.content) || Array.isArray(item.toolCalls));

/** The SDK's parts that are about a call, and are not one. */
const CALL_METADATA_TYPE = /^tool-(result|error|output-denied|approval-request|approval-response)$/;

/** The errors of an invalid call whose tool was not available. `guide()` puts its own in place of the SDK's. */
const UNAVAILABLE_TOOL_ERRORS = new Set<unknown>(['AI_NoSuchToolError', 'ToolRouteViolation']);

/** The fields of a step that hold the conversation before it, or values of the app's and the provider's own. */
const UNRELATED_FIELDS = [
  'request',
  'response',
  'runtimeContext',
  'toolsContext',
  'experimental_context',
  'providerMetadata',
];

/** One of the SDK's `result.steps`. */
export function readStep(step: Fields): TranscriptEvent[] {
  const steering = asObjects(step.experimental_steeringMessages, 'experimental_steeringMessages').map(({ content }) =>
    createUserEvent(content),
  );
  const parts = asObjects(step.content ?? [step.toolCalls, step.toolResults ?? []].flat(), 'content');
  const asked = new Set(parts.map(({ toolCall }) => isFields(toolCall) && toolCall.toolCallId));
  // The model saw none of the step's results, not even the late ones of earlier steps.
  const events = [...parts.flatMap((part) => readCall(part, asked)), ...parts.flatMap(readResult)];
  const read = step.content ? ['content'] : ['toolCalls', 'toolResults'];
  rejectUnreadCalls('A step', step, [...read, 'text', ...UNRELATED_FIELDS], createDuplicateTest(events));
  return [...steering, STEP, ...events];
}

/** Throws on a `tool-call` part of AI SDK 4. Read without its input, it would get wrong verdicts. */
export function rejectLegacyCall({ input, args }: Fields): void {
  if (input === undefined && args !== undefined)
    throwInputError('A tool call has `args`, as in AI SDK 4, and no `input`.');
}

function readCall(part: Fields, asked: ReadonlySet<unknown>): TranscriptEvent[] {
  if (part.type === 'tool-call') {
    rejectLegacyCall(part);
    const { toolName, toolCallId, input, error } = part;
    const callEvent = {
      ...createCallEvent(toolName, toolCallId, input, part.providerExecuted === true),
      asked: asked.has(toolCallId),
    };
    if (!part.invalid) return [callEvent];
    const isHidden = isFields(error) && UNAVAILABLE_TOOL_ERRORS.has(error.name);
    return [callEvent, createResultEvent(toolName, toolCallId, isHidden ? { kind: 'hidden' } : { kind: 'invalid' })];
  }
  if (part.toolName !== undefined && part.type === undefined) throwInputError('A part of a step has no type.');
  if (!CALL_METADATA_TYPE.test(`${part.type}`)) rejectUnreadPart(part);
  return [];
}

function readResult({ type, toolName, toolCallId, output, error, preliminary }: Fields): TranscriptEvent[] {
  if (type === 'tool-result' && !preliminary)
    return [createResultEvent(toolName, toolCallId, { kind: 'returned', output })];
  if (type === 'tool-output-denied') return [createResultEvent(toolName, toolCallId, { kind: 'denied' })];
  return type === 'tool-error' ? [createResultEvent(toolName, toolCallId, readErrorResult(error))] : [];
}
