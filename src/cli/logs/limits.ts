// A record is held in memory whole. These limits keep the process under 1 GB.

import { throwInputError } from '../../history/input.js';
import { formatNumber } from '../../offline/format.js';

export const MAX_RECORD_MIB = 64;

/** A parsed value takes up to 50 times the size of its JSON, so the size alone is no bound. */
export const MAX_RECORD_VALUES = 4_000_000;

const [COMMA, OPEN_LIST, OPEN_OBJECT, BACKSLASH, ZERO] = Buffer.from(',[{\\0');

export function checkSize(byteCount: number): void {
  if (byteCount > MAX_RECORD_MIB * 2 ** 20) throwInputError(`A record is over the limit of ${MAX_RECORD_MIB} MiB.`);
}

export function checkValueCount(count: number): void {
  if (count > MAX_RECORD_VALUES)
    throwInputError(`A record is over the limit of ${formatNumber(MAX_RECORD_VALUES)} values.`);
}

/** An upper bound on the values in `json`. It counts inside strings too, since they may hold JSON that is parsed later. */
export function countValues(json: Buffer): number {
  let count = 0;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) count++;
    // `\u00XX` may be an escaped bracket or comma.
    else if (byte === BACKSLASH && json[index + 2] === ZERO && json[index + 3] === ZERO) count++;
  }
  return count;
}
