import type { RunState } from '../../engine/state.js';
import { tryParseJson } from '../../history/input.js';
import type { CounterDefinition } from '../../rules/counter.js';
import { WHOLE_INPUT } from '../../rules/values.js';

/** What follows a counter's prefix in each of its keys: the values that partition it, as JSON. */
export type CounterKeys = ReadonlyMap<string, readonly string[]>;

/** A key starts with a JSON list of strings. */
const PREFIX = /^\[(?:"(?:[^"\\]|\\.)*",?)+\]/;

export function groupCounterKeys({ counters }: RunState): CounterKeys {
  const values = new Map<string, string[]>();
  for (const key of counters.keys()) {
    const [prefix] = PREFIX.exec(key) ?? [];
    if (prefix) values.getOrInsertComputed(prefix, () => []).push(key.slice(prefix.length));
  }
  return values;
}

/** ` with input.orderId = "A1"`, or `''` for a counter of every call. */
export function describeValues({ paths }: Pick<CounterDefinition, 'paths'>, values: string): string {
  if (!paths.length) return '';
  if (paths[0] === WHOLE_INPUT) return ` with the input whose hash is ${values}`;
  return ` with ${paths.join(', ')} ${values === '*' ? 'unknown' : values ? `= ${values}` : 'missing'}`;
}

/** Splits the values in a key of several paths. It returns none if one is missing, or is not JSON. */
export function splitValues(values: string): string[] {
  const parsed = tryParseJson(`[${values}]`);
  return Array.isArray(parsed) ? parsed.map((value) => JSON.stringify(value)) : [];
}
