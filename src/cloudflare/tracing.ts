import { getEventAttributes, VIOLATION_EVENT } from '../reporting/telemetry.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import { throwError } from '../support/errors.js';

/** The part of `tracing` from `cloudflare:workers` that the sink calls. */
export interface CloudflareTracing {
  enterSpan(
    name: string,
    callback: (span: { setAttribute(key: string, value: string | boolean): unknown }) => void,
  ): void;
}

/**
 * An `onViolation` sink for Cloudflare's own tracing. Its spans have no events, so each violation becomes a span
 * named `toolroute.violation`, under the active one, with the event's attributes.
 *
 * @example
 * import { tracing } from 'cloudflare:workers';
 * const router = createRouterFromTools(tools, { onViolation: cloudflareTracing(tracing) });
 */
export function cloudflareTracing(tracing: CloudflareTracing): (violation: ToolRouteViolation) => void {
  // The reporter ignores a sink's errors, so an invalid `tracing` would otherwise drop every span silently.
  if (!tracing?.enterSpan) throwError("cloudflareTracing: expected `tracing` from 'cloudflare:workers'.");
  return (violation) =>
    tracing.enterSpan(VIOLATION_EVENT, (span) => {
      for (const [key, value] of Object.entries(getEventAttributes(violation))) {
        span.setAttribute(key, value as string | boolean);
      }
    });
}
