// Generates calls for a tool that `calls` does not list, so that a pasted policy has buttons.
import { z } from 'zod';
import type { Tool } from '../../../../src/rules/rule.ts';
import type { CallPreset } from '../session.ts';

type Json = NonNullable<CallPreset['input']> | null;
type Schema = z.core.JSONSchema._JSONSchema;

/** Every tool uses the same two samples, so that `same` can both match and differ. */
const SAMPLES = [
  { text: 'A', number: 20 },
  { text: 'B', number: 60 },
];
type Sample = (typeof SAMPLES)[number];

function generateFromSchema(schema: Schema, sample: Sample): Json {
  if (typeof schema === 'boolean') return sample.text;
  const { type, format, properties = {}, items = true, anyOf, oneOf = anyOf, minimum, maximum } = schema;
  const generate = (child: Schema): Json => generateFromSchema(child, sample);
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (choices) return choices[SAMPLES.indexOf(sample) % choices.length] ?? null;
  if (oneOf?.[0]) return generate(oneOf[0]);
  if (type === 'number' || type === 'integer')
    return Math.min(Math.max(sample.number, minimum ?? 0), maximum ?? Infinity);
  if (type === 'boolean') return true;
  if (type === 'array') return [items].flat().map(generate);
  if (format === 'email') return `${sample.text}@example.com`;
  if (format === 'uri') return `https://example.com/${sample.text}`;
  if (type !== 'object') return sample.text;
  return Object.fromEntries(Object.entries(properties).map(([key, value]) => [key, generate(value)]));
}

/** Returns an object with only the fields that rules read. */
function generateFromRules({ reads, targets }: Tool, side: 'input' | 'output', sample: Sample): Json {
  const sumPaths = targets.flatMap(({ definition: { limits = [] } }) => limits.map(({ sum }) => sum));
  const generate = (fields: readonly string[], depth: number, existing: Json | undefined): Json => {
    const field = fields[depth];
    if (field === undefined) return existing ?? (sumPaths.includes(fields.join('.')) ? sample.number : sample.text);
    if (field === '*') return [generate(fields, depth + 1, Object(existing)[0])];
    return { ...Object(existing), [field]: generate(fields, depth + 1, Object(existing)[field]) };
  };
  return reads[side].values().reduce<Json>((value, fields) => generate(fields, 0, value), {});
}

/** Returns two calls, or one if their inputs would be equal. */
export function createSamplePresets(tool: Tool): CallPreset[] {
  const { name, reads, definition } = tool;
  const { inputSchema } = definition;
  const schema =
    inputSchema instanceof z.ZodType ? z.toJSONSchema(inputSchema, { io: 'input', unrepresentable: 'any' }) : undefined;
  const presets = SAMPLES.map((sample) => ({
    tool: name,
    input: schema ? generateFromSchema(schema, sample) : generateFromRules(tool, 'input', sample),
    output: reads.output.size && !('execute' in definition) ? generateFromRules(tool, 'output', sample) : undefined,
  }));
  return new Set(presets.map(({ input }) => JSON.stringify(input))).size > 1 ? presets : presets.slice(0, 1);
}
