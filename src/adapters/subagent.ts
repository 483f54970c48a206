// A conversation that starts in a tool's body is a subagent's, whatever its host, policy and run. A model wrote its prompt.

import type { HostRun } from '../runtime/host-run.js';
import { getCurrentScope, runInScope } from './ai-sdk/scope.js';

/** The key of the scope that all routers and hosts share. */
const TOOL_BODY = {};

/** A task that outlives `body`, such as a queue worker, may serve other users, so it then gets no user text. */
export function runInToolBody<T>(parent: HostRun, body: () => T): T {
  const scope: { parent: Pick<HostRun, 'userTexts'> } = { parent };
  const result = runInScope(TOOL_BODY, scope, body);
  function expire(value: unknown): void {
    const isStreaming = Symbol.asyncIterator in Object(value) || Object(value).done === false;
    if (!isStreaming) scope.parent = { userTexts: [] };
  }
  if (result instanceof Promise) result.then(expire, expire);
  else expire(result);
  return result;
}

/** As `run.recordUserTexts`, but a subagent gets its parent's texts instead of those of `readTexts`. */
export const recordUserTexts = (run: HostRun, readTexts: () => Iterable<string | undefined>): boolean =>
  run.recordUserTexts(() => getCurrentScope(TOOL_BODY).parent?.userTexts ?? readTexts());
