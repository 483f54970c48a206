import type { RecordedResult } from '../replay/transcript.js';

/** What the guard, the AI SDK and LangChain tell the model of a call that did not run, up to the name of its tool. */
const NOT_RUN =
  /^(?:\w*Error: )?(?:(ToolRouteViolation: ')|(Model tried to call unavailable tool ')|Invalid input for tool |Error invoking tool ')/;

/** The guard's errors for a call that it could not evaluate or reserve, and so did not run. */
const NOT_EVALUATED =
  /^(?:Error: )?\[ToolRoute\] (?:The store could not|The rule '.*' needs|The run's facts could not be loaded)/;

/** How a call of `tool` ended, if the text of its result says that it never ran. */
export function parseNotRunError(text: unknown, tool: string): RecordedResult | undefined {
  if (typeof text !== 'string') return undefined;
  const match = NOT_RUN.exec(text);
  if (!match) return NOT_EVALUATED.test(text) ? { kind: 'blocked' } : undefined;
  // A tool may pass on the error of another tool that it called.
  if (!text.startsWith(tool, match[0].length)) return undefined;
  return { kind: match[1] ? 'blocked' : match[2] ? 'hidden' : 'invalid' };
}
