import { type Policy, ToolRouteViolation } from '../../dist/core.js';
import { execute } from './shop.ts';
import type { RunCalls } from './verify.ts';

/** A new run, and a step for each call until one is refused. */
export const createCoreRunner =
  (policy: Policy): RunCalls =>
  async (calls) => {
    const run = policy.createRun();
    try {
      for (const { name, input } of calls) await run.step().call(name, input, () => execute(input));
    } catch (error) {
      if (!ToolRouteViolation.isInstance(error)) throw error;
    }
  };
