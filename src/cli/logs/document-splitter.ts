import { throwInputError } from '../../history/input.js';
import { NEWLINE, RecordBuffer, type Splitter, skipWhitespace } from './splitter.js';

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

export interface DocumentListener {
  /** An object at the top level. */
  onRecord(bytes: Buffer, line: number): void;
  /** A list at the top level is streamed by element, so it may have any length. */
  onListStart(line: number): void;
  onElement(bytes: Buffer, line: number): void;
  onListEnd(): void;
}

/** Splits JSON that spans lines. It only finds where values end, and leaves validation to `JSON.parse`. */
export class DocumentSplitter implements Splitter {
  #line = 1;
  /** The first line of the current value, or 0 between values. */
  #startLine = 0;
  #depth = 0;
  #isInList = false;
  #isInString = false;
  #isEscaped = false;
  readonly #buffer = new RecordBuffer();
  readonly #listener: DocumentListener;

  constructor(listener: DocumentListener) {
    this.#listener = listener;
  }

  get line(): number {
    return this.#startLine || this.#line;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let offset = 0; offset < chunk.length; offset++) {
      if (!this.#startLine) {
        const { index, newlineCount } = skipWhitespace(chunk, offset);
        this.#line += newlineCount;
        offset = index;
        if (offset === chunk.length) break;
      }
      const byte = chunk[offset] as number;
      if (byte === NEWLINE) {
        if (this.#isInString) throwInputError(`Not valid JSON: a string on line ${this.#line} is not closed.`);
        this.#line++;
      } else if (this.#isInString) {
        this.#isInString = this.#isEscaped || byte !== QUOTE;
        this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      } else if (this.#isInList && !this.#depth && (byte === COMMA || byte === CLOSE_LIST)) {
        if (this.#startLine) this.#emit('onElement', chunk.subarray(start, offset));
        this.#isInList = byte === COMMA;
        if (!this.#isInList) this.#listener.onListEnd();
      } else if (this.#startLine || this.#startsValue(byte)) {
        if (!this.#startLine) [start, this.#startLine] = [offset, this.#line];
        if (byte === QUOTE) this.#isInString = true;
        else if (byte === OPEN_LIST || byte === OPEN_OBJECT) this.#depth++;
        else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.#depth--;
        if (!this.#depth && !this.#isInList) this.#emit('onRecord', chunk.subarray(start, offset + 1));
      }
    }
    if (this.#startLine) this.#buffer.append(chunk.subarray(start));
  }

  end(): void {
    if (this.#startLine || this.#isInList)
      throwInputError('Not valid JSON: a bracket is still open at the end of the file.');
  }

  /** Consumes a `byte` between values, and returns whether it is the first of one. */
  #startsValue(byte: number): boolean {
    if (this.#isInList || byte === OPEN_OBJECT) return true;
    if (BYTE_ORDER_MARK.includes(byte)) return false;
    if (byte !== OPEN_LIST) throwInputError('Not valid JSON: expected a list or an object.');
    this.#isInList = true;
    this.#listener.onListStart(this.#line);
    return false;
  }

  #emit(event: 'onRecord' | 'onElement', lastPart: Buffer): void {
    this.#listener[event](this.#buffer.flush(lastPart), this.#startLine);
    this.#startLine = 0;
  }
}
