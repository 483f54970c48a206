import { getErrorDetail } from '../../support/errors.js';
import type { DocumentListener } from './document-splitter.js';
import { checkSize, checkValueCount, countValues, MAX_RECORD_VALUES } from './limits.js';

/** Receives the JSON values of one file. */
export interface ValueListener {
  /** Whether the rest of the file is to be skipped. */
  readonly isStopped: boolean;
  /** Whether a top-level list may be streamed as separate values. Otherwise it is one value. */
  isListOfValues(firstElement: unknown): boolean;
  /** `item` is the index of an element of a streamed list. */
  onValue(value: unknown, line: number, item?: number): void;
  /** A value is not valid JSON or UTF-8. Reading continues. */
  onMalformed(message: string, line: number): void;
  /** The file is unreadable from `line` on. */
  onFailure(message: string, line: number): void;
}

/** It drops a byte order mark. */
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Parses the byte ranges that a splitter finds. */
export class ValueParser implements DocumentListener {
  /** The current top-level list. It has `elements` if it is one value. */
  #list = { line: 0, length: 0, byteCount: 0, valueCount: 0, elements: undefined as unknown[] | undefined };
  readonly #listener: ValueListener;

  constructor(listener: ValueListener) {
    this.#listener = listener;
  }

  onRecord(bytes: Buffer, line: number): void {
    const value = this.#parse(bytes, line);
    if (value !== undefined) this.#listener.onValue(value, line);
  }

  onListStart(line: number): void {
    this.#list = { line, length: 0, byteCount: 0, valueCount: 0, elements: undefined };
  }

  onElement(bytes: Buffer, line: number): void {
    const list = this.#list;
    const value = this.#parse(bytes, line);
    const index = list.length++;
    if (value === undefined) return;
    if (!index && !this.#listener.isListOfValues(value)) list.elements = [];
    if (list.elements) {
      list.byteCount += bytes.length;
      list.valueCount += 1 + countValues(bytes);
      checkSize(list.byteCount);
      checkValueCount(list.valueCount);
      list.elements.push(value);
    } else this.#listener.onValue(value, line, index);
  }

  onListEnd(): void {
    const { elements, length, line } = this.#list;
    // With an element missing, the verdicts on the rest would be wrong.
    if (elements?.length === length) this.#listener.onValue(elements, line);
  }

  /** Returns `undefined` if `bytes` is blank or malformed. */
  #parse(bytes: Buffer, line: number): unknown {
    if (this.#listener.isStopped) return undefined;
    if (bytes.length > MAX_RECORD_VALUES) checkValueCount(countValues(bytes));
    let text = '';
    try {
      text = utf8.decode(bytes);
      return text.trim() ? JSON.parse(text) : undefined;
    } catch (error) {
      // V8 quotes the text around the error, which may be personal data.
      const detail =
        getErrorDetail(error).replace(/ \(line \d+ column \d+\)|(, )?(\.{3})?".* is not valid JSON$/s, '') ||
        'Unexpected token';
      const position = Number(/at position (\d+)/.exec(detail)?.[1] ?? 0);
      const lineOffset = text.slice(0, position).replace(/[^\n]+/g, '').length;
      const message = text ? `Not valid JSON: ${detail}.` : 'Not valid UTF-8. Save the file as UTF-8.';
      this.#listener.onMalformed(message, line + lineOffset);
    }
  }
}
