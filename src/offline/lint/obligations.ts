import type { CompiledPolicy } from '../../policy/compile.js';
import { isSatisfied } from '../../rules/match.js';
import type { Match, Rule, RuleTarget, Tool } from '../../rules/rule.js';
import type { Finding } from './finding.js';
import { isPermanentMatch, type Reachability } from './reachability.js';

/** The `required` rules whose tool can't be called when it is due. */
export function findUnreachableObligations(policy: CompiledPolicy, { callable }: Reachability): Finding[] {
  return policy.rules.flatMap((rule): Finding | [] => {
    if (!rule.obligation) return [];
    const { tool } = policy.targets.get(rule.target) as RuleTarget;
    if (!callable.has(tool)) return describeUncallable(tool, rule);
    const trigger = rule.obligation.after
      .map(({ target }) => target.tool)
      .find((trigger) => callable.has(trigger) && (isExcludedBy(tool, trigger) || !canFollow(policy, tool, trigger)));
    if (!trigger) return [];
    return {
      kind: 'required-unreachable',
      tool: tool.name,
      rule: rule.id,
      problem: `'${rule.target}' is required after '${trigger.name}', and can't be called later in that turn.`,
      fix: `Let '${tool.name}' follow '${trigger.name}', or remove '${trigger.name}' from its \`required.after\`.`,
    };
  });
}

const describeUncallable = ({ name: tool }: Tool, { target, obligation }: Rule): Finding => ({
  kind: 'required-unreachable',
  tool,
  problem: `'${target}' is required and can never be called, so ${obligation?.after.length ? 'a turn that needs it' : 'every run'} ends incomplete.`,
  fix: `Make '${tool}' callable, or remove its \`required\`.`,
});

/** Whether any success of `trigger` blocks `tool` permanently. */
function isExcludedBy({ rules }: Tool, trigger: Tool): boolean {
  const isTrigger = (match: Match): boolean =>
    match.target.tool === trigger && isPermanentMatch(match) && !match.ownPaths.length && match.attempts !== 'failed';
  return rules.some(({ hides, excludes }) => hides && excludes && isSatisfied(excludes, isTrigger));
}

/** Whether `nextAllowed` has a path from `trigger` to `tool` with no user message on it. */
function canFollow({ graph: { next } }: CompiledPolicy, tool: Tool, trigger: Tool): boolean {
  if (!next.has(tool.name) || !next.has(trigger.name) || (tool.definition.mode ?? 'block') !== 'block') return true;
  const successors = new Set(next.get(trigger.name));
  for (const name of successors) for (const successor of next.get(name) ?? []) successors.add(successor);
  return successors.has(tool.name);
}
