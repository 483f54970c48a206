import type { CallEvent, ResultEvent, TranscriptEvent } from './transcript.js';

export interface PairedResult {
  readonly result: ResultEvent;
  /** Whether the model made another response before it saw the result. */
  readonly isLate: boolean;
}

/**
 * Each call's last result. Providers reuse ids, so a result belongs to the latest step that has an unanswered call with
 * its id, and there to the first such call.
 */
export function pairResults(events: readonly TranscriptEvent[]): Map<CallEvent, PairedResult> {
  const paired = new Map<CallEvent, PairedResult>();
  const unanswered = new Map<string | undefined, { call: CallEvent; step: number }[]>();
  let step = 0;
  let isNewStep = true;
  for (const event of events) {
    if (event.type === 'call') {
      if (isNewStep) step++;
      isNewStep = false;
      const entry = { call: event, step };
      if (!unanswered.get(event.id)?.push(entry)) unanswered.set(event.id, [entry]);
    } else if (event.type === 'result') {
      const calls = unanswered.get(event.id) ?? [];
      const matchesTool = ({ call }: { call: CallEvent }): boolean => (event.tool ?? call.tool) === call.tool;
      const latest = calls.findLast(matchesTool);
      const index = calls.findIndex((candidate) => candidate.step === latest?.step && matchesTool(candidate));
      const call = calls[index]?.call;
      if (!call) continue;
      // A provider's result that is in the same response comes before that response has ended.
      paired.set(call, { result: event, isLate: latest?.step !== step || (isNewStep && !!call.byProvider) });
      if (event.recordedResult.kind !== 'running') calls.splice(index, 1);
    } else isNewStep = true;
  }
  return paired;
}
