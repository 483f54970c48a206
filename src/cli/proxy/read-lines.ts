import type { Readable } from 'node:stream';
import { MAX_RECORD_MIB } from '../logs/limits.js';
import { NEWLINE } from '../logs/splitter.js';

/** The first and last bytes of a line that is over the size limit. */
export interface OversizeLine {
  readonly head: string;
  readonly tail: string;
}

const EXCERPT_BYTES = 1024;

/** Calls `onLine` for each line that is not blank. The middle of an oversize line is discarded as it arrives. */
export function readLines(
  stream: Readable,
  onLine: (line: string) => void,
  onOversize: (line: OversizeLine) => void,
): void {
  let chunks: Buffer[] = [];
  let byteCount = 0;
  let head: string | undefined;

  function append(chunk: Buffer): void {
    chunks.push(chunk);
    byteCount += chunk.length;
    if (byteCount <= MAX_RECORD_MIB * 2 ** 20) return;
    const bytes = Buffer.concat(chunks);
    head ??= bytes.toString('utf8', 0, EXCERPT_BYTES);
    chunks = [bytes.subarray(-EXCERPT_BYTES)];
  }

  function endLine(): void {
    const text = Buffer.concat(chunks).toString();
    if (head !== undefined) onOversize({ head, tail: text });
    else if (text.trim()) onLine(text);
    [chunks, byteCount, head] = [[], 0, undefined];
  }

  stream.on('end', endLine).on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      append(chunk.subarray(start, end));
      endLine();
      start = end + 1;
    }
    append(chunk.subarray(start));
  });
}
