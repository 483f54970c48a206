import * as fc from 'fast-check';

export const oneOf = (...values) => fc.constantFrom(...values);

/** `undefined` `odds` times as often as a value of `arbitrary`. */
export const optional = (arbitrary, odds = 3) =>
  fc.oneof({ withCrossShrink: true }, { arbitrary: fc.constant(undefined), weight: odds }, { arbitrary, weight: 1 });

/** A plain object without the fields that are `undefined`. */
export const record = (fields) =>
  fc.record(fields).map((all): any => Object.fromEntries(Object.entries(all).filter(([, v]) => v !== undefined)));

export const nonEmptyArray = (maxLength, item) => fc.array(item, { minLength: 1, maxLength, size: 'max' });

export const nonEmptySet = (item, maxLength = 2) =>
  fc.uniqueArray(item, { minLength: 1, maxLength, selector: (value) => fc.stringify(value) });
