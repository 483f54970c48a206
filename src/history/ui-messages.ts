import type { RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { asList, asObjects, type Fields, isFields, throwInputError, tryParseJson } from './input.js';
import { createCallEvent, createResultEvent, readErrorResult, STEP } from './results.js';
import { parseNotRunError } from './sdk-errors.js';
import { rejectUnreadPart } from './unread-calls.js';
import { createUserEvent } from './user-text.js';

/** The tool parts of one step, and the part before them, which lists which of them ran in the background. */
interface Block {
  readonly start: Fields;
  readonly tools: Fields[];
}

/** The parts of an assistant's message from `useChat`. It holds all the steps of a turn, each call with its result. */
export function readUiParts(parts: readonly Fields[]): TranscriptEvent[] {
  const blocks: Block[] = [{ start: {}, tools: [] }];
  for (const part of parts) {
    const type = `${part.type}`;
    const isTool = type === 'dynamic-tool' || type.startsWith('tool-');
    if (type === 'step-start' || type === 'steering-message') blocks.push({ start: part, tools: [] });
    else if (isTool && part.state !== undefined) {
      if (part.state !== 'input-streaming') blocks.at(-1)?.tools.push(part);
    } else if (!type.startsWith('data-')) {
      rejectUnreadPart(part);
      if (isTool) throwInputError(`A part of type '${type}' has no state.`);
    }
  }
  const pendingParts = new Map<unknown, Fields>();
  return [
    ...blocks.flatMap((block) => readBlock(block, pendingParts)),
    ...[...pendingParts.values()].flatMap(readResult),
  ];
}

/** @param late The parts whose results have not reached the model yet, by id. */
function readBlock({ start, tools }: Block, pendingParts: Map<unknown, Fields>): TranscriptEvent[] {
  const running = new Set(asObjects(start.runningToolResults, 'runningToolResults').map((item) => item.toolCallId));
  const events = [start.type === 'steering-message' ? createUserEvent(start.parts) : STEP, ...tools.map(readCall)];
  for (const part of tools) {
    if (running.has(part.toolCallId)) {
      pendingParts.set(part.toolCallId, part);
      events.push(createResultEvent(getToolName(part), part.toolCallId, { kind: 'running' }));
    } else events.push(...readResult(part));
  }
  for (const id of asList(start.lateToolCallIds ?? [], 'lateToolCallIds')) {
    const part = pendingParts.get(id);
    if (part) events.push(...readResult(part));
    pendingParts.delete(id);
  }
  return events;
}

const readCall = (part: Fields): TranscriptEvent => ({
  ...createCallEvent(
    getToolName(part),
    part.toolCallId,
    part.input ?? tryParseJson(part.rawInput),
    part.providerExecuted === true,
  ),
  asked: isFields(part.approval),
});

function readResult(part: Fields): TranscriptEvent[] {
  const recordedResult = readResultValue(part);
  return recordedResult ? [createResultEvent(getToolName(part), part.toolCallId, recordedResult)] : [];
}

function readResultValue(part: Fields): RecordedResult | undefined {
  const { state, input, output, errorText, preliminary } = part;
  switch (state) {
    case 'output-available':
      return preliminary ? undefined : { kind: 'returned', output };
    case 'output-error':
      // Only a call that the SDK rejected has no input, and that still shows when the error's text is redacted.
      if (input !== undefined) return readErrorResult(errorText);
      return parseNotRunError(errorText, `${getToolName(part)}`) ?? { kind: 'invalid' };
    case 'output-denied':
      return { kind: 'denied' };
    case 'input-available':
    case 'approval-requested':
    case 'approval-responded':
      return undefined;
    default:
      return throwInputError(`A tool part has the unknown state ${JSON.stringify(state)}.`);
  }
}

const getToolName = ({ type, toolName }: Fields): unknown =>
  type === 'dynamic-tool' ? toolName : `${type}`.slice('tool-'.length);
