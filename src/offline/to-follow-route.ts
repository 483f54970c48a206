import { toSingleLine } from '../reporting/violation.js';
import type { Policy } from '../runtime/policy.js';
import { describeCallNotes } from './call-notes.js';
import type { ConversationCheck, TrajectoryViolation } from './check-events.js';
import { evaluateTrajectory, type TrajectoryOptions } from './check-trajectory.js';
import { formatCount } from './format.js';

/**
 * A matcher that passes when a trajectory breaks none of a router's rules. A call that was blocked still broke one.
 *
 * @example
 * expect.extend({ toFollowRoute });
 * expect(result.steps).toFollowRoute(router);
 */
export function toFollowRoute(
  received: unknown,
  policy: Policy,
  options?: TrajectoryOptions,
): { pass: boolean; message: () => string } {
  const check = evaluateTrajectory(policy, received, options);
  const { ok, violations, missing } = check;
  const causes = [
    violations.length && `it has ${formatCount(violations.length, 'violation')}`,
    missing && `it lacks the call of ${formatCount(missing, 'result')}, so it is not the whole conversation`,
  ];
  const headline = ok
    ? 'Expected the trajectory to break the route, and it follows it'
    : ['Expected the trajectory to follow the route', ...causes.filter(Boolean)].join(', and ');
  const unchecked = check.unchecked.map(({ id, lacks }) => `Not checked, for lack of ${lacks}: ${toSingleLine(id)}`);
  return { pass: ok, message: () => [`${headline}:`, '', ...listCalls(check), ...unchecked].join('\n') };
}

/** A line for each call and for each turn that ended incomplete, with its violations under it. */
function listCalls({ calls, violations }: ConversationCheck): string[] {
  const width = `${calls.length}`.length;
  const byIndex = Map.groupBy(violations, ({ index }) => index);
  const formatLines = (index: number, text: string, own: readonly TrajectoryViolation[]): string[] => [
    `${own.length ? '>' : ' '} ${`${index}`.padStart(width)}  ${toSingleLine(text)}`,
    ...own.map(({ message }) => `${' '.repeat(width + 4)}^ ${message}`),
  ];
  const lines = calls.flatMap((call, index) => {
    const { incomplete, own = [] } = Object.groupBy(byIndex.get(index) ?? [], ({ reason }) =>
      reason === 'incomplete' ? reason : 'own',
    );
    const notes = describeCallNotes(call, calls[index - 1]);
    return [
      ...(incomplete ? formatLines(index, '(end of turn)', incomplete) : []),
      ...formatLines(index, notes ? `${call.tool} (${notes})` : call.tool, own),
    ];
  });
  return [...lines, ...formatLines(calls.length, '(end)', byIndex.get(calls.length) ?? [])];
}
