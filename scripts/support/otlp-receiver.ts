import type { IncomingHttpHeaders } from 'node:http';
import { type LoopbackServer, serveJson } from './json-server.ts';
import { waitUntil } from './wait-until.ts';

type WireValue = { arrayValue?: { values?: WireValue[] } };
type WireAttributes = { key: string; value: WireValue }[];

interface WireSpan {
  name: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  attributes?: WireAttributes;
  events?: { name: string; attributes?: WireAttributes }[];
}

interface WireMetric {
  name: string;
  sum?: { dataPoints: { attributes?: WireAttributes; asDouble: number }[] };
}

interface WireExport {
  resourceMetrics?: { resource?: { attributes?: WireAttributes }; scopeMetrics: { metrics: WireMetric[] }[] }[];
  resourceSpans?: { resource?: { attributes?: WireAttributes }; scopeSpans: { spans: WireSpan[] }[] }[];
}

type Attributes = Record<string, unknown>;

export interface Span extends Omit<WireSpan, 'attributes' | 'events'> {
  attributes: Attributes;
  resource: Attributes;
  /** The headers of the export request that contained the span. */
  headers: IncomingHttpHeaders;
}

export interface SpanEvent {
  name: string;
  attributes: Attributes;
  span: Span;
}

export interface Counter {
  name: string;
  attributes: Attributes;
  resource: Attributes;
  value: number;
}

export interface OtlpReceiver extends LoopbackServer {
  /** The latest value of each series. */
  counters(): Counter[];
  readonly spans: Span[];
  /** The `toolroute.violation` events so far. */
  readonly violations: SpanEvent[];
  /** Resolves to `violations` once it has at least `count`. */
  waitForViolations(count: number): Promise<SpanEvent[]>;
}

const decodeValue = (value: WireValue): unknown =>
  value.arrayValue ? (value.arrayValue.values ?? []).map(decodeValue) : Object.values(value)[0];

const decodeAttributes = (attributes: WireAttributes = []): Attributes =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, decodeValue(value)]));

/**
 * A loopback collector for OTLP/HTTP in JSON. It keeps spans and counters, and accepts and drops other signals.
 *
 * @example
 * const otlp = await startOtlpReceiver(); // OTEL_EXPORTER_OTLP_ENDPOINT = otlp.url
 * const [event] = await otlp.waitForViolations(1);
 */
export async function startOtlpReceiver(): Promise<OtlpReceiver> {
  const spans: Span[] = [];
  const violations: SpanEvent[] = [];
  const counters = new Map<string, Counter>();
  const server = await serveJson<WireExport>((body, { url, headers }, response) => {
    const { resourceSpans = [], resourceMetrics = [] } = body;
    if (resourceMetrics.length && url !== '/v1/metrics') throw new Error(`Metrics go to /v1/metrics, not ${url}.`);
    for (const { resource, scopeMetrics } of resourceMetrics) {
      for (const { name, sum } of scopeMetrics.flatMap((scope) => scope.metrics)) {
        for (const { attributes, asDouble: value } of sum?.dataPoints ?? []) {
          const series = {
            name,
            attributes: decodeAttributes(attributes),
            resource: decodeAttributes(resource?.attributes),
          };
          counters.set(JSON.stringify(series), { ...series, value });
        }
      }
    }
    if (resourceSpans.length && url !== '/v1/traces') throw new Error(`Spans go to /v1/traces, not ${url}.`);
    for (const { resource, scopeSpans } of resourceSpans) {
      for (const { attributes, events = [], ...fields } of scopeSpans.flatMap((scope) => scope.spans)) {
        const span = {
          ...fields,
          attributes: decodeAttributes(attributes),
          resource: decodeAttributes(resource?.attributes),
          headers,
        };
        spans.push(span);
        for (const { name, attributes } of events) {
          if (name === 'toolroute.violation') violations.push({ name, attributes: decodeAttributes(attributes), span });
        }
      }
    }
    response.end('{}');
  });
  return {
    ...server,
    counters: () => [...counters.values()],
    spans,
    violations,
    async waitForViolations(count) {
      await waitUntil(() => violations.length >= count, `${count} violation events by OTLP`);
      return violations;
    },
  };
}
