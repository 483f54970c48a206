import type { Features } from './host.js';

/** What the reference model expects to be reported, with the fields of a violation. */
export const getExpectedViolations = (verdicts) =>
  verdicts.flatMap(({ reports, tool, script }) => reports.map((it) => ({ ...it, next: tool, toolCallId: script.id })));

/** A rule's `id` if the scenario declares it. The model does not derive default ids. */
export const getDeclaredId = ({ id }, { rules }) => (id && rules.some((rule) => rule.id === id) ? id : 'derived');

/** Violations as sorted text, without what is unspecified. */
export function formatViolations(violations, verdicts, scenario, { callIds }: Features) {
  const formatCallName = (id, tool) => (callIds === 'none' ? tool : `${id} ${tool}`);
  const hasVerdict = (call, test) => verdicts.some((it) => test(it) && formatCallName(it.script.id, it.tool) === call);

  function formatViolation({ toolCallId, next, reason, rules, blocked, inDoubt, prev, legalNext }) {
    const call = formatCallName(toolCallId, next);
    if (hasVerdict(call, ({ hasUnspecifiedReport }) => hasUnspecifiedReport)) return [];
    // Any rule that a call to a hidden tool violates may be the one that blocks it.
    if (hasVerdict(call, ({ hidden, failures }) => hidden && failures.some((it) => it.reason === reason))) {
      return `${call}: hidden, ${blocked ? 'blocked' : 'not blocked'} after ${prev} [${legalNext.toSorted()}]`;
    }
    // After an approval, `legalNext` is no longer that of the call's step.
    const activeTools = hasVerdict(call, ({ asked }) => asked) ? '' : legalNext.toSorted();
    // Of the rules that share an id, the strictest is listed.
    const listedRules = rules.filter(({ id }, index) => !id || rules.findIndex((rule) => rule.id === id) === index);
    const violatedRules = new Set(
      listedRules.map((rule) => `${getDeclaredId(rule, scenario)} ${rule.reason} ${rule.mode}`).sort(),
    );
    const verdict = `${reason} (${rules[0].reason} ${rules[0].mode}), ${blocked ? 'blocked' : 'not blocked'}`;
    // Of two rules with one mode and reason, either may decide. What a call in doubt would have unlocked is not known.
    const isTied = hasVerdict(call, ({ failures }) => failures.filter((it) => it.reason === reason).length > 1);
    const doubt = inDoubt && !isTied && reason !== 'requires' ? ', in doubt' : '';
    return `${call}: ${verdict}${doubt} after ${prev} [${activeTools}]; ${[...violatedRules].join(', ')}`;
  }
  return violations.flatMap(formatViolation).sort();
}
