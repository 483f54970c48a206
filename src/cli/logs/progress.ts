import { formatNumber } from '../../offline/format.js';
import type { Io } from '../command.js';

const INTERVAL_MS = 200;
const CLEAR_LINE = '\r\x1b[K';

const formatMegabytes = (bytes: number): string => `${formatNumber(Math.round(bytes / 1e6))} MB`;

/** One line on a terminal that shows how much has been read. Anywhere else it writes nothing. */
export class Progress {
  #read = 0;
  #shownAt: number | undefined;
  readonly #stream: Io['stderr'];
  readonly #total: number | undefined;

  constructor(stream: Io['stderr'], total: number | undefined) {
    this.#stream = stream;
    this.#total = total;
  }

  advance(bytes: number): void {
    this.#read += bytes;
    if (!this.#stream.isTTY || Date.now() - (this.#shownAt ?? 0) < INTERVAL_MS) return;
    this.#shownAt = Date.now();
    const share = this.#total
      ? ` of ${formatMegabytes(this.#total)} (${Math.floor((100 * this.#read) / this.#total)}%)`
      : '';
    this.#stream.write(`${CLEAR_LINE}Read ${formatMegabytes(this.#read)}${share}`);
  }

  clear(): void {
    if (this.#shownAt !== undefined) this.#stream.write(CLEAR_LINE);
    this.#shownAt = undefined;
  }
}
