import type { CompiledPolicy } from '../../policy/compile.js';
import type { ProvenanceSource } from '../../rules/definition.js';
import type { Finding } from './finding.js';
import type { Reachability } from './reachability.js';

/** The `provenance` rules whose sources are all tools that can never be called. */
export function findUnusableSources({ targets }: CompiledPolicy, { callable }: Reachability): Finding[] {
  function isUsable(source: ProvenanceSource): boolean {
    const tool = typeof source === 'object' && 'tool' in source && targets.get(source.tool)?.tool;
    return !tool || callable.has(tool);
  }
  return [...targets.values()].flatMap(({ name, tool, definition }) =>
    (definition.provenance ?? [])
      .filter(({ from }) => callable.has(tool) && !from.some(isUsable))
      .map(({ id = `${name}.provenance`, fields }) => ({
        kind: 'always-broken',
        tool: tool.name,
        rule: id,
        problem: `Every call of '${name}' with ${fields.join(' or ')} breaks the rule '${id}': no tool in its \`from\` can be called.`,
        fix: 'Make one of those tools callable, or add another source.',
      })),
  );
}
