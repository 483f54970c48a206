import type { CompiledPolicy } from '../policy/compile.js';
import { HostRun } from '../runtime/host-run.js';
import { getPolicyContext, isPolicy, type Policy } from '../runtime/policy.js';
import { getHostRun, type Run } from '../runtime/run.js';
import type { RunOptions } from '../runtime/run-options.js';
import { throwError } from '../support/errors.js';

/** An adapter's argument: a policy to create runs from, or one run that the app created. */
export type RunSource = Policy | Run;

export const resolveRun = (source: RunSource, options?: RunOptions): HostRun =>
  isPolicy(source) ? new HostRun(getPolicyContext(source), options) : getHostRun(source);

/** @param options The run options given to the adapter. */
export function getCompiledPolicy(source: RunSource, options: object | undefined): CompiledPolicy {
  if (isPolicy(source)) return getPolicyContext(source).policy;
  const { policy } = getHostRun(source);
  return options ? throwError('A run has its options already. Pass its policy, or no options.') : policy;
}
