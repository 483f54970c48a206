import type { ToolRouteViolation } from '../reporting/violation.js';
import type { CallInDoubt } from '../storage/shared-protocol.js';
import type { Snapshot } from '../storage/snapshot-format.js';
import { throwError } from '../support/errors.js';
import { validateExactShape } from '../support/shape.js';
import type { ResolveOptions } from './doubt.js';
import type { HostRun } from './host-run.js';
import type { Step } from './step.js';

/** Something that must be done before the agent finishes. */
export interface Obligation<NAME extends string = string> {
  /** The id of its rule. */
  readonly id: string;
  readonly tool: NAME;
}

/** The state of one conversation under a policy. */
export interface Run<NAME extends string = string> {
  /** The last successful call, or `null` at the start. */
  readonly prev: NAME | null;
  /** The latest 1,000 that this object has reported. */
  readonly violations: readonly ToolRouteViolation[];
  /** The calls in doubt that restrict something. */
  readonly inDoubt: readonly CallInDoubt[];
  /** Resolves once the store and `facts` have been read. If that fails and some rule can block, it rejects. */
  readonly ready: Promise<void>;
  /** Records a user message. One whose `id` the run knows starts no turn. `provenance` rules read its `text`. */
  userMessage(id?: string, options?: { readonly text?: string | undefined }): Promise<void>;
  /** Begins one model response. */
  step(): Step;
  /** The tools that are legal now, with some input. */
  legalNext(): NAME[];
  /** Settles a call in doubt, in the run and in its shared records. */
  resolve(call: Pick<CallInDoubt, 'token'>, outcome: 'succeeded' | 'failed', options?: ResolveOptions): Promise<void>;
  /** Resets the run, and resolves once that is saved. Earlier calls unlock nothing, and shared records stay. */
  reset(): Promise<void>;
  /** Deletes the run from its store. Shared records stay. */
  delete(): Promise<void>;
  /** The run's state as plain JSON, for the `state` option. */
  snapshot(): Snapshot;
  /** The outstanding `required` obligations. It reports nothing. */
  getObligations(): Obligation<NAME>[];
  /** Reports each outstanding obligation, and returns those violations. */
  finish(): ToolRouteViolation[];
}

/** Registered, so that another copy of the package can use the run. The version changes whenever `HostRun` does. */
const HOST_RUN = Symbol.for('toolroute.run.v3');

export const getHostRun = (run: Run): HostRun =>
  Object(run)[HOST_RUN] ?? throwError('Expected a run from createRun, of this version of the package.');

/** The public interface of a run. */
export function createRun(host: HostRun): Run {
  const run: Run = {
    get prev() {
      return host.prev;
    },
    get inDoubt() {
      return host.listCallsInDoubt();
    },
    get ready() {
      return Promise.resolve(host.ready).then(() => {});
    },
    violations: host.violations,
    step: () => host.createStep(),
    legalNext: () => host.createStep().getLegalTools(),
    resolve: (call, outcome, options) => host.resolve(call, outcome, options),
    reset: () => host.reset(),
    delete: () => host.delete(),
    snapshot: () => host.getSnapshot(),
    getObligations: () =>
      host
        .getOutstandingRules()
        .map(({ id, target }) => ({ id, tool: host.policy.targets.get(target)?.tool.name as string })),
    finish: () => host.reportIncomplete(host.getOutstandingRules()),
    userMessage(id, options = {}) {
      validateExactShape(options, { 'text?': 'string' }, 'run.userMessage options');
      host.recordUserMessage({ id });
      host.recordUserTexts(() => [options.text]);
      const saved = host.save();
      host.runInBackground(() => host.hasStore && saved);
      return saved;
    },
  };
  return Object.assign(run, { [HOST_RUN]: host });
}
