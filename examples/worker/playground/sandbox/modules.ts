// The modules that the visitor's code can import.
import * as zod from 'zod';
import * as core from '../../../../src/core.ts';
import * as toolroute from '../../../../src/index.ts';
import { isPolicy } from '../../../../src/runtime/policy.ts';
import { memoryStore } from '../../../../src/stores/memory.ts';

type Module = Record<string, unknown>;

const identity = (value: unknown): unknown => value;

const MODULES = new Map<string, Module>([
  ['toolroute', toolroute],
  ['toolroute/core', core],
  // The playground opens its own runs, so the store that a pasted program creates is never used.
  ['toolroute/sqlite', { sqliteStore: memoryStore }],
  ['toolroute/testing', { memoryStore }],
  ['ai', { tool: identity, zodSchema: identity }],
  ['zod', zod],
]);

/**
 * Returns the `require` of the visitor's module. Any import succeeds, and an export that is unavailable throws where
 * it is used, so a pasted program may mention `streamText` in a function that is never called.
 *
 * @param onPolicy Receives each policy or router that the module creates.
 */
export function createRequire(onPolicy: (policy: core.Policy) => void): (specifier: string) => Module {
  function getExport(specifier: string, name: string): unknown {
    const value = MODULES.get(specifier)?.[name];
    if (value === undefined) {
      const available = "It has 'toolroute' and 'zod', and supplies the model and the store itself.";
      throw new Error(`'${name}' from '${specifier}' is not available in the playground. ${available}`);
    }
    if (typeof value !== 'function' || !/^create(Policy|Router)/.test(name)) return value;
    return (...args: unknown[]): unknown => {
      const result = value(...args);
      if (isPolicy(result)) onPolicy(result);
      return result;
    };
  }
  return (specifier) =>
    new Proxy({}, { get: (_, name: string) => name === '__esModule' || getExport(specifier, name) });
}
