// Formats a tool's rules for the end of its description.

import type { CompiledPolicy } from '../../../policy/compile.js';
import { describeRules } from '../../../policy/describe.js';
import { listMatches } from '../../../rules/conditions.js';
import type { Rule, Tool } from '../../../rules/rule.js';

const formatRule = ({ text, mode, hint }: Rule): string | undefined =>
  text && `${text}${mode === 'ask' ? ', or else a person must approve' : ''}${hint ? ` (${hint})` : ''}`;

function formatOrder({ graph: { entries, next } }: CompiledPolicy, { name }: Tool): string | undefined {
  const after = next.get(name);
  if (!after) return next.size ? 'may come anywhere in the order' : undefined;
  return `${entries.has(name) ? 'may' : 'may not'} come first; may be followed by: ${[...after].join(', ') || 'nothing'}`;
}

/** Names the tools that require `tool`, since the model has no declaration of a withheld one. */
function formatUnlockedTools({ tools }: CompiledPolicy, tool: Tool): string | undefined {
  const needsTool = ({ needs }: Rule): boolean =>
    !!needs && listMatches(needs).some(({ target }) => target.tool === tool);
  const names = [...tools.values()]
    .filter((other) => other !== tool && other.rules.some(needsTool))
    .map(({ name }) => name);
  return names.length ? `helps unlock: ${names.join(', ')}` : undefined;
}

export function formatRules(policy: CompiledPolicy, tool: Tool): string {
  const rules = describeRules({ ...tool, rules: tool.rules.map((rule) => ({ ...rule, text: formatRule(rule) })) });
  const phrases = [
    formatOrder(policy, tool),
    ...rules.filter((rule) => rule !== 'entry'),
    formatUnlockedTools(policy, tool),
  ];
  return phrases.some(Boolean) ? `Rules: ${[...new Set(phrases)].filter(Boolean).join('; ')}.` : '';
}
