import { NEWLINE, RecordBuffer, type Splitter, skipWhitespace } from './splitter.js';

/** Splits JSON Lines. */
export class LineSplitter implements Splitter {
  line = 1;
  readonly #buffer = new RecordBuffer();
  readonly #onRecord: (bytes: Buffer, line: number) => void;

  constructor(onRecord: (bytes: Buffer, line: number) => void) {
    this.#onRecord = onRecord;
  }

  push(chunk: Buffer): void {
    for (let start = 0; start < chunk.length;) {
      if (this.#buffer.isEmpty) {
        const { index, newlineCount } = skipWhitespace(chunk, start);
        this.line += newlineCount;
        start = index;
      }
      const end = chunk.indexOf(NEWLINE, start);
      if (end < 0) {
        if (start < chunk.length) this.#buffer.append(chunk.subarray(start));
        return;
      }
      this.#onRecord(this.#buffer.flush(chunk.subarray(start, end)), this.line);
      this.line++;
      start = end + 1;
    }
  }

  end(): void {
    this.#onRecord(this.#buffer.flush(), this.line);
  }
}
