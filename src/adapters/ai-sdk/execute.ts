import type { Tool } from '../../rules/rule.js';
import type { HostCall } from '../../runtime/call.js';
import { createBodyScope, type Route } from './resolve-caller.js';
import { type CallOptions, callExecute, type Execute, getSdkTool } from './sdk-tool.js';
import { getCallRegistry, type StepCallRegistry } from './step-call-registry.js';
import { isStream, markProgress, trackStream } from './stream.js';

/** Puts a tool's `execute` behind the guard. */
export function guardExecute(route: Route, tool: Tool, execute: Execute): Execute {
  /** Runs the body of an admitted call, and records how it ends. */
  function runBody(
    { caller, length }: StepCallRegistry,
    call: HostCall,
    input: unknown,
    options?: CallOptions,
  ): unknown {
    const { idempotencyKey } = call;
    const inside = createBodyScope(route.dispatcher, caller, call.record.token);
    try {
      const result = inside(() =>
        callExecute(getSdkTool(tool), execute, input, idempotencyKey ? { ...options, idempotencyKey } : options),
      );
      if (!isStream(result)) return call.runBody(() => result);
      const values = trackStream(call, result, inside, options?.abortSignal);
      // The next request may have no state but the messages.
      return length && !caller.session.run.isPersistent ? markProgress(values) : values;
    } catch (error) {
      return call.runBody(() => Promise.reject(error));
    }
  }

  /** Resolves to a function that runs the body, once it may. With nothing to wait for, returns that at once. */
  function start(
    response: StepCallRegistry,
    input: unknown,
    options?: CallOptions,
  ): Promise<() => unknown> | (() => unknown) {
    function begin(): Promise<() => unknown> | (() => unknown) {
      const { call, approved } = response.claim(tool, input, options?.toolCallId);
      const body = (): unknown => runBody(response, call, input, options);
      return call.begin({ approved, signal: options?.abortSignal })?.then(() => body) ?? body;
    }
    return response.ready?.then(begin) ?? begin();
  }

  if ((execute as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === 'AsyncGeneratorFunction') {
    // A default is evaluated at the call, unlike a generator's body, so it sees the caller's scope.
    return async function* (
      input: unknown,
      options?: CallOptions,
      response = getCallRegistry(route, options?.messages),
    ) {
      const body = await start(response, input, options);
      yield* body() as AsyncIterable<unknown>;
    };
  }

  return (input, options) => {
    try {
      const body = start(getCallRegistry(route, options?.messages), input, options);
      return typeof body === 'function' ? body() : body.then((run) => getLastValue(run()));
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

/** A call that had to wait has returned a promise, too soon to know that its body would return a stream. */
async function getLastValue(result: unknown): Promise<unknown> {
  if (!isStream(result)) return result;
  let last: unknown;
  for await (last of result);
  return last;
}
