// The run option `facts` is in no message, so a replay needs it as an option, or leaves the rules that read it unchecked.

import type { EvaluationContext } from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import { type FactLayer, type Facts, openFacts } from '../rules/facts.js';
import { invokeSync } from '../support/invoke-sync.js';
import { type FactUse, findFactUse } from './fact-use.js';

export interface FactOptions {
  /** The run's `facts` option. Without it, a check that reads the server's facts is `unchecked`. */
  readonly facts?: ((facts: Facts) => unknown) | undefined;
  /** The names of tables that the server writes, beside those that are found in the rules. */
  readonly given?: readonly string[] | undefined;
}

const factUseCache = new WeakMap<CompiledPolicy, FactUse>();

/** The server's facts that a replay has, and the tables that it lacks. */
export function loadServerFacts(
  policy: CompiledPolicy,
  { facts, given = [] }: FactOptions,
): Pick<EvaluationContext, 'serverFacts' | 'lacksTable'> {
  const known: FactLayer = new Map();
  const supplied = new Set<string>();
  const openSuppliedTable: Facts = (table) => {
    const opened = openFacts([], known)(table);
    supplied.add(table.name);
    return opened;
  };
  if (facts) invokeSync(facts, openSuppliedTable);

  function lacksTable(table: string): boolean {
    const { isUnwritten, remembers } = factUseCache.getOrInsertComputed(policy, () => findFactUse(policy));
    const isMissing = (name: string): boolean => !supplied.has(name) && (given.includes(name) || isUnwritten(name));
    // A table that `remember` derives from a missing table is missing too.
    return (
      isMissing(table) || remembers.some(({ opened, written }) => written.includes(table) && opened.some(isMissing))
    );
  }
  return { serverFacts: known, lacksTable };
}
