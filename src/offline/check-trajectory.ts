import { readTrajectory, type Trajectory } from '../history/trajectory.js';
import { countMissing } from '../history/unread-calls.js';
import type { Policy } from '../runtime/policy.js';
import {
  type CheckOptions,
  type ConversationCheck,
  checkEvents,
  type TrajectoryViolation,
  type UncheckedRule,
} from './check-events.js';

export type TrajectoryOptions = CheckOptions;

/** The optional fields are present only if they are not empty or 0. */
export interface TrajectoryCheck {
  /** Whether there is no violation, and no call is `missing`. */
  readonly ok: boolean;
  /** The number of calls in the trajectory, those to tools outside the router too. */
  readonly calls: number;
  readonly violations: TrajectoryViolation[];
  /** The called tools that are outside the policy, such as a misspelt name. */
  readonly unrouted?: readonly string[];
  /** The rules that need times, results or the server's facts, which the trajectory lacks. */
  readonly unchecked?: readonly UncheckedRule[];
  /** How many results were assumed to be successes because their format has no error flag. */
  readonly assumed?: number;
  /** How many results answer a call that the trajectory lacks. */
  readonly missing?: number;
}

/**
 * The violations of a router's or a policy's rules in a recorded run. It calls no tool and no sink, and throws on a
 * trajectory that it can't read.
 *
 * @example
 * const { ok, violations } = checkTrajectory(router, result.steps);
 * checkTrajectory(router, ['search', 'commit']).violations[0]?.index; // 1
 */
export function checkTrajectory(policy: Policy, trajectory: Trajectory, options?: TrajectoryOptions): TrajectoryCheck {
  const { ok, calls, violations, unchecked, assumed, missing } = evaluateTrajectory(policy, trajectory, options);
  const unrouted = [...new Set(calls.flatMap(({ tool, isRouted }) => (isRouted ? [] : tool)))];
  return {
    ok,
    calls: calls.length,
    violations,
    ...(unrouted.length > 0 && { unrouted }),
    ...(unchecked.length > 0 && { unchecked }),
    ...(assumed > 0 && { assumed }),
    ...(missing > 0 && { missing }),
  };
}

/** The same check with each call, for a message that lists them. */
export function evaluateTrajectory(
  policy: Policy,
  trajectory: unknown,
  options?: TrajectoryOptions,
): ConversationCheck & { readonly ok: boolean; readonly missing: number } {
  const events = readTrajectory(trajectory);
  const missing = countMissing(events);
  const check = checkEvents(policy, events, options);
  return { ...check, ok: !check.violations.length && !missing, missing };
}
