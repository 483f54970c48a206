// Where one response repeats an id, `generateText` records the first such call in place of each of the others, and
// `streamText` lists their results as they finish. What follows keeps that from unlocking a tool or losing a limit.

import type { CompiledPolicy } from '../../policy/compile.js';
import { readRecordedResult } from '../../replay/read-result.js';
import type { CallEvent, ResultEvent, TranscriptEvent } from '../../replay/transcript.js';
import { toCanonicalJson } from '../../support/json.js';

type Group = (CallEvent | ResultEvent)[];

export function markRepeatsInDoubt(
  policy: CompiledPolicy,
  events: readonly TranscriptEvent[],
): readonly TranscriptEvent[] {
  // An id can repeat only in a response with several calls.
  if (!hasParallelCalls(events)) return events;
  const groups: Group[] = [];
  const byId = new Map<string | undefined, Group>();
  for (const event of events) {
    if (event.type === 'step' || event.type === 'user') byId.clear();
    else if (event.type === 'result') byId.get(event.id)?.push(event);
    else if (byId.getOrInsertComputed(event.id, () => []).push(event) === 2) groups.push(byId.get(event.id) as Group);
  }
  const changes = new Map(groups.flatMap((group) => getReplacements(policy, group)));
  return changes.size ? events.flatMap((event) => changes.get(event) ?? event) : events;
}

function hasParallelCalls(events: readonly TranscriptEvent[]): boolean {
  let callCount = 0;
  return events.some(({ type }) => {
    if (type !== 'result') callCount = type === 'call' ? callCount + 1 : 0;
    return callCount > 1;
  });
}

/** The replacements for the events that share one id. */
function getReplacements({ tools }: CompiledPolicy, group: Group): [TranscriptEvent, TranscriptEvent[]][] {
  const calls = group.filter((event) => event.type === 'call');
  const results = group.filter((event) => event.type === 'result');
  const inputs = new Set<string | undefined>();
  return group.flatMap((event): [TranscriptEvent, TranscriptEvent[]][] => {
    const tool = tools.get(event.tool as string);
    if (!tool) return [];
    // The call may be the SDK's copy, which replaced another call.
    if (event.type === 'call') {
      const isCopy = inputs.size === inputs.add(toCanonicalJson([event.tool, event.input])).size;
      return isCopy ? [[event, [{ ...event, input: undefined }]]] : [];
    }
    const getOutcome = ({ recordedResult }: ResultEvent): string =>
      readRecordedResult(tool, undefined, recordedResult).outcome;
    const inDoubt: TranscriptEvent = { ...event, recordedResult: { kind: 'aborted' } };
    // A call of another tool replaced this result's call.
    if (!calls.some((call) => call.tool === tool.name)) {
      const call: TranscriptEvent = { type: 'call', tool: tool.name, id: event.id, input: undefined };
      return event.recordedResult.kind === 'returned' ? [[event, [call, inDoubt]]] : [];
    }
    // A failed call could pass for one that succeeded, with other values.
    const isMixed = results.some((other) => other.tool === tool.name && getOutcome(other) !== getOutcome(event));
    const isDistinguishable = tool.targets.length > 1 || tool.targets.some(({ counters }) => counters.length > 1);
    return isMixed && isDistinguishable ? [[event, [inDoubt]]] : [];
  });
}
