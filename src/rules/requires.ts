import { throwError } from '../support/errors.js';
import { compileConditions, getReadFlags } from './conditions.js';
import { findFreshCalls, isSatisfied, type MatchFilter, mayMatch } from './match.js';
import { type CallView, type RuleKind, USER } from './rule.js';

export const requires: RuleKind = {
  fields: { 'requires?': 'array' },
  inCases: true,

  build(context) {
    for (const { name, options, clause, matches } of compileConditions(context, 'requires')) {
      if (matches.some(({ attempts }) => attempts)) {
        throwError(`${context.path}, requires.attempts: only a success unlocks.`);
      }
      const flags = getReadFlags(matches);
      const missingAdvice = matches.some(({ target }) => target.name === USER)
        ? `it needs ${clause.text} first, so ask the user and wait for the answer`
        : `call ${clause.text} first and wait for its result`;
      const failedAdvice = `it needs a success of ${clause.text}, but that call failed or its result looked like an error`;

      const rule = context.addRule(name, options, {
        ...flags,
        needs: clause,
        text: `requires ${clause.text}`,
        evaluate(call, history) {
          // A call of the same step can make a match stale. It can't satisfy one, or timing would decide.
          const views = history.beforeStep ? [history, history.beforeStep] : [history];
          const isSatisfiedBy = (filter: MatchFilter): boolean =>
            isSatisfied(clause, (match) => views.every((view) => findFreshCalls(match, call, view).some(filter)));
          const isSatisfiedByStatus = (...statuses: string[]): boolean =>
            isSatisfiedBy(({ status }) => statuses.includes(status));

          if (isSatisfiedBy(({ status, lacks }) => status === 'succeeded' && !lacks)) return undefined;
          if (isSatisfiedByStatus('succeeded')) {
            return { reason: 'requires', advice: missingAdvice, lacks: flags.readsTimes ? 'times' : 'results' };
          }
          const advice = isSatisfiedByStatus('succeeded', 'doubt', 'failed') ? failedAdvice : missingAdvice;
          return { reason: 'requires', advice, doubt: isSatisfiedByStatus('succeeded', 'doubt') };
        },
      });

      for (const match of matches) {
        if (match.since.length) match.target.tool.isDurable = true;
        // Of a call and one that could invalidate its prerequisite, the later in a step waits for the earlier.
        for (const invalidator of match.latest ? [match, ...match.since] : match.since) {
          const mayInvalidate = (call: CallView, other: CallView): boolean =>
            call.targets.includes(rule.target) && mayMatch(invalidator, call, other);
          context.extendRule(rule, context.target, { waitsFor: mayInvalidate });
          context.extendRule(rule, invalidator.target, { waitsFor: (call, earlier) => mayInvalidate(earlier, call) });
        }
      }
    }
  },
};
