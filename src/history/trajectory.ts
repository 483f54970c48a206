import type { TranscriptEvent } from '../replay/transcript.js';
import { getErrorDetail } from '../support/errors.js';
import { isCallListItem, readCallListItem } from './call-list.js';
import { asName, describeType, type Fields, InputError, isFields, throwInputError } from './input.js';
import { fromLangChain } from './langchain.js';
import { readMessage } from './message.js';
import { readResponsesItem, rejectUnreadApprovals } from './openai-responses.js';
import { createCallEvent, createResultEvent, STEP } from './results.js';
import { isStep, readStep } from './steps.js';

/**
 * Tool names, calls as `{ tool, input, output }`, AI SDK steps, OpenAI Responses items, or AI SDK, OpenAI, Anthropic,
 * Gemini, Bedrock or LangChain messages.
 */
export type Trajectory = readonly (string | object)[];

/** Bounds the events that are created before their calls are counted. */
const MAX_ITEMS = 500_000;

/** The format is detected for each item, so earlier messages may be followed by a result's steps. */
export function readTrajectory(trajectory: unknown): TranscriptEvent[] {
  if (!Array.isArray(trajectory)) {
    const hasSteps = isFields(trajectory) && 'steps' in trajectory;
    const kind = hasSteps ? 'a result. Pass its `steps`' : describeType(trajectory);
    const advice = trajectory instanceof Promise ? 'a promise. Await it first' : kind;
    throwInputError(`A trajectory should be a list of tool names, steps or messages, not ${advice}.`);
  }
  if (trajectory.length > MAX_ITEMS)
    throwInputError(`A trajectory is over the limit of ${MAX_ITEMS.toLocaleString('en-US')} items.`);
  // Among messages, a string is a logging error, and not a tool name.
  const allowsNames = trajectory.every((item) => !isFields(item) || isCallListItem(item));
  const events: TranscriptEvent[] = [];
  let [hasCallWithoutId, isAnsweredByName] = [false, false];
  for (const [index, item] of trajectory.entries()) {
    try {
      for (const event of allowsNames && typeof item === 'string'
        ? readName(item)
        : readItem(item, trajectory[index - 1])) {
        events.push(event);
        if (event.type === 'user' || event.type === 'step' || event.id !== undefined) continue;
        if (event.type === 'call') hasCallWithoutId = true;
        else if (!hasCallWithoutId) {
          if (!event.tool) throwInputError('A tool result does not say which call it answers.');
          isAnsweredByName = true;
        }
      }
    } catch (error) {
      if (error instanceof InputError) throwInputError(`Item ${index} of the trajectory: ${getErrorDetail(error)}`);
      throw error;
    }
  }
  rejectUnreadApprovals(trajectory.filter(isFields));
  // Gemini gives its calls ids, and takes results that have only a name.
  return isAnsweredByName ? events.map((event) => ({ ...event, id: undefined })) : events;
}

const readName = (name: unknown): TranscriptEvent[] => [
  STEP,
  createCallEvent(asName(name, 'In a list of tool names, each'), undefined, undefined),
  createResultEvent(name, undefined, { kind: 'unrecorded' }),
];

function readItem(item: unknown, previous: unknown): TranscriptEvent[] {
  if (!isFields(item)) throwInputError(`Expected a message or a step, not ${describeType(item)}.`);
  if (item.role !== undefined) return readMessage(item);
  if (isCallListItem(item)) return readCallListItem(item, previous);
  if (isStep(item)) return readStep(item);
  const message = fromLangChain(item) ?? addImpliedRole(item);
  return message === item && typeof item.type === 'string' ? readResponsesItem(item.type, item) : readMessage(message);
}

/** Gemini lets a request omit the user's role. */
const addImpliedRole = (item: Fields): Fields => (Array.isArray(item.parts) ? { ...item, role: 'user' } : item);
