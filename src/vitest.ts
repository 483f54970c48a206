import type {} from 'vitest';
import type { TrajectoryOptions } from './offline/check-trajectory.js';
import type { Policy } from './runtime/policy.js';

export { toFollowRoute } from './offline/to-follow-route.js';

declare module 'vitest' {
  // The parameters must be the same as vitest's own.
  interface Matchers<R extends void | Promise<void> = void | Promise<void>, T = unknown> {
    /**
     * Passes when the trajectory breaks none of the rules of a router or a policy.
     *
     * @example
     * expect(result.steps).toFollowRoute(router);
     */
    toFollowRoute(policy: Policy, options?: TrajectoryOptions): R;
  }
}
