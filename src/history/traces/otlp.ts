// OpenTelemetry spans: OTLP JSON, or a flat list of spans as the Python SDK and evaluation tools write them.

import { asFields, asId, asName, asObjects, type Fields, isFields } from '../input.js';
import type { SpanError } from './attributes.js';
import { readOpenInference } from './openinference.js';
import { parseTime, type Span } from './span.js';

const ERROR_CODES = new Set<unknown>([2, 'STATUS_CODE_ERROR', 'ERROR']);

/** Tempo has `batches`, or in its second API the same as a collector under `trace`. */
const getBatches = (record: Fields): unknown =>
  record.resourceSpans ?? record.batches ?? (isFields(record.trace) ? record.trace.resourceSpans : undefined);

/** A collector may write its other signals to the same file. They hold no spans. */
export const isOtlp = (record: Fields): boolean =>
  !!(getBatches(record) ?? record.resourceMetrics ?? record.resourceLogs);

export function readOtlp(record: Fields): Span[] {
  return asObjects(getBatches(record), 'resourceSpans')
    .flatMap((batch) => asObjects(batch.scopeSpans ?? batch.instrumentationLibrarySpans, 'scopeSpans'))
    .flatMap(({ spans }) => asObjects(spans, 'spans').flatMap(readSpan));
}

const getSpanContext = (span: Fields): Fields => (isFields(span.context) ? span.context : span);

export const isFlatSpan = (record: Fields): boolean =>
  getSpanContext(record).span_id != null && isFields(record.attributes);

export const readFlatSpan = (span: Fields): Span[] =>
  readSpan({
    traceId: getSpanContext(span).trace_id,
    spanId: getSpanContext(span).span_id,
    parentSpanId: span.parent_span_id ?? span.parent_id,
    startTimeUnixNano: span.start_time,
    endTimeUnixNano: span.end_time ?? span.start_time,
    attributes: span.attributes,
    events: span.events ?? span.span_events,
    status: span.status ?? { code: span.status_code, message: span.status_message },
  });

/** Returns no span for one that is unrelated to an agent. */
function readSpan(span: Fields): Span[] {
  const attributes = decodeAttributes(span.attributes);
  const content = readOpenInference(attributes, getError(span, attributes));
  const isOther =
    content.operation.kind === 'other' && !content.operation.referencedTools.length && !content.conversation;
  if (isOther && !attributes['gen_ai.operation.name'] && !attributes['openinference.span.kind']) return [];
  const traceId = asName(span.traceId, 'traceId');
  const [start, end] = [parseTime(span.startTimeUnixNano), parseTime(span.endTimeUnixNano)];
  const parent = asId(span.parentSpanId) || undefined;
  return [{ trace: traceId, id: asName(span.spanId, 'spanId'), parent, start, end, ...content }];
}

function getError({ status, events }: Fields, attributes: Fields): SpanError | undefined {
  const { code, status_code, message, description } = isFields(status) ? status : ({ code: status } as Fields);
  if (!ERROR_CODES.has(code ?? status_code) && !attributes['error.type']) return undefined;
  const event = asObjects(events, 'events').findLast(({ name }) => name === 'exception');
  const exception = decodeAttributes(event?.attributes);
  return {
    name: exception['exception.type'] ?? attributes['error.type'],
    message: message || description || exception['exception.message'],
  };
}

/** Converts OTLP's list of keys and typed values to an object. A flat span has the object already. */
const decodeAttributes = (attributes: unknown): Fields =>
  Array.isArray(attributes)
    ? Object.fromEntries(asObjects(attributes, 'attributes').map(({ key, value }) => [key, decodeValue(value)]))
    : asFields(attributes ?? {}, 'attributes');

function decodeValue(value: unknown): unknown {
  if (!isFields(value)) return undefined;
  const { stringValue, boolValue, intValue, doubleValue, arrayValue, kvlistValue } = value;
  if (isFields(arrayValue)) return asObjects(arrayValue.values, 'values').map(decodeValue);
  if (isFields(kvlistValue)) return decodeAttributes(kvlistValue.values);
  return stringValue ?? boolValue ?? doubleValue ?? (intValue == null ? undefined : Number(intValue));
}
