import type { CompiledPolicy } from '../../policy/compile.js';
import { findFactUse } from '../fact-use.js';
import type { Finding } from './finding.js';

/** The tables that a check or a `provenance` rule reads, that no `remember` writes, and that don't seem to be the server's. */
export function findUnwrittenFacts(policy: CompiledPolicy, given: readonly string[]): Finding[] {
  const { reads, isUnwritten, hasFixedKey } = findFactUse(policy);
  return reads.flatMap(({ tool, tables }) =>
    tables
      .filter((table) => isUnwritten(table) && !hasFixedKey(table) && !given.includes(table))
      .map((table) => ({
        kind: 'unwritten-fact',
        tool,
        problem: `A rule of '${tool}' reads the facts '${table}', and no tool remembers them.`,
        fix: `Write them in a tool's \`remember\`. If the run's \`facts\` option does, run lint with --given ${table}.`,
      })),
  );
}
