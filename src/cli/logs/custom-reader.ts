// `--reader`: the user's function that converts the JSON values of a file to records.

import { throwInputError } from '../../history/input.js';
import { getErrorDetail } from '../../support/errors.js';
import { loadModule } from '../load-module.js';
import type { ValueListener } from './value-parser.js';

export type CustomReader = (values: AsyncIterable<unknown>) => unknown;

export async function loadCustomReader(module: string): Promise<CustomReader> {
  const { default: reader } = await loadModule(module);
  if (typeof reader === 'function') return reader as CustomReader;
  return throwInputError(`--reader: the default export of ${module} should be an async generator function.`);
}

/**
 * Passes the records that `reader` yields to `target`. A record's line is that of the first value that the reader
 * consumed after the previous record.
 *
 * @param parseFile Parses the file into a listener, and yields after each chunk.
 */
export async function runCustomReader(
  reader: CustomReader,
  parseFile: (listener: ValueListener) => AsyncIterable<unknown>,
  target: ValueListener,
): Promise<void> {
  const queue: { readonly value: unknown; readonly line: number }[] = [];
  let lastLine = 1;
  let recordLine: number | undefined;

  async function* readValues(): AsyncGenerator<unknown> {
    const chunks = parseFile({
      get isStopped() {
        return target.isStopped;
      },
      isListOfValues: () => false,
      onValue: (value, line) => queue.push({ value, line }),
      onMalformed: (message, line) => target.onMalformed(message, line),
      onFailure: (message, line) => target.onFailure(message, line),
    });
    for await (const _chunk of chunks) {
      for (const { value, line } of queue.splice(0)) {
        lastLine = line;
        recordLine ??= line;
        yield value;
      }
    }
  }

  try {
    const records = Object(await reader(readValues()));
    if (!(Symbol.asyncIterator in records || Symbol.iterator in records)) throwInputError('it should yield records');
    for await (const record of records) {
      target.onValue(record, recordLine ?? lastLine);
      recordLine = undefined;
      if (target.isStopped) break;
    }
  } catch (error) {
    target.onFailure(`The --reader function failed: ${getErrorDetail(error).replace(/\.$/, '')}.`, lastLine);
  }
}
