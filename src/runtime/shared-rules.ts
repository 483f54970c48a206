// Connects a call to the records of its shared rules.

import { findEarlierAttempts } from '../engine/retry.js';
import type { CallRecord } from '../engine/state.js';
import type { Rule, Tool } from '../rules/rule.js';
import type { SharedCall, SharedVerdict } from '../storage/shared-protocol.js';
import { createError, createRedactedError, getErrorDetail } from '../support/errors.js';
import type { RunContext } from './run-context.js';

export const createIdempotencyKey = (): string => crypto.getRandomValues(new Uint8Array(16)).toHex();

export const getSharedRules = ({ rules }: Tool, { targets }: CallRecord): Rule[] =>
  rules.filter(({ shared, target }) => shared && targets.includes(target));

/** Returns `undefined` if no shared rule applies. It throws if one that can block lacks its store or a key. */
export function openSharedCall(
  run: RunContext,
  tool: Tool,
  call: CallRecord,
  idempotencyKey?: string,
): SharedCall | undefined {
  const { sharedClient, reporter, manager, persistence, keysHash, options } = run;
  const { keys = {}, id: runId } = options;
  const rules = getSharedRules(tool, call).filter(({ id, mode, shared }) => {
    const missingKey = shared?.per.find((name) => !Object.hasOwn(keys, name) || !keys[name]);
    if (sharedClient && !missingKey) return true;
    const error = createError(
      sharedClient
        ? `The rule '${id}' needs the run option keys.${missingKey}. Pass createRun({ keys: { ${missingKey} } }).`
        : `The rule '${id}' needs a store that holds shared records. Give the run a \`store\` or \`sharedStore\` from toolroute/sqlite, /postgres or /redis, or d1Store.`,
    );
    reporter.warn(error.message);
    if (mode !== 'warn') throw error;
    return false;
  });
  if (!rules.length) return undefined;
  return sharedClient?.openCall({
    call,
    rules,
    keys,
    keysHash,
    runId,
    idempotencyKey,
    leaseMs: Math.min(manager.leaseMs, Number.MAX_SAFE_INTEGER),
    earlierAttempts: findEarlierAttempts(manager.state, tool, call, Date.now(), false).map(({ token }) => token),
    warn: (line) => reporter.warn(line),
    trackWrite: (write, isRetry) => persistence.trackWrite(write, isRetry),
  });
}

/** Logs a failure of the shared store. It throws unless the call's shared rules only warn. */
export function handleSharedFailure(
  { reporter }: RunContext,
  tool: Tool,
  call: CallRecord,
  error: unknown,
): SharedVerdict {
  reporter.warn(`[ToolRoute] The store could not reserve a shared record: ${getErrorDetail(error)}`);
  if (getSharedRules(tool, call).some(({ mode }) => mode !== 'warn'))
    throw createRedactedError('reserve a shared record');
  return { failures: [] };
}
