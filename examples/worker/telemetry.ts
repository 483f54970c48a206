import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { type ReadableSpan, type SpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';

export interface TelemetryEnv {
  /** The origin of an OTLP/HTTP collector. Without it, spans are dropped. */
  readonly OTEL_EXPORTER_OTLP_ENDPOINT?: string;
  /** The `Authorization` header for the collector, if any. */
  readonly OTLP_AUTHORIZATION?: string;
}

const endedSpans: ReadableSpan[] = [];

// The stock batch processor exports from a timer, and a Worker's timers and fetches are cancelled with their request.
const bufferingProcessor: SpanProcessor = {
  onStart() {},
  onEnd: (span) => endedSpans.push(span),
  async forceFlush() {},
  async shutdown() {},
};

context.setGlobalContextManager(new AsyncLocalStorageContextManager());
trace.setGlobalTracerProvider(
  new TracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'toolroute-example' }),
    spanProcessors: [bufferingProcessor],
  }),
);

/** Exports the spans that have endedSpans. Give its promise to `waitUntil`. */
export async function flushSpans(env: TelemetryEnv): Promise<void> {
  const spans = endedSpans.splice(0);
  if (!spans.length || !env.OTEL_EXPORTER_OTLP_ENDPOINT) return;
  const exporter = new OTLPTraceExporter({
    url: `${env.OTEL_EXPORTER_OTLP_ENDPOINT.replace(/\/$/, '')}/v1/traces`,
    headers: env.OTLP_AUTHORIZATION ? { authorization: env.OTLP_AUTHORIZATION } : {},
  });
  const { error } = await new Promise<{ error?: Error }>((resolve) => exporter.export(spans, resolve));
  if (error) console.error(`Could not export ${spans.length} spans: ${error.message}`);
}
