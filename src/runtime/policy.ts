import { compilePolicy } from '../policy/compile.js';
import { logEdgeNoticeOnce } from '../reporting/runtime.js';
import { VERSION } from '../reporting/version.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import type { Definition } from '../rules/definition.js';
import type { InDoubtPage } from '../storage/shared-protocol.js';
import { throwError } from '../support/errors.js';
import { validateExactShape } from '../support/shape.js';
import type { Named, PolicyTools } from '../types/policy-types.js';
import { type ListOptions, listSharedCallsInDoubt } from './doubt.js';
import { HostRun } from './host-run.js';
import { createRun, type Run } from './run.js';
import type { PolicyContext } from './run-context.js';
import type { RunOptions } from './run-options.js';

export interface PolicyOptions {
  /** Whether an illegal call is blocked, unless its rule has a `mode`. By default it is reported and then runs. */
  readonly strictMode?: boolean | undefined;
  /** Receives each violation's line, and each fault of a store or a rule. By default `console.warn` does, with the run's id. */
  readonly warn?: ((line: string) => unknown) | undefined;
  readonly onViolation?: ((violation: ToolRouteViolation) => unknown) | undefined;
  /** Identifies the policy in telemetry. */
  readonly name?: string | undefined;
  /** Whether a new user message makes the start of the graph legal again. It does by default. */
  readonly reopen?: boolean | undefined;
}

/** Rules for some tools. It holds no conversation's state, so one serves any number of runs. */
export interface Policy<NAME extends string = string> {
  /** Opens one conversation's run. */
  createRun(options?: RunOptions): Run<NAME>;
  /** One page of the calls in doubt under shared rules, from all runs. */
  listInDoubt(options: ListOptions): Promise<InDoubtPage>;
  readonly strictMode: boolean;
  /** Each tool's `nextAllowed`. `anytime` tools are omitted. */
  readonly adjacency: Readonly<Record<string, readonly string[]>>;
  /** `toolroute@<version>`, and for a router `+ai-sdk@<installed version>`. */
  readonly routerVersion: string;
}

/** Registered, so that the command line can read a policy that another copy built. The version changes whenever `CompiledPolicy` does. */
const CONTEXT = Symbol.for('toolroute.policy.v3');

const OPTIONS = {
  'strictMode?': 'boolean',
  'warn?': 'function',
  'onViolation?': 'function',
  'name?': 'string',
  'reopen?': 'boolean',
};

/**
 * Checks the rules of some tools and returns their policy. It does no I/O.
 *
 * @example
 * const policy = createPolicy([{ name: 'review', nextAllowed: ['commit'] }, { name: 'commit', nextAllowed: [] }]);
 * await policy.createRun().step().call('review', input, () => review(input));
 */
export function createPolicy<const DEFS extends readonly Named[], DRAFT>(
  definitions: PolicyTools<DEFS, DRAFT>,
  options?: PolicyOptions,
): Policy<DEFS[number]['name']>;
export function createPolicy(definitions: unknown, options?: PolicyOptions): Policy {
  return buildPolicy(definitions as readonly Definition[], options);
}

/** @param host Follows the package's version in violations. */
export function buildPolicy(definitions: readonly Definition[], options: PolicyOptions = {}, host = ''): Policy {
  validateExactShape(options, OPTIONS, 'Router options');
  const { strictMode = false, name = 'default', warn, onViolation, reopen = true } = options;
  const compiled = compilePolicy(definitions, strictMode ? 'block' : 'warn', reopen);
  const routerVersion = `toolroute@${VERSION}${host}`;
  const sinks = { router: name, routerVersion, onViolation, warn };
  const context = { policy: compiled, sinks };
  if (!warn) logEdgeNoticeOnce();

  const successors = [...compiled.graph.next].map(([tool, next]) => [tool, Object.freeze([...next])]);
  const policy: Policy = {
    createRun: (runOptions) => createRun(new HostRun(context, runOptions)),
    listInDoubt: listSharedCallsInDoubt,
    strictMode,
    adjacency: Object.freeze(Object.fromEntries(successors)),
    routerVersion,
  };
  return Object.assign(policy, { [CONTEXT]: context });
}

/** Whether a value is a policy or a router, from this copy of the package or another. */
export const isPolicy = (value: unknown): value is Policy => CONTEXT in Object(value);

export const getPolicyContext = (policy: Policy): PolicyContext =>
  Object(policy)[CONTEXT] ?? throwError('Expected a router from createRouterFromTools, or a policy from createPolicy.');
