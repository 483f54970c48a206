import type { CompiledPolicy } from '../../policy/compile.js';
import { listMatches } from '../../rules/conditions.js';
import type { Clause, Rule, Tool } from '../../rules/rule.js';
import type { Finding } from './finding.js';
import type { Reachability } from './reachability.js';

/** The tools that can never be called, and the rules that no call can pass. */
export function findUnsatisfiableRules(
  policy: CompiledPolicy,
  { callable, blockedBy, passable }: Reachability,
): Finding[] {
  const tools = [...policy.tools.values()];
  const uncallable = tools.filter((tool) => !callable.has(tool));
  // A rule that always asks is a way to have a person approve each call.
  const isAlwaysBroken = (rule: Rule): boolean => !passable.has(rule) && rule.mode !== 'ask';
  return [
    ...uncallable.map((tool) => describeUncallable(tool, blockedBy.get(tool))),
    ...[...callable].flatMap((tool) =>
      tool.rules.filter(isAlwaysBroken).map((rule) => describeAlwaysBroken(tool, rule)),
    ),
  ];
}

function describeUncallable({ name: tool }: Tool, rule: Rule | undefined): Finding {
  const { cause, fix } = rule
    ? explainRule(rule)
    : {
        cause: 'it is not an entry, and follows no tool that can be called',
        fix: 'List it in the nextAllowed of a tool that can be called, or give it `entry: true`.',
      };
  const kind = rule?.needs ? 'unmet-prerequisite' : 'never-callable';
  return { kind, tool, ...(rule && { rule: rule.id }), problem: `'${tool}' can never be called: ${cause}.`, fix };
}

function describeAlwaysBroken({ name: tool }: Tool, rule: Rule): Finding {
  const { cause, fix } = explainRule(rule);
  const problem = `Every call of '${rule.target}' breaks the rule '${rule.id}': ${cause}.`;
  return { kind: 'always-broken', tool, rule: rule.id, problem, fix };
}

function explainRule({ target, needs, excludes }: Rule): { cause: string; fix: string } {
  const clause = (needs ?? excludes) as Clause;
  const matches = listMatches(clause);
  const first = matches[0]?.target.name;
  if (!needs) {
    return {
      cause: `it is not allowed after ${clause.text}, which has to come before it`,
      fix: `Remove the condition from its notAfter, or let '${target}' be called without '${first}'.`,
    };
  }
  const avoiding = matches.some(({ since }) => since.length) ? ' with no call of its `since` on the way' : '';
  return {
    cause: `it requires ${clause.text}, which can never succeed before it`,
    fix: `Open a route through '${first}' to '${target}'${avoiding}, or remove the condition from its requires.`,
  };
}
