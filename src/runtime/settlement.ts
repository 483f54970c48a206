// Records a call's outcome in its run and its shared records.

import { getMode } from '../engine/evaluate.js';
import type { CallResult } from '../engine/outcome.js';
import { getFactWrites, getLaterResults } from '../engine/remember.js';
import { type CallRecord, isRestricted } from '../engine/state.js';
import type { Tool } from '../rules/rule.js';
import type { SharedCall } from '../storage/shared-protocol.js';
import { createError, summarizeError } from '../support/errors.js';
import type { RunContext, StepContext } from './run-context.js';
import { isActive, type ScheduledCall } from './scheduler.js';
import { getSharedRules, openSharedCall } from './shared-rules.js';

/** Returns the result as the run recorded it. */
export function recordResult(step: StepContext, tool: Tool, call: CallRecord, result: CallResult): CallResult {
  const { run } = step;
  const overtakenBy = tool.definition.remember && getLaterResults(step.state, call.index);
  const recorded =
    run.manager.dispatch({ type: 'settle', call, result, time: Date.now(), overtakenBy }, step.state) ?? result;
  if (recorded.fault) {
    const cause = summarizeError(recorded.fault.error);
    run.reporter.warn(
      `[ToolRoute] A rule could not read the result of '${tool.name}', so the call unlocks nothing. It threw: ${cause}`,
    );
  }
  if (recorded.outcome === 'doubt' && isRestricted(run.policy, call)) run.reporter.countCallInDoubt(tool.name);
  return recorded;
}

/** Resolves when `writes` have, or at once if the host flushes them at the end of its request. */
export async function awaitOrDefer({ run, defersWrites }: StepContext, writes: Promise<unknown>): Promise<void> {
  if (defersWrites?.()) run.persistence.trackWrite(writes);
  else await writes;
}

/**
 * Saves the result of a call whose body ran. If it restricts nothing, a later write may carry it, and if no rule reads
 * it, it needs no write.
 *
 * @param mayBeStored Whether a write may have the call as open.
 */
export function saveResult(
  step: StepContext,
  tool: Tool,
  result: CallResult,
  sharedCall: SharedCall | undefined,
  mayBeStored: boolean,
): Promise<void> {
  const { persistence } = step.run;
  if (!persistence.hasStore && !sharedCall) return Promise.resolve();
  if (!tool.isDurable && step.defersWrites?.()) {
    if (tool.isReferenced || mayBeStored) persistence.saveLater();
    return Promise.resolve();
  }
  return awaitOrDefer(
    step,
    sharedCall ? Promise.all([persistence.save(), sharedCall.settle(result)]) : persistence.save(),
  );
}

/** Saves a denial, or the result from a client or a provider. Neither was reserved, so it is never deferred. */
export async function saveUnstartedResult(
  run: RunContext,
  tool: Tool,
  call: CallRecord,
  result: CallResult,
): Promise<void> {
  const isCountedDenial = result.outcome === 'denied' && tool.rules.some(({ shared }) => shared?.attempts === true);
  await Promise.all([run.persistence.save(), isCountedDenial && openSharedCall(run, tool, call)?.settle(result)]);
  const [unreserved] = result.outcome === 'succeeded' ? getSharedRules(tool, call) : [];
  if (!unreserved) return;
  const error = createError(
    `call.end(): '${tool.name}' ran without call.start(), so the shared rule '${unreserved.id}' has no count of it.`,
  );
  run.reporter.warn(error.message);
  if (unreserved.mode !== 'warn') throw error;
}

/** Waits in the two cases where recording a result before earlier calls of its step would let timing change a verdict. */
export function waitToSettle(step: StepContext, call: ScheduledCall, { data }: CallResult): Promise<void> | undefined {
  const { run } = step;
  const { tool, record } = call;
  const isWarned = !!getMode(record);
  if (!isWarned && !tool.definition.remember) return undefined;
  const earlier = [...step.calls.values()].filter((other) => other.record.index < record.index && isActive(other));

  // A warned or approved call may exhaust a limit that an earlier call, still waiting to start, would have passed.
  const limited = earlier.filter(
    (other) => isWarned && other.tool.rules.some(({ limit }) => limit && limit.matches.length > 1),
  );
  // Its `remember` may throw only because an earlier call's facts are still missing.
  let writers = earlier.filter((other) => other.tool.definition.remember);
  try {
    if (writers.length && data)
      getFactWrites(tool, data.input, data.output, [run.serverFacts, run.manager.state.facts]);
    writers = [];
  } catch {}
  const isClear = (): boolean => !limited.some(({ status }) => status === 'starting') && !writers.some(isActive);
  return run.scheduler.waitUntil(isClear, (run.leaseEnd ?? Infinity) - Date.now());
}
