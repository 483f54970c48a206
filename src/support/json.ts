import { throwError } from './errors.js';

export const MAX_DEPTH = 100;

/** JSON in which a BigInt is its digits. */
export const toJson = (value: unknown): string | undefined =>
  JSON.stringify(value, (_key, item) => (typeof item === 'bigint' ? `${item}` : item));

/** JSON in which structurally equal values, and only those, have equal text. `name` names the value in an error. */
export const toCanonicalJson = (value: unknown, name = 'A value'): string | undefined =>
  JSON.stringify(normalizeValue(value, name, 0));

function normalizeValue(source: unknown, name: string, depth: number): unknown {
  if (typeof source === 'string' || typeof source === 'number') return source;
  const value = typeof (source as Date | undefined)?.toJSON === 'function' ? (source as Date).toJSON() : source;
  if (typeof value === 'bigint') return `${value}`;
  if (!value || typeof value !== 'object') return value;
  if (depth === MAX_DEPTH) throwError(`${name} is nested more than ${MAX_DEPTH} levels deep.`);
  const normalizeItem = (item: unknown): unknown => normalizeValue(item, name, depth + 1);
  if (Symbol.iterator in value) return Array.from(value as Iterable<unknown>, normalizeItem);
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, normalizeItem(Reflect.get(value, key))]),
  );
}

/** A deep copy with no `undefined` in it. */
export const cloneJson = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** Parses `text`, or throws `errorMessage`. The parser's own message quotes `text`, which may hold personal data. */
export function parseJson<T>(text: string, errorMessage: string): T {
  try {
    return JSON.parse(text);
  } catch {
    throwError(errorMessage);
  }
}
