import { fastHash, sha256 } from '../support/hash.js';
import { toCanonicalJson } from '../support/json.js';

/**
 * The values that rules read, encoded by `encodeValue`, by path (`input.orderId`, `output.id`). Missing ones are absent.
 * A path with `*` has one line for each element, which is empty where that element lacks the value.
 */
export type Values = Readonly<Record<string, string | undefined>>;

/** The segments of each path: `input.to.id` has `['to', 'id']`. */
export type FieldPaths = Map<string, readonly string[]>;

/** The path of a hash of the whole input, for `same: '*'`. */
export const WHOLE_INPUT = 'input';

const MAX_VALUE_LENGTH = 256;

export const isOutputPath = (path: string): boolean => path.startsWith('output.');

/** `path` up to its last `*`, if it has one. */
export const getListPath = (path: string): string | undefined => /^.*\.\*(?=\.|$)/.exec(path)?.[0];

export const splitElements = (value = ''): string[] => value.split('\n');

/** Replaces long JSON with `#` and its hash. No JSON text starts with `#`, so no value can imitate that. */
export const encodeValue = (json: string): string => (json.length > MAX_VALUE_LENGTH ? `#${sha256(json)}` : json);

export function readValues(paths: FieldPaths, source: unknown): Record<string, string> {
  const values: Record<string, string> = {};
  for (const [path, segments] of paths) {
    const encoded = segments.includes('*')
      ? segments
          .reduce(selectChildren, [source])
          .map((element) => encodeField(path, element))
          .join('\n')
      : encodeField(path, segments.reduce(selectChild, source));
    if (encoded) values[path] = encoded;
  }
  return values;
}

const encodeField = (path: string, value: unknown): string =>
  path === WHOLE_INPUT ? hashInput(value, fastHash) : encodeValue(toCanonicalJson(value, `The field '${path}'`) ?? '');

const selectChild = (parent: unknown, key: string): unknown => (parent as Record<string, unknown> | undefined)?.[key];

function selectChildren(parents: unknown[], segment: string): unknown[] {
  if (segment !== '*') return parents.map((parent) => selectChild(parent, segment));
  return parents.flatMap((parent) =>
    parent && typeof parent === 'object' ? Object.values(parent instanceof Set ? [...parent] : parent) : [],
  );
}

/** @param getFallback The text to hash for an input that has no JSON: it is too deep, or a schema gave it a cycle. */
export function hashInput(input: unknown, hash: (json: string) => string, getFallback = (): string => ''): string {
  try {
    return hash(toCanonicalJson(input) ?? '');
  } catch {
    return hash(getFallback());
  }
}

/** The values for a person to read. One that is stored as a hash is that text. */
export const decodeValues = (values: Values = {}): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(values)
      .filter(([path]) => path !== WHOLE_INPUT && !getListPath(path))
      .map(([path, text = '']) => [path, text.startsWith('#') ? text : JSON.parse(text)]),
  );
