import { isFields } from '../../history/input.js';
import { type Conversation, isRecord, readRecord } from '../../history/record.js';
import { isTraces, readSpans } from '../../history/traces/index.js';
import type { Span } from '../../history/traces/span.js';
import { formatNumber } from '../../offline/format.js';
import { getErrorDetail } from '../../support/errors.js';
import { type Source, truncateId } from './source.js';
import type { ValueListener } from './value-parser.js';

export interface LogListener {
  onConversation(conversation: Conversation, source: Source): void;
  onSpans(spans: readonly Span[], source: Source): void;
  onProblem(message: string, source: Source): void;
}

/** After this many consecutive unreadable records, the file is in an unknown format. */
const MAX_UNREADABLE_RECORDS = 1000;

const READER_HINT = 'For another format, see --reader.';

/** Converts the JSON values of one file to conversations, spans and problems. */
export class RecordReader implements ValueListener {
  isStopped = false;
  #hasReadRecord = false;
  #hasFailed = false;
  /** The problems since the last readable record. An unknown format gets one message. */
  readonly #pendingProblems: { readonly message: string; readonly source: Source }[] = [];
  readonly #file: string;
  readonly #listener: LogListener;

  constructor(file: string, listener: LogListener) {
    this.#file = file;
    this.#listener = listener;
  }

  isListOfValues(firstElement: unknown): boolean {
    return isRecord(firstElement) || isTraces(firstElement);
  }

  onValue(value: unknown, line: number, item?: number): void {
    if (this.isStopped) return;
    if (item === undefined && Array.isArray(value) && this.isListOfValues(value[0])) {
      for (const [index, element] of value.entries()) this.onValue(element, line, index);
      return;
    }
    const source = { file: this.#file, line, item, id: truncateId(isFields(value) ? value.id : undefined) };
    try {
      const spans = readSpans(value);
      const conversation = spans ? undefined : readRecord(value);
      if (spans || conversation?.events.length) this.#onReadable();
      if (conversation) this.#listener.onConversation(conversation, source);
      else if (spans) this.#listener.onSpans(spans, source);
    } catch (error) {
      this.#addProblem(getErrorDetail(error), source);
    }
  }

  onMalformed(message: string, line: number): void {
    if (!this.isStopped) this.#addProblem(message, { file: this.#file, line });
  }

  onFailure(message: string, line: number): void {
    if (this.isStopped) return;
    this.#hasFailed = true;
    this.#reportPending();
    this.#listener.onProblem(`${message} Nothing from here on was read.`, { file: this.#file, line });
  }

  end(): void {
    if (this.#pendingProblems.length) this.#reportPending();
    else if (!this.#hasReadRecord && !this.#hasFailed) {
      this.#listener.onProblem(`There is no conversation in it. ${READER_HINT}`, { file: this.#file, line: 1 });
    }
  }

  #onReadable(): void {
    this.#hasReadRecord = true;
    if (this.#pendingProblems.length) this.#reportPending();
  }

  #addProblem(message: string, source: Source): void {
    this.isStopped = this.#pendingProblems.push({ message, source }) >= MAX_UNREADABLE_RECORDS;
  }

  #reportPending(): void {
    const problems = this.#pendingProblems.splice(0);
    const [first] = problems;
    if (first && (this.isStopped || !this.#hasReadRecord)) {
      const count = formatNumber(problems.length);
      const scope = this.isStopped
        ? `Stopped after ${count} unreadable records.`
        : `All ${count} records are unreadable.`;
      this.#listener.onProblem(
        `${first.message} ${problems.length > 1 ? `${scope} ` : ''}${READER_HINT}`,
        first.source,
      );
    } else for (const { message, source } of problems) this.#listener.onProblem(message, source);
  }
}
