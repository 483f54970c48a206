export type Runtime = 'workerd' | 'edge-light' | 'node' | 'bun' | 'deno' | 'browser' | 'unknown';

interface Host {
  EdgeRuntime?: unknown;
  navigator?: { userAgent?: string };
  Deno?: unknown;
  Bun?: unknown;
  process?: { versions?: { node?: string }; env?: { NEXT_PHASE?: string } };
  document?: unknown;
}

/**
 * Returns the name of the current JavaScript runtime.
 *
 * @example
 * if (detectRuntime() === 'workerd') ctx.waitUntil(provider.forceFlush());
 */
export function detectRuntime(): Runtime {
  const host = globalThis as Host;
  // workerd, Deno and Bun all report a Node version, so Node is tested after them.
  if (host.EdgeRuntime) return 'edge-light';
  if (host.navigator?.userAgent === 'Cloudflare-Workers') return 'workerd';
  if (host.Deno) return 'deno';
  if (host.Bun) return 'bun';
  if (host.process?.versions?.node) return 'node';
  return host.document ? 'browser' : 'unknown';
}

let hasLoggedNotice = false;

/** Warns once per edge isolate that the default sink's output needs log collection. */
export function logEdgeNoticeOnce(): void {
  if (hasLoggedNotice || !['workerd', 'edge-light'].includes(detectRuntime())) return;
  // `next build` loads each edge route, and has no runtime logs to pipe.
  if ((globalThis as Host).process?.env?.NEXT_PHASE === 'phase-production-build') return;
  hasLoggedNotice = true;
  console.warn(
    '[ToolRoute] Edge runtime detected. console.warn may be suppressed; pipe runtime logs to capture violations.',
  );
}
