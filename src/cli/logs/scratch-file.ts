import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A range of the file. */
export type ByteRange = readonly [start: number, length: number];

const BATCH_BYTES = 2 ** 18;

/** Strings stored in an unlinked temporary file, which only this process can read and which is freed at exit. */
export class ScratchFile {
  readonly #file: number;
  #batch = '';
  #written = 0;
  #size = 0;

  constructor() {
    const path = join(tmpdir(), `toolroute-${randomUUID()}`);
    this.#file = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
  }

  write(text: string): ByteRange {
    const range = [this.#size, Buffer.byteLength(text)] as const;
    this.#batch += text;
    this.#size += range[1];
    if (this.#size - this.#written >= BATCH_BYTES) this.#flush();
    return range;
  }

  read([start, length]: ByteRange): string {
    if (this.#batch) this.#flush();
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.#file, bytes, 0, length, start);
    return bytes.toString();
  }

  close(): void {
    closeSync(this.#file);
  }

  #flush(): void {
    writeFileSync(this.#file, this.#batch);
    this.#batch = '';
    this.#written = this.#size;
  }
}
