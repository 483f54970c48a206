// The guard never sees a call that its schema rejects. If the UI stream masks the error, history shows that call as a throw.

import type { CompiledPolicy } from '../../policy/compile.js';
import { pairResults } from '../../replay/pair-results.js';
import type { TranscriptEvent } from '../../replay/transcript.js';
import { invokeSync } from '../../support/invoke-sync.js';

/**
 * `events`, with each throw marked as invalid if a synchronous Standard Schema rejects its input. Use it only beside a
 * stored run's own counts: history has the transformed input of a call that did run, which its schema may also reject.
 */
export function markInvalidCalls(
  { tools }: CompiledPolicy,
  events: readonly TranscriptEvent[],
): readonly TranscriptEvent[] {
  if (!events.some((event) => event.type === 'result' && event.recordedResult.kind === 'threw')) return events;
  const replacements = new Map<TranscriptEvent, TranscriptEvent>();
  for (const [{ tool, input }, { result }] of pairResults(events)) {
    if (
      result.recordedResult.kind === 'threw' &&
      input !== undefined &&
      isRejected(tools.get(tool)?.definition.inputSchema, input)
    ) {
      replacements.set(result, { ...result, recordedResult: { kind: 'invalid' } });
    }
  }
  return events.map((event) => replacements.get(event) ?? event);
}

function isRejected(schema: unknown, input: unknown): boolean {
  try {
    return !!Object(invokeSync(Object(schema)['~standard'].validate, input)).issues;
  } catch {
    return false;
  }
}
