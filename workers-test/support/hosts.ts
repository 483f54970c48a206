import { AsyncLocalStorage } from 'node:async_hooks';
import { fileURLToPath } from 'node:url';
import { EdgeVM } from '@edge-runtime/vm';
import { bundle } from '../../scripts/support/bundle.ts';
import { startWorker } from '../../scripts/support/worker.ts';

const OLD_COMPATIBILITY_DATE = '2025-01-01';

const bundles = new Map<string, Promise<string>>();

function bundleFixture(name, options) {
  const key = JSON.stringify([name, options]);
  if (!bundles.has(key))
    bundles.set(key, bundle(fileURLToPath(new URL(`../fixtures/${name}.ts`, import.meta.url)), options));
  return bundles.get(key) as Promise<string>;
}

const createWorkerdHost =
  (compatibilityDate, compatibilityFlags) =>
  async (fixture, define = {}) => {
    const worker = await startWorker(await bundleFixture(fixture, { define }), {
      compatibilityDate,
      compatibilityFlags,
    });
    return { ...worker, fetch: (path, init?) => fetch(worker.url + path, init) };
  };

const createEdgeVmHost =
  (globals) =>
  async (fixture, define = {}) => {
    const logs: string[] = [];
    const background: Promise<unknown>[] = [];
    const log = (line) => logs.push(line);
    const vm = new EdgeVM({
      extend: (context) => Object.assign(context, globals, { console: { ...context.console, log, warn: log } }),
    });
    // Nothing is external, so a static import of a Node module would fail the build.
    const conditions = ['edge-light', 'worker', 'browser'];
    vm.evaluate(await bundleFixture(fixture, { define, conditions, format: 'iife', globalName: 'app', external: [] }));
    const ctx = { waitUntil: (promise) => background.push(promise) };
    return {
      logs,
      fetch: (path, init?) =>
        vm.evaluate('app').default.fetch(new vm.context.Request(`http://edge.test${path}`, init), {}, ctx),
      close: () => Promise.all(background),
    };
  };

/**
 * The edge hosts, one for each way that AsyncLocalStorage is or isn't reached. `start(fixture, define)` gives a fresh
 * isolate, as `{ fetch(path, init), logs, close() }`.
 */
export const HOSTS = [
  { name: 'workerd at 2026-08-04', scopes: 'builtin', runtime: 'workerd', start: createWorkerdHost('2026-08-04', []) },
  {
    name: 'old workerd, nodejs_compat',
    scopes: 'builtin',
    runtime: 'workerd',
    start: createWorkerdHost(OLD_COMPATIBILITY_DATE, ['nodejs_compat']),
  },
  {
    name: 'old workerd, nodejs_als',
    scopes: 'import',
    runtime: 'workerd',
    start: createWorkerdHost(OLD_COMPATIBILITY_DATE, ['nodejs_als']),
  },
  {
    name: 'old workerd, no flag',
    scopes: 'none',
    runtime: 'workerd',
    start: createWorkerdHost(OLD_COMPATIBILITY_DATE, []),
  },
  {
    name: 'Edge VM, AsyncLocalStorage',
    scopes: 'global',
    runtime: 'edge-light',
    start: createEdgeVmHost({ AsyncLocalStorage }),
  },
  { name: 'bare Edge VM', scopes: 'none', runtime: 'edge-light', start: createEdgeVmHost({}) },
];
