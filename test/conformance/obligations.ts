import { expect } from 'vitest';
import type { Features } from './host.js';
import { getDeclaredId } from './violations.js';

/** The model's `required` rules, obligations or `incomplete` violations, as sorted text. */
export const formatObligations = (items, scenario) =>
  items
    .map(
      ({ owner, tool, next, rules, id = rules?.[0].id }: any) =>
        `${getDeclaredId({ id }, scenario)} of ${tool ?? next ?? owner.split('.')[0]}`,
    )
    .sort();

/**
 * Returns a function that checks `getObligations()` and `finish()` of a run after a turn, and returns what `finish()`
 * reported. One run object reports `required: true` once and `required: { after }` once a turn, until `reset()`.
 */
export function createObligationChecker(scenario, { userMessages }: Features, takeViolations) {
  const format = (list) => formatObligations(list, scenario);
  const reportedRules = new Set();
  let previousRun;

  return (run, { obligations, operation }, turnViolations) => {
    if (run !== previousRun || operation?.action === 'reset') reportedRules.clear();
    previousRun = run;
    expect(format(run.getObligations()), 'getObligations()').toEqual(format(obligations));
    expect(takeViolations(), 'Reports of getObligations()').toEqual([]);

    expect(format(run.finish()), 'finish()').toEqual(format(obligations));
    const reported = takeViolations();
    // guide() reports an outstanding obligation when its loop ends.
    const reportedByHost = turnViolations.filter(({ reason }) => reason === 'incomplete');
    const due = obligations.filter((rule) => (userMessages && rule.definition.after) || !reportedRules.has(rule));
    expect(format([...reportedByHost, ...reported]), 'Reports of finish()').toEqual(
      expect.arrayContaining(format(due)),
    );
    for (const rule of due) reportedRules.add(rule);

    run.finish();
    expect(takeViolations(), 'Reports of a second finish()').toEqual([]);
    return reported;
  };
}
