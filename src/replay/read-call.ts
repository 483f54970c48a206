import { readInput } from '../engine/outcome.js';
import type { CallView, Tool } from '../rules/rule.js';
import { encodeValues } from './read-result.js';
import type { CallEvent, RecordedResult } from './transcript.js';

/** What rules read from a recorded call. It has no `values` if its input is missing or nested too deeply. */
export function readRecordedCall(
  tool: Tool,
  { input }: CallEvent,
  result: RecordedResult | undefined,
): Pick<CallView, 'tool' | 'targets' | 'values'> {
  const ran = result?.kind === 'returned' && result.note?.ran;
  try {
    const call = ran
      ? { tool: tool.name, targets: ran.subjects, values: encodeValues(ran.values) }
      : readInput(tool, input);
    return input === undefined ? { ...call, values: undefined } : call;
  } catch {
    return { tool: tool.name, targets: tool.targets.map(({ name }) => name) };
  }
}
