// The format for apps that write their own log: `{ tool, input, output }`, `{ tool, input, error }` and `{ user }`.

import type { RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { describeType, type Fields, throwInputError } from './input.js';
import { createCallEvent, createResultEvent, readErrorResult, STEP } from './results.js';
import { rejectUnreadCalls } from './unread-calls.js';
import { createUserEvent } from './user-text.js';

/** Other names of `input` and `output`. Ignoring one would leave rules undecided, or turn a failure into a success. */
const ALIASES = { args: 'input', arguments: 'input', result: 'output', isError: 'error', is_error: 'error' };

export const isCallListItem = (item: Fields): boolean =>
  item.role === undefined && (typeof item.tool === 'string' || (item.user !== undefined && item.type === undefined));

/** A call starts a step unless it has the same `step` as the `previous` item. */
export function readCallListItem(item: Fields, previous: unknown): TranscriptEvent[] {
  const { tool, input, step, user } = item;
  if (tool === undefined) {
    if (typeof user !== 'string') throwInputError(`\`user\` should be the message's text, not ${describeType(user)}.`);
    rejectUnreadCalls('A user message', item, ['user']);
    return [createUserEvent(user)];
  }
  for (const [alias, field] of Object.entries(ALIASES)) {
    if (item[alias] && !item[field]) throwInputError(`A call has \`${alias}\`. Name that field \`${field}\`.`);
  }
  rejectUnreadCalls('A call', item, ['type', 'input', 'output', 'error']);
  const events = [createCallEvent(tool, undefined, input), createResultEvent(tool, undefined, readResult(item))];
  return step != null && step === Object(previous).step ? events : [STEP, ...events];
}

function readResult(item: Fields): RecordedResult {
  if (item.error) return readErrorResult(item.error);
  return 'output' in item ? { kind: 'returned', output: item.output } : { kind: 'unrecorded' };
}
