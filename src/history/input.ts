/** An error in the user's input, and not in this package. */
export class InputError extends Error {
  constructor(detail: string) {
    super(`[ToolRoute] ${detail}`);
  }
}

export function throwInputError(detail: string): never {
  throw new InputError(detail);
}

/** An unvalidated object from a log. */
export type Fields = Readonly<Record<string, unknown>>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Serializers write an absent list as `null` or `[]` too. */
export const isPresent = (value: unknown): boolean => value != null && !(Array.isArray(value) && !value.length);

export const describeType = (value: unknown): string =>
  value === null ? 'null' : Array.isArray(value) ? 'a list' : value === '' ? 'an empty string' : typeof value;

export const asFields = (value: unknown, what: string): Fields =>
  isFields(value) ? value : throwInputError(`${what} should be an object, not ${describeType(value)}.`);

export const asList = (value: unknown, what: string): readonly unknown[] =>
  Array.isArray(value) ? value : throwInputError(`${what} should be a list, not ${describeType(value)}.`);

export const asName = (value: unknown, what: string): string =>
  typeof value === 'string' && value ? value : throwInputError(`${what} should be a name, not ${describeType(value)}.`);

/** Some providers give their calls no id, and some number them. */
export const asId = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : typeof value === 'number' ? `${value}` : undefined;

/** A list of objects, which may be absent. */
export const asObjects = (value: unknown, what: string): Fields[] =>
  asList(value ?? [], what).map((item) => (isFields(item) ? item : asFields(item, `An item of ${what}`)));

/** Parses a string, or returns `undefined` if it is not JSON. Any other `value` is returned unchanged. */
export function tryParseJson(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return undefined;
  }
}
