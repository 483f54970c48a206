import { type Fields, isFields } from '../input.js';
import { isDevTools, readDevTools } from './devtools.js';
import { isLangfuse, readLangfuse } from './langfuse.js';
import { isFlatSpan, isOtlp, readFlatSpan, readOtlp } from './otlp.js';
import type { Span } from './span.js';

interface TraceFormat {
  matches(record: Fields): boolean;
  read(record: Fields): Span[];
}

/** The first match wins: a flat span also has the fields of a Langfuse observation. */
const FORMATS: readonly TraceFormat[] = [
  { matches: isOtlp, read: readOtlp },
  { matches: isFlatSpan, read: readFlatSpan },
  { matches: isLangfuse, read: readLangfuse },
  { matches: isDevTools, read: readDevTools },
];

const findFormat = (record: unknown): TraceFormat | undefined =>
  isFields(record) ? FORMATS.find(({ matches }) => matches(record)) : undefined;

/** Whether a record of a log holds spans. */
export const isTraces = (record: unknown): boolean => !!findFormat(record);

/** The spans of a record, or `undefined` if it is in no trace format. */
export const readSpans = (record: unknown): Span[] | undefined => findFormat(record)?.read(record as Fields);
