import { throwError } from './errors.js';

/**
 * The expected structure of an external value. A string lists the allowed types (`'string or null'`), an array of one
 * shape is a list, a longer array is a tuple, and in an object a key that ends in `?` is optional.
 */
export type Shape = string | readonly Shape[] | { readonly [key: string]: Shape };

/** Throws unless `value` matches `shape`, naming the path of the first mismatch. Negative numbers never match. */
export function validateShape(value: unknown, shape: Shape, path: string): void {
  const mismatch = findMismatch(value, shape);
  if (mismatch) throwError(path + mismatch);
}

/** As `validateShape`, and rejects unknown keys too: a misspelt option must not turn a protection off. */
export function validateExactShape(value: object, shape: Record<string, Shape>, path: string): void {
  validateShape(value, shape, path);
  for (const key in value) {
    if (!(shape[key] ?? shape[`${key}?`])) {
      throwError(`${path}.${key} is unknown. Known: ${Object.keys(shape).join(', ')}.`);
    }
  }
}

function findMismatch(value: unknown, shape: Shape): string | undefined {
  const actual = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  const expected = typeof shape === 'string' ? shape : Array.isArray(shape) ? 'array' : 'object';
  if (expected === 'any') return undefined;
  if (expected !== actual && !expected.includes(actual)) return `: expected ${expected}, got ${actual}.`;
  if (actual === 'number' && !((value as number) >= 0)) return ': expected 0 or more.';
  if (typeof shape === 'string') return undefined;

  if (Array.isArray(shape)) {
    const items = value as unknown[];
    for (let index = 0; index < (shape.length === 1 ? items : shape).length; index++) {
      const mismatch = findMismatch(items[index], shape[index] ?? shape[0]);
      if (mismatch) return `.${index}${mismatch}`;
    }
    return undefined;
  }
  for (const [key, fieldShape] of Object.entries(shape)) {
    const name = key.endsWith('?') ? key.slice(0, -1) : key;
    const field = (value as Record<string, unknown>)[name];
    const mismatch = (name === key || field !== undefined) && findMismatch(field, fieldShape);
    if (mismatch) return `.${name}${mismatch}`;
  }
  return undefined;
}
