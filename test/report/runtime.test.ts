import { afterEach, expect, it, vi } from 'vitest';
import { detectRuntime } from '../../src/index.js';

const NOTICE =
  '[ToolRoute] Edge runtime detected. console.warn may be suppressed; pipe runtime logs to capture violations.';
const workerd = { navigator: { userAgent: 'Cloudflare-Workers' } };

/** Calls `fn` with some globals replaced. It is synchronous, since the test runner needs the real `process` back. */
function withGlobals(globals, fn) {
  for (const [name, value] of Object.entries(globals)) vi.stubGlobal(name, value);
  try {
    return fn();
  } finally {
    vi.unstubAllGlobals();
  }
}

afterEach(() => {
  vi.restoreAllMocks();
});

it.each([
  ['node', {}],
  ['node', { document: {} }],
  ['workerd', workerd],
  ['edge-light', { ...workerd, EdgeRuntime: 'edge-runtime' }],
  ['deno', { Deno: {} }],
  ['bun', { Bun: {} }],
  ['browser', { process: { env: {} }, document: {} }],
  ['unknown', { process: undefined, navigator: undefined }],
])('detects %s from %j', (runtime, globals) => expect(withGlobals(globals, detectRuntime)).toBe(runtime));

it.each([
  [workerd, [[NOTICE]]],
  [{ EdgeRuntime: 'edge-runtime' }, [[NOTICE]]],
  [{}, []],
])('with %j, the first router without a warn sink prints %j', async (globals, printed) => {
  vi.resetModules();
  const { createRouterFromTools } = await import('../../src/index.js');
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const createRouter = (options) => withGlobals(globals, () => createRouterFromTools([{ name: 'a' }] as any, options));
  createRouter({ warn() {} });
  expect(warn).not.toHaveBeenCalled();
  createRouter({});
  createRouter({});
  expect(warn.mock.calls).toEqual(printed);
});
