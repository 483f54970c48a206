import { env } from 'cloudflare:workers';
import { trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';

const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;

export const provider = new TracerProvider({
  resource: resourceFromAttributes({ 'service.name': 'toolroute-agent' }),
  // Each span is exported as it ends, since a batch's timer would not outlive a hibernation. The exporter drops spans
  // past its concurrency limit, and all the agents of an isolate share it.
  spanProcessors: url
    ? [new SimpleSpanProcessor({ exporter: new OTLPTraceExporter({ url, concurrencyLimit: 1000 }) })]
    : [],
});

trace.setGlobalTracerProvider(provider);
