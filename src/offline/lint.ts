import type { CompiledPolicy } from '../policy/compile.js';
import { findUnwrittenFacts } from './lint/facts.js';
import type { Finding } from './lint/finding.js';
import { findUnreachableObligations } from './lint/obligations.js';
import { findUnusableSources } from './lint/provenance.js';
import { analyzeReachability } from './lint/reachability.js';
import { findUnsatisfiableRules } from './lint/unsatisfiable.js';

/**
 * Finds rules that can't work as their author intended.
 *
 * @param givenFacts The names of the tables that the run's `facts` option writes.
 */
export function lint(policy: CompiledPolicy, givenFacts: readonly string[] = []): Finding[] {
  const reachability = analyzeReachability(policy);
  return [
    ...findUnsatisfiableRules(policy, reachability),
    ...findUnreachableObligations(policy, reachability),
    ...findUnusableSources(policy, reachability),
    ...findUnwrittenFacts(policy, givenFacts),
  ];
}
