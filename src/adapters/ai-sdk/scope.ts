import { detectRuntime } from '../../reporting/runtime.js';
import type { HostRun } from '../../runtime/host-run.js';
import type { CallerContext, Session } from './session.js';

/** The async context of the running code, for one router. */
export interface Scope {
  /** The run of the enclosing `router.run`. */
  readonly session?: Session | undefined;
  /** Set in a tool's body, for the calls that it makes. A conversation that starts here is a subagent's. */
  readonly inside?: CallerContext | undefined;
  /** The run whose tool is running. Only `runInToolBody` sets it. */
  readonly parent?: Pick<HostRun, 'userTexts'> | undefined;
}

/** By router. An inner scope replaces the outer, so a job that starts its successor keeps no earlier run alive. */
type Scopes = ReadonlyMap<object, Scope>;

interface Storage {
  getStore(): Scopes | undefined;
  run<T>(scopes: Scopes, fn: () => T): T;
}

interface AsyncHooks {
  AsyncLocalStorage?: new () => Storage;
}

let storage: Storage | undefined;

/** Finds AsyncLocalStorage. A static import of it would keep the package from loading where there is none. */
export function prepareScopes(): void {
  const host = globalThis as AsyncHooks & { process?: { getBuiltinModule?(name: string): AsyncHooks } };
  const initializeStorage = (hooks?: AsyncHooks): Storage | undefined =>
    (storage ??= hooks?.AsyncLocalStorage && new hooks.AsyncLocalStorage());
  // Computed, so that bundlers leave the import alone.
  const specifier = ['node', 'async_hooks'].join(':');
  try {
    if (initializeStorage(host) ?? initializeStorage(host.process?.getBuiltinModule?.(specifier))) return;
    // With `nodejs_als` alone this resolves before the first request. A browser would try to fetch it.
    if (detectRuntime() !== 'workerd') return;
    import(/* webpackIgnore: true */ /* @vite-ignore */ specifier).then(initializeStorage, () => {});
  } catch {}
}

export const hasScopes = (): boolean => !!storage;

export const getCurrentScope = (router: object): Scope => storage?.getStore()?.get(router) ?? {};

/** Calls `fn` in a new scope, or just calls it where there is no AsyncLocalStorage. */
export const runInScope = <T>(router: object, scope: Scope, fn: () => T): T =>
  storage ? storage.run(new Map(storage.getStore()).set(router, scope), fn) : fn();
