// Lists and resolves calls in doubt.

import { type CallResult, readOutput } from '../engine/outcome.js';
import { type CallRecord, findOpenCalls, isInDoubt, isRestricted, isUnstarted } from '../engine/state.js';
import type { Tool } from '../rules/rule.js';
import { decodeValues } from '../rules/values.js';
import { getSharedClient, type RunStore } from '../storage/run-store.js';
import type { CallInDoubt, InDoubtPage } from '../storage/shared-protocol.js';
import { throwError } from '../support/errors.js';
import { validateExactShape, validateShape } from '../support/shape.js';
import type { RunContext } from './run-context.js';

export interface ListOptions {
  /** The store that holds the shared records. */
  readonly store: RunStore;
  /** The page size, 100 by default. */
  readonly limit?: number | undefined;
  readonly cursor?: string | undefined;
}

export interface ResolveOptions {
  /** What the body would have returned, for `remember`, `nextWhen`, `describeResult` and bound output paths. */
  readonly output?: unknown;
}

export async function listSharedCallsInDoubt(options: ListOptions): Promise<InDoubtPage> {
  validateExactShape(options, { store: 'object', 'limit?': 'number', 'cursor?': 'string' }, 'listInDoubt options');
  const { store, limit = 100, cursor } = options;
  if (!limit || limit % 1) throwError('listInDoubt options.limit: expected a whole number, 1 or more.');
  const client =
    getSharedClient(store) ?? throwError('listInDoubt options.store holds no shared records. Pass the `sharedStore`.');
  return client.listInDoubt({ limit, cursor });
}

export function listCallsInDoubt({ policy, manager }: RunContext): CallInDoubt[] {
  const now = Date.now();
  return findOpenCalls(manager.getLoadedState(), (call) => isInDoubt(call, now) && isRestricted(policy, call)).map(
    ({ token, tool, id, values, time }) => ({ token, tool, toolCallId: id, values: decodeValues(values), time }),
  );
}

export async function resolveCall(
  run: RunContext,
  call: { readonly token: string; readonly recordKeys?: readonly string[] },
  outcome: 'succeeded' | 'failed',
  options: ResolveOptions = {},
): Promise<void> {
  validateShape(
    call,
    { token: 'string', 'recordKeys?': ['string'] },
    'run.resolve takes a call of run.inDoubt, and its argument',
  );
  validateExactShape(options, { 'output?': 'any' }, 'run.resolve options');
  if (outcome !== 'succeeded' && outcome !== 'failed') throwError("run.resolve: expected 'succeeded' or 'failed'.");
  const { policy, manager, persistence, sharedClient } = run;
  const { token } = call;
  await run.ensureLoaded();
  // A process may die between a call's shared reservations and the write of its start, so an unstarted one is ignored.
  const findStarted = (tokens: readonly string[]): CallRecord | undefined =>
    findOpenCalls(manager.state, (other) => !isUnstarted(other) && tokens.includes(other.token))[0];
  // The call may have been written since this run was loaded.
  if (!findStarted([token])) await persistence.reload();
  let record = findStarted([token]);
  const getResult = (name: string): CallResult =>
    createResolution(policy.tools.get(name), outcome, decodeValues(record?.values), options);

  const recordKeys = record ? record.recordKeys : call.recordKeys;
  if (recordKeys && !sharedClient)
    throwError('run.resolve: that call holds shared reservations. Give the run its `sharedStore`.');
  const attempts =
    recordKeys || !record
      ? await sharedClient?.resolve({ token, recordKeys, tool: record?.tool, getResult })
      : undefined;
  if (!attempts && !(record && isInDoubt(record, Date.now())))
    throwError("That call is not in doubt: it is waiting, running within its lease, settled, or another run's.");
  // `listInDoubt` gives the token of a first attempt, and the run keeps that of its latest retry.
  record ??= findStarted(attempts ?? []);
  if (!record) return;
  const result = getResult(record.tool);
  const recorded = manager.dispatch({
    type: 'settle',
    call: record,
    result,
    time: record.time,
    resolvedTokens: attempts ?? [token],
  });
  await persistence.commit();
  if (recorded?.fault) {
    const fix = 'Resolve it again without `output`, or with one that it can read';
    throwError(`run.resolve: the call stays in doubt in its run, because remember() threw. ${fix}.`, {
      cause: recorded.fault.error,
    });
  }
}

/** @param values The call's bound values, which are all that `remember` can be given of its input. */
function createResolution(
  tool: Tool | undefined,
  outcome: 'succeeded' | 'failed',
  values: Record<string, unknown>,
  { output }: ResolveOptions,
): CallResult {
  // Without an output, `nextWhen` allows nothing.
  if (!tool || output === undefined) return { outcome, next: tool?.definition.nextWhen && [] };
  const input: Record<string, unknown> = {};
  for (const [path, segments] of tool.reads.input) {
    if (!(path in values)) continue;
    let parent = input;
    for (const segment of segments.slice(0, -1)) {
      parent[segment] ??= {};
      parent = parent[segment] as typeof input;
    }
    parent[segments.at(-1) as string] = values[path];
  }
  return readOutput(tool, input, output, outcome);
}
