import { checkSize } from './limits.js';

export const NEWLINE = 0x0a;

/** Splits a file's bytes into records. It throws if it can't find the start of the next one. */
export interface Splitter {
  /** The current line number. */
  readonly line: number;
  push(chunk: Buffer): void;
  end(): void;
}

/** Returns the index of the first byte from `start` that is not JSON whitespace, and the newlines before it. */
export function skipWhitespace(chunk: Buffer, start: number): { index: number; newlineCount: number } {
  let index = start;
  let newlineCount = 0;
  for (; index < chunk.length; index++) {
    const byte = chunk[index];
    if (byte === NEWLINE) newlineCount++;
    else if (byte !== 0x20 && byte !== 0x0d && byte !== 0x09) break;
  }
  return { index, newlineCount };
}

/** Accumulates a record that spans chunks. */
export class RecordBuffer {
  #parts: Buffer[] = [];
  #size = 0;

  get isEmpty(): boolean {
    return !this.#parts.length;
  }

  append(part: Buffer): void {
    this.#parts.push(part);
    this.#size += part.length;
    checkSize(this.#size);
  }

  /** Returns the record that ends with `lastPart`, and clears the buffer. */
  flush(lastPart: Buffer = Buffer.alloc(0)): Buffer {
    if (this.isEmpty) return lastPart;
    this.append(lastPart);
    const record = Buffer.concat(this.#parts);
    this.#parts = [];
    this.#size = 0;
    return record;
  }
}
