// What a host does around the guard: it validates a call's input, and runs its body.
import type { z } from 'zod';
import type { Tool } from '../../../../src/rules/rule.ts';
import type { CallPreset, CallRequest } from '../session.ts';

export interface ParsedInput {
  /** The output of the schema, with its defaults and transforms applied. */
  readonly input?: unknown;
  /** Present if the input does not match the schema. */
  readonly issues?: string;
}

export async function parseInput({ definition }: Tool, { input = {} }: CallPreset): Promise<ParsedInput> {
  const schema: z.ZodType['~standard'] | undefined = Object(definition.inputSchema)['~standard'];
  const result = (await schema?.validate(input)) ?? { value: input };
  if (!result.issues) return { input: result.value };
  return {
    issues: result.issues.map(({ path = [], message }) => `${['input', ...path].join('.')}: ${message}`).join('\n'),
  };
}

/** Behaves as `request.ending` says. A success returns `request.output`, or else the result of `execute`. */
export function runBody({ definition }: Tool, request: CallRequest, input: unknown, options: unknown): unknown {
  const { ending, output } = request;
  if (ending === 'throws') throw new Error('The tool threw.');
  if (ending === 'times out') throw new DOMException('The tool timed out.', 'TimeoutError');
  if (ending === 'fails') return { isError: true };
  return output === undefined ? Object(definition).execute?.(input, options) : output;
}
