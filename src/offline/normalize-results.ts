// Recognizes the errors and refusals in a log's results, which needs each result paired with its call.

import { parseNotRunError } from '../history/sdk-errors.js';
import { pairResults } from '../replay/pair-results.js';
import type { CallEvent, RecordedResult, ResultEvent, TranscriptEvent } from '../replay/transcript.js';

export interface ResultOptions {
  /** A result whose text or JSON matches is a thrown error. For logs that have no error flag. */
  readonly errorPattern?: RegExp | undefined;
}

export interface NormalizedEvents {
  /** The events, with each result as it is to be replayed. */
  readonly events: readonly TranscriptEvent[];
  readonly results: ReadonlyMap<CallEvent, ResultEvent>;
  /** Whether any result is an error by a field of its own, and not by its text. */
  readonly hasErrorFlag: boolean;
}

/** An `Error` as text, which is how AI SDK 7 sends one. */
const ERROR_TEXT = /^\w*Error: /;

/** @param isFailure Whether a tool's own rules classify `text` as having no effect. */
export function normalizeResults(
  recorded: readonly TranscriptEvent[],
  isFailure: (call: CallEvent, text: string) => boolean,
  { errorPattern }: ResultOptions,
): NormalizedEvents {
  const events = addOmittedResults(recorded);
  const results = new Map<CallEvent, ResultEvent>();
  const replaced = new Map<TranscriptEvent, ResultEvent>();
  let hasErrorFlag = false;
  for (const [call, { result }] of pairResults(events)) {
    const { recordedResult, lacksErrorFlag } = result;
    hasErrorFlag ||= recordedResult.kind === 'threw' && !lacksErrorFlag;
    const text = recordedResult.kind === 'text' || recordedResult.kind === 'threw' ? recordedResult.text : undefined;
    const isError =
      (lacksErrorFlag && text && ERROR_TEXT.test(text) && !isFailure(call, text)) ||
      (errorPattern && recordedResult.kind !== 'threw' && (text ?? getOutputText(recordedResult))?.match(errorPattern));
    const read = parseNotRunError(text, call.tool) ?? (isError ? { kind: 'threw' } : undefined);
    if (read) replaced.set(result, { ...result, recordedResult: read });
    results.set(call, replaced.get(result) ?? result);
  }
  return {
    events: replaced.size ? events.map((event) => replaced.get(event) ?? event) : events,
    results,
    hasErrorFlag,
  };
}

function getOutputText(recordedResult: RecordedResult): string | undefined {
  if (recordedResult.kind !== 'returned') return undefined;
  return typeof recordedResult.output === 'string' ? recordedResult.output : JSON.stringify(recordedResult.output);
}

/** A log that has several steps of calls, and not one result, omits results. Its calls did not all fail. */
function addOmittedResults(events: readonly TranscriptEvent[]): readonly TranscriptEvent[] {
  if (events.some(({ type }) => type === 'result')) return events;
  const steps = events.filter(({ type }, index) => type === 'call' && events[index - 1]?.type !== 'call');
  if (steps.length < 2) return events;
  return events.flatMap((event): TranscriptEvent[] =>
    event.type === 'call' && !event.asked
      ? [
          event,
          {
            type: 'result',
            id: event.id,
            tool: event.tool,
            recordedResult: { kind: 'unrecorded' },
            lacksErrorFlag: true,
          },
        ]
      : [event],
  );
}
