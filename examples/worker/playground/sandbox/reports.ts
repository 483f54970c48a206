// Collects what the core reports, as an app's own OpenTelemetry SDK and log would.
import { trace } from '@opentelemetry/api';
import { TracerProvider } from '@opentelemetry/sdk-trace';
import type { SpanEvent } from '../protocol.ts';

/** By call id. */
export const spanEvents = new Map<unknown, SpanEvent>();

/** The logged lines other than violations, such as an error from `remember`. */
export const warnings: string[] = [];

trace.setGlobalTracerProvider(
  new TracerProvider({
    spanProcessors: [
      {
        onStart() {},
        onEnd({ events }) {
          for (const { name, attributes = {} } of events) {
            const serialized = Object.entries(attributes).map(([key, value]) => [key, JSON.stringify(value)]);
            spanEvents.set(attributes['gen_ai.tool.call.id'], { name, attributes: Object.fromEntries(serialized) });
          }
        },
        async forceFlush() {},
        async shutdown() {},
      },
    ],
  }),
);

console.warn = (line: unknown): void => {
  if (!`${line}`.startsWith('ToolRouteViolation')) warnings.push(`${line}`);
};
