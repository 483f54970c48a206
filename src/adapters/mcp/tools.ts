// MCP's tools and results, for both `guardServer` and the proxy.

import { isFields, tryParseJson } from '../../history/input.js';
import { NO_EFFECT, readLiveResult } from '../../history/results.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import type { RecordedResult } from '../../replay/transcript.js';
import type { Tool } from '../../rules/rule.js';
import { lacksField } from '../../support/schema.js';

export interface ListedTool {
  readonly inputSchema?: unknown;
  readonly outputSchema?: unknown;
}

/** Rules read a result's `structuredContent`, or else the first text part that holds JSON, or else its text. */
export function readToolResult(result: unknown, outputSchema?: unknown): RecordedResult {
  const { isError, resultType = 'complete', task, structuredContent, content } = Object(result);
  // A server turns a throw into `isError`.
  if (isError === true) return { kind: 'returned', output: result };
  // By the protocol the tool has not acted yet: the client repeats the call with the input.
  if (resultType === 'input_required') return NO_EFFECT;
  // It continues as a task, whose result does not pass through here.
  if (task || resultType !== 'complete') return { kind: 'aborted' };
  // The client gets an error, so `succeeded` must not read the result as a call with no effect.
  if (isMalformed(result, outputSchema)) return { kind: 'aborted' };
  if (structuredContent !== undefined) return { kind: 'returned', output: structuredContent };
  const parts: unknown[] = Array.isArray(content) ? content : [];
  const json = parts.length > 1 && parts.find((part) => isFields(part) && typeof tryParseJson(part.text) === 'object');
  return readLiveResult(json ? [json] : parts);
}

/** Checks the result's structure, and the required fields of `outputSchema`, which is a JSON Schema. */
function isMalformed(result: unknown, outputSchema: unknown): boolean {
  if (!isFields(result)) return true;
  const { content = [], structuredContent } = result;
  const isPart = (part: unknown): boolean =>
    isFields(part) && typeof part.type === 'string' && (part.type !== 'text' || typeof part.text === 'string');
  if (!Array.isArray(content) || !content.every(isPart)) return true;
  if (!isFields(outputSchema)) return false;
  const required: unknown[] = Array.isArray(outputSchema.required) ? outputSchema.required : [];
  return (
    structuredContent === undefined || required.some((field) => !Object.hasOwn(Object(structuredContent), `${field}`))
  );
}

/** Describes where the rules and a server's tools disagree. A misspelt name or field would disable a rule silently. */
export function findMismatches(policy: CompiledPolicy, listed: ReadonlyMap<string, ListedTool>): string[] {
  return [...policy.tools.values()].flatMap((tool) => {
    const listedTool = listed.get(tool.name);
    if (listedTool) return findMissingFields(tool, listedTool);
    return `The policy names the tool '${tool.name}', which the server lacks. It has: ${[...listed.keys()].join(', ')}.`;
  });
}

export const findMissingFields = ({ name, reads }: Tool, listed: ListedTool): string[] =>
  (['input', 'output'] as const).flatMap((side) =>
    [...reads[side]]
      .filter(([, fields]) => lacksField(listed[`${side}Schema`], fields))
      .map(([path]) => `A rule reads the field '${path}' of '${name}', which the server's schema lacks.`),
  );
