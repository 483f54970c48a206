// A function doesn't declare which facts it uses. It is pure, so it can be called with stubs and traced.

import type { CompiledPolicy } from '../policy/compile.js';
import type { Definition } from '../rules/definition.js';
import type { FactTable } from '../rules/facts.js';
import type { Tool } from '../rules/rule.js';
import { invokeSync } from '../support/invoke-sync.js';
import { createStub, STUB } from './stub.js';

/** What a policy does with facts. Tables are identified by name. */
export interface FactUse {
  /** The tables that each tool's checks and `provenance` rules open. */
  readonly reads: readonly { readonly tool: string; readonly tables: readonly string[] }[];
  /** The tables that each `remember` opens, and those of them that it writes. */
  readonly remembers: readonly Pick<FactAccess, 'opened' | 'written'>[];
  /** Whether a table is read as server facts usually are: by a constant key, as in `get('userId')`. */
  hasFixedKey(table: string): boolean;
  /** Whether no `remember` writes a table. If some write was not seen, that is said only of one with a fixed key. */
  isUnwritten(table: string): boolean;
}

export function findFactUse({ tools }: CompiledPolicy): FactUse {
  const checks = [...tools.values()].map((tool) => ({
    tool: tool.name,
    uses: [...traceChecks(tool), listProvenanceTables(tool)],
  }));
  const remembers = [...tools.values()].flatMap(({ definition }) => traceRemember(definition) ?? []);
  const written = new Set(remembers.flatMap((use) => use.written));
  const isEveryWriteSeen = remembers.every(({ isFullyTraced }) => isFullyTraced);
  const keysSet = new Set(remembers.flatMap(({ keysInSource }) => keysInSource));
  const fixed = [...checks.flatMap(({ uses }) => uses), ...remembers].flatMap(({ byFixedKey }) => byFixedKey);
  return {
    reads: checks.map(({ tool, uses }) => ({ tool, tables: [...new Set(uses.flatMap(({ opened }) => opened))] })),
    remembers,
    hasFixedKey: (name) => fixed.some(({ table }) => table === name),
    isUnwritten: (name) =>
      !written.has(name) && (isEveryWriteSeen || fixed.some(({ table, key }) => table === name && !keysSet.has(key))),
  };
}

const traceChecks = ({ targets }: Tool): FactAccess[] =>
  targets
    .flatMap(({ definition }) => definition.checks ?? [])
    .map((check) => traceFactAccess((stub, facts) => invokeSync('test' in check ? check.test : check, stub, facts)));

function listProvenanceTables({ targets }: Tool): FactAccess {
  const sources = targets.flatMap(({ definition }) => definition.provenance ?? []).flatMap(({ from }) => from);
  const opened = sources.flatMap((source) => (typeof source === 'string' || 'tool' in source ? [] : source.name));
  return { opened, written: [], byFixedKey: [], hasThrown: false };
}

/** It is not fully traced if the stubs did not reach each `set` in its source, as behind an `if`, or if it calls a helper. */
function traceRemember({
  remember,
}: Definition): (FactAccess & { isFullyTraced: boolean; keysInSource: string[] }) | undefined {
  if (!remember) return undefined;
  const use = traceFactAccess((stub, facts) => invokeSync(remember, stub, facts, stub));
  const source = `${remember}`;
  const sets = use.written.length;
  const isFullyTraced =
    sets > 0 && sets === source.split('.set(').length - 1 && !passesFactsToHelper(source) && !use.hasThrown;
  return { ...use, isFullyTraced, keysInSource: source.match(/(?<=\.set\(\s*['"`])[^'"`]*/g) ?? [] };
}

/** Whether a parameter that the function calls is also an argument in it, as in `save(facts, order)`. */
function passesFactsToHelper(source: string): boolean {
  const listed: string[] = source.match(/(?<=[(,]\s*)\w+(?=\s*[,)])/g) ?? [];
  const called = new Set(source.match(/(?<![.\w])\w+(?=\()/g));
  return listed.some((name, index) => called.has(name) && listed.indexOf(name) < index);
}

/** What one function did with the facts. */
interface FactAccess {
  readonly opened: string[];
  /** A table for each `set`. */
  readonly written: string[];
  readonly byFixedKey: { readonly table: string; readonly key: string }[];
  hasThrown: boolean;
}

function traceFactAccess(call: (stub: unknown, facts: (table: FactTable<unknown>) => unknown) => void): FactAccess {
  const use: FactAccess = { opened: [], written: [], byFixedKey: [], hasThrown: false };
  const stub = createStub();
  try {
    call(stub, ({ name }) => {
      use.opened.push(name);
      const get = (key: unknown): unknown => {
        if (typeof key === 'string' && !key.includes(STUB)) use.byFixedKey.push({ table: name, key });
        return stub;
      };
      const table = Object.assign(new Map([[stub, stub]]), { get, has: get, set });
      function set(): unknown {
        use.written.push(name);
        return table;
      }
      return table;
    });
  } catch {
    use.hasThrown = true;
  }
  return use;
}
