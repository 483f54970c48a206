import { compileConditions, getReadFlags, isPermanent, registerRestriction } from './conditions.js';
import { evaluateRestriction, findRestrictingCalls, isSatisfied, mayMatch } from './match.js';
import { type CallView, createParallelFailure, type HistoryView, type RuleFailure, type RuleKind } from './rule.js';

export const notAfter: RuleKind = {
  fields: { 'notAfter?': 'array' },
  inCases: true,

  build(context) {
    for (const { name, options, clause, matches } of compileConditions(context, 'notAfter')) {
      matches.forEach(registerRestriction);
      const flags = getReadFlags(matches);
      const failure: RuleFailure = {
        reason: 'notAfter',
        advice: `it is not allowed after ${clause.text}`,
        remedy: `do not retry${matches.every(isPermanent) ? '' : ' yet'}`,
      };

      function evaluate(call: CallView, history: HistoryView): RuleFailure | undefined {
        const found = matches.map((match) => findRestrictingCalls(match, call, history));
        return evaluateRestriction(failure, found.flat(), (filter) =>
          isSatisfied(clause, (match) => !!found[matches.indexOf(match)]?.some(filter)),
        );
      }
      const rule = context.addRule(name, options, {
        ...flags,
        excludes: clause,
        text: `not after ${clause.text}`,
        evaluate,
      });

      /** Concurrent calls may end in either order, so an excluded call must not start beside a call of this target. */
      function findConflict(call: CallView, history: HistoryView): RuleFailure | undefined {
        if (!call.values && flags.readsValues) return undefined;
        const conflict = history.pendingCalls.find(
          (other) =>
            matches.some((match) => mayMatch(match, other, call)) &&
            other.targets.includes(rule.target) &&
            !other.failures?.some(({ key }) => key === rule.key) &&
            evaluate(other, { ...history, pendingCalls: [call, ...history.pendingCalls.filter((it) => it !== other)] }),
        );
        return conflict && createParallelFailure(conflict);
      }
      for (const target of new Set(matches.map((match) => match.target))) {
        context.extendRule(rule, target, { evaluate: findConflict });
      }
    }
  },
};
