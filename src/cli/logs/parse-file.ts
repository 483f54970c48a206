import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { throwInputError, tryParseJson } from '../../history/input.js';
import { getErrorDetail } from '../../support/errors.js';
import { DocumentSplitter } from './document-splitter.js';
import { isCompressed } from './files.js';
import { LineSplitter } from './line-splitter.js';
import type { Splitter } from './splitter.js';
import { type ValueListener, ValueParser } from './value-parser.js';

type Chunks = AsyncIterable<Buffer>;

/** The size of a chunk. The first distinguishes JSON Lines from JSON that is spread over lines. */
const CHUNK_BYTES = 2 ** 20;

/** Parses `file`, or `stdin` for `-`, into `listener`. It yields a byte count after each chunk, and at the end. */
export async function* parseFile(file: string, stdin: Chunks, listener: ValueListener): AsyncGenerator<number> {
  let splitter: Splitter | undefined;
  try {
    for await (const chunk of readFullChunks(file === '-' ? stdin : openFile(file))) {
      splitter ??= createSplitter(chunk, new ValueParser(listener));
      splitter.push(chunk);
      yield chunk.length;
      if (listener.isStopped) return;
    }
    splitter?.end();
  } catch (error) {
    const isZlib = `${(error as NodeJS.ErrnoException).code}`.startsWith('Z_');
    listener.onFailure(
      isZlib ? `Not valid gzip: ${getErrorDetail(error)}.` : getErrorDetail(error),
      splitter?.line ?? 1,
    );
  }
  yield 0;
}

function openFile(file: string): Chunks {
  const bytes = createReadStream(file, { highWaterMark: CHUNK_BYTES });
  // The last stream of a pipeline throws any error to its reader.
  return isCompressed(file) ? pipeline(bytes, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : bytes;
}

/** A pipe's chunks may be of any size. What came before an error is still read. */
async function* readFullChunks(stream: Chunks): AsyncGenerator<Buffer> {
  const pending: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      pending.push(chunk);
      size += chunk.length;
      if (size < CHUNK_BYTES) continue;
      size = 0;
      yield Buffer.concat(pending.splice(0));
    }
  } finally {
    if (size) yield Buffer.concat(pending);
  }
}

/** A file is JSON Lines unless its first value spans lines, or is a list that may be too long to hold. */
function createSplitter(head: Buffer, parser: ValueParser): Splitter {
  // No JSON has a zero byte, and UTF-16 or a compressed file would otherwise be reported once for every line.
  if (head.subarray(0, 16).includes(0)) {
    throwInputError('Not UTF-8 text. Save the file as UTF-8, uncompressed or with a name that ends in .gz.');
  }
  const [, first = '', end] = /(?:^|\n)[ \t\ufeff]*([[{][^\n]*)(\n?)/.exec(head.toString()) ?? [];
  const isTruncated = !end && head.length >= CHUNK_BYTES;
  const isMultiline = isTruncated ? first.startsWith('[') : /[[\]{},]$/.test(first.trimEnd()) && !tryParseJson(first);
  return isMultiline ? new DocumentSplitter(parser) : new LineSplitter((bytes, line) => parser.onRecord(bytes, line));
}
