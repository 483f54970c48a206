import type { CompiledPolicy } from '../policy/compile.js';
import { describeRules } from '../policy/describe.js';
import { toSingleLine } from '../reporting/violation.js';
import { listMatches } from '../rules/conditions.js';
import type { Mode } from '../rules/definition.js';
import type { Rule, Tool } from '../rules/rule.js';
import { type Clause, USER } from '../rules/rule.js';

/** An edge to a tool. `from` is another tool, `null` for the start, or the user. */
export interface Edge {
  readonly from: string | null;
  readonly to: string;
  /** For an edge from a prerequisite or a `provenance` source, the condition as text. Other edges give the order. */
  readonly condition?: string;
}

export const getSortedTools = ({ tools }: CompiledPolicy): Tool[] =>
  [...tools.keys()].sort().map((name) => tools.get(name) as Tool);

export const getSortedSuccessors = ({ definition }: Tool): string[] => [...new Set(definition.nextAllowed)].sort();

/** The label of a tool that has no successors to show. */
export const getOrderKind = ({ definition: { nextAllowed } }: Tool): string | undefined =>
  nextAllowed ? (nextAllowed.length ? undefined : 'terminal') : 'anytime';

/** The lines under a tool's name in a diagram. */
export const getNodeLabels = (tool: Tool, defaultMode?: Mode): string[] =>
  [getOrderKind(tool) ?? [], describeToolRules(tool, defaultMode)].flat();

/** A tool's rules as text, without its successors. It labels each mode that differs from `defaultMode`. */
export function describeToolRules(tool: Tool, defaultMode?: Mode): string[] {
  const { nextAllowed, mode: toolMode, remember } = tool.definition;
  const formatMode = (mode = defaultMode): string => (defaultMode && mode !== defaultMode ? ` (${mode})` : '');
  const rules = joinExclusions(tool.rules.filter(({ text }) => text));
  return [
    ...(nextAllowed && formatMode(toolMode) ? [`order${formatMode(toolMode)}`] : []),
    ...describeRules({
      ...tool,
      rules: rules.map((rule) => ({ ...rule, text: rule.text + (isOnlyReported(rule) ? '' : formatMode(rule.mode)) })),
    }),
    ...(remember ? ['remembers facts'] : []),
  ].map(toSingleLine);
}

/** `required: true` has no mode to choose. */
const isOnlyReported = ({ obligation }: Rule): boolean => obligation?.after.length === 0;

/** Says "not after 'a' or 'b'" for two rules in a row, where that can be read in only one way. */
function joinExclusions(rules: readonly Rule[]): Rule[] {
  const joined: Rule[] = [];
  for (const rule of rules) {
    const last = joined.at(-1);
    const hasSameTargetAndMode = last?.target === rule.target && last.mode === rule.mode;
    if (hasSameTargetAndMode && isPlain(last.excludes) && isPlain(rule.excludes)) {
      joined[joined.length - 1] = { ...last, text: `${last.text} or ${rule.excludes?.text}` };
    } else joined.push(rule);
  }
  return joined;
}

function isPlain(clause: Clause | undefined): boolean {
  if (!clause) return false;
  if ('parts' in clause) return clause.operator === 'some' && clause.parts.every(isPlain);
  return !clause.since.length && clause.withinMs === undefined && !clause.attempts;
}

function getDependencyEdges(policy: CompiledPolicy, { name: to, rules, targets }: Tool): Edge[] {
  const prerequisites = rules.flatMap(({ needs }) =>
    needs ? listMatches(needs).map(({ target }) => ({ from: target.tool.name, to, condition: needs.text })) : [],
  );
  const sources = targets
    .flatMap(({ definition }) => definition.provenance ?? [])
    .flatMap(({ fields, from }) =>
      from.flatMap((source) => {
        const name = typeof source === 'string' ? source : 'tool' in source ? source.tool : undefined;
        return name
          ? { from: policy.targets.get(name)?.tool.name ?? name, to, condition: `the source of ${fields.join(', ')}` }
          : [];
      }),
    );
  return [...prerequisites, ...sources];
}

/** The edges from the start and from tools. */
export const getEdges = (policy: CompiledPolicy): Edge[] => [
  ...[...policy.graph.entries].sort().map((to) => ({ from: null, to })),
  ...getSortedTools(policy).flatMap((tool) => [
    ...getSortedSuccessors(tool).map((to) => ({ from: tool.name, to })),
    ...getDependencyEdges(policy, tool).filter(({ from }) => from !== USER),
  ]),
];

export const getUserEdges = (policy: CompiledPolicy): Edge[] =>
  getSortedTools(policy)
    .flatMap((tool) => getDependencyEdges(policy, tool))
    .filter(({ from }) => from === USER);
