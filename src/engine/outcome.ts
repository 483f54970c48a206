// Classifies a call's input, result or error. Only the app can say that a call had no effect.

import type { Definition } from '../rules/definition.js';
import type { CallView, RuleTarget, Tool } from '../rules/rule.js';
import { readValues, type Values } from '../rules/values.js';
import { invokeSync } from '../support/invoke-sync.js';

/** A call that `failed` ran and had no effect. One that was `denied` never ran. */
export type Outcome = 'succeeded' | 'failed' | 'denied' | 'doubt';

/** How a call ended, and what rules read from that. */
export interface CallResult {
  readonly outcome: Outcome;
  /** The outcome for each case that has its own `succeeded`. */
  readonly cases?: Readonly<Record<string, Outcome>> | undefined;
  /** The values at the output paths, if the output is known. */
  readonly values?: Values | undefined;
  /** What `nextWhen` and `describeResult` returned. */
  readonly next?: readonly string[] | undefined;
  readonly description?: string | undefined;
  /** What a function of the rules threw. */
  readonly fault?: { readonly error: unknown } | undefined;
  /** The arguments for `remember`, if the whole output is known. */
  readonly data?: { readonly input: unknown; readonly output: unknown } | undefined;
}

const MAX_DESCRIPTION_LENGTH = 1000;

type CaseTarget = RuleTarget & { readonly definition: { readonly when: (input: never) => boolean } };

const getCases = ({ targets }: Tool): CaseTarget[] => targets.slice(1) as CaseTarget[];

/** All that a run keeps of an input. */
export const readInput = (tool: Tool, input: unknown): Pick<CallView, 'tool' | 'targets' | 'values'> => ({
  tool: tool.name,
  targets: getCallTargets(tool, input),
  values: readValues(tool.reads.input, input),
});

/** The tool and the cases that apply to `input`. A `when` that throws applies, and `classifyOutput` puts that case in doubt. */
export function getCallTargets(tool: Tool, input: unknown): string[] {
  const names = [tool.name];
  for (const { name, definition } of getCases(tool)) {
    try {
      if (invokeSync(definition.when, input)) names.push(name);
    } catch {
      names.push(name);
    }
  }
  return names;
}

/** Classifies what a body returned. With no `input`, every case applies. */
export function classifyOutput(tool: Tool, input: unknown, output: unknown): CallResult {
  const { definition } = tool;
  // MCP servers and `catch` blocks turn a throw into these, so `succeeded` is not consulted.
  if (Object(output).isError === true || output instanceof Error || Error.isError(output))
    return classifyError(tool, output);

  let fault: CallResult['fault'];
  let cases: CallResult['cases'];
  for (const { name, definition } of getCases(tool)) {
    try {
      const applies = input === undefined || invokeSync(definition.when, input);
      if (applies && definition.succeeded) cases = { ...cases, [name]: applySucceeded(definition.succeeded, output) };
    } catch (error) {
      fault = { error };
      cases = { ...cases, [name]: 'doubt' };
    }
  }
  try {
    const outcome = definition.succeeded
      ? applySucceeded(definition.succeeded, output)
      : getDefaultOutcome(tool, output);
    return { ...readOutput(tool, input, output, outcome), cases, fault };
  } catch (error) {
    return { outcome: 'doubt', fault: { error } };
  }
}

/** Reads an output whose outcome is known. It throws what a function of the rules throws. */
export function readOutput(tool: Tool, input: unknown, output: unknown, outcome: Outcome): CallResult {
  const { nextWhen, nextAllowed } = tool.definition;
  const values = tool.reads.output.size ? readValues(tool.reads.output, output) : undefined;
  if (outcome !== 'succeeded') return { outcome, values };
  const next = nextWhen && invokeSync(nextWhen, output).filter((name) => nextAllowed?.includes(name));
  const describeResult = getDescribeResult(tool.definition);
  const description =
    describeResult && `${invokeSync(describeResult, output)}`.slice(0, MAX_DESCRIPTION_LENGTH).toWellFormed();
  return { outcome, values, next, description, data: { input, output } };
}

const getDescribeResult = ({ once }: Definition): ((output: never) => string) | undefined =>
  Object(once).describeResult;

const applySucceeded = (succeeded: (output: never) => boolean, output: unknown): Outcome =>
  invokeSync(succeeded, output) ? 'succeeded' : 'failed';

function getDefaultOutcome(tool: Tool, output: unknown): Outcome {
  const { ok, success, error } = Object(output);
  const looksLikeError = ok === false || success === false || error;
  return looksLikeError && !tool.definition.nextWhen ? classifyError(tool, output).outcome : 'succeeded';
}

/** The fields that mark an error, or an escape sequence that could spell one. */
const ERROR_FIELD = /"(?:isError|ok|success|error)"|\\u00[4-7]/;

/** Whether `text` is a success without being parsed: no rule reads the output, and it names no error field. */
export function isPlainSuccess({ definition, targets, reads }: Tool, text: string): boolean {
  const { succeeded, nextWhen, remember } = definition;
  const isRead = succeeded || nextWhen || remember || getDescribeResult(definition) || reads.output.size;
  return !(isRead || targets.length > 1 || ERROR_FIELD.test(text));
}

/** Classifies what a body threw. */
export function classifyError({ definition: { retryable } }: Tool, error: unknown): CallResult {
  try {
    if (typeof retryable === 'function' ? invokeSync(retryable, error) : retryable) return { outcome: 'failed' };
  } catch {}
  return { outcome: 'doubt' };
}
