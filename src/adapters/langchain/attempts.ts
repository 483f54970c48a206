// Guards each invocation of a tool, since a later middleware, such as `toolRetryMiddleware`, may invoke it repeatedly.

import { ToolMessage } from '@langchain/core/messages';
import { ToolInvocationError } from 'langchain';
import { NO_EFFECT, readLiveResult } from '../../history/results.js';
import type { RecordedResult } from '../../replay/transcript.js';
import type { StartOptions } from '../../runtime/admission.js';
import type { HostCall } from '../../runtime/call.js';
import type { AgentResponse } from './response.js';

interface InvokableTool {
  invoke(input: unknown, config?: object): Promise<unknown>;
}

/** LangGraph runs a tool that interrupts again from its start, so such a tool must have no effect before that point. */
export const isInterrupt = (error: unknown): boolean => error instanceof Error && 'interrupts' in error;

/** The text that an agent with no middleware sends the model for a tool's error. */
export const formatToolError = (error: unknown): string => `${error}\n Please fix your mistakes.`;

export const createErrorMessage = (name: string, id: string | undefined, content: string): ToolMessage =>
  new ToolMessage({ content, name, tool_call_id: id ?? '', status: 'error' });

/**
 * Starts `firstCall`, and calls `next` with a copy of `tool` that gets the idempotency key and evaluates each retry as a
 * new call.
 */
export async function runAttempts<TOOL extends object | undefined, RESULT>(
  response: AgentResponse,
  firstCall: HostCall,
  options: StartOptions,
  tool: TOOL,
  next: (tool: TOOL) => RESULT | Promise<RESULT>,
): Promise<RESULT> {
  let latest: { call: HostCall; result: Promise<unknown> } | undefined;

  async function invoke(input: unknown, config?: object): Promise<unknown> {
    const previous = latest;
    const call = previous ? response.addRetry(firstCall) : firstCall;
    if (previous) {
      try {
        await call.start({ ...options, approved: options.approved && previous.call.outcome === 'failed' });
      } catch {
        // A refusal in the messages would read as a call that never ran, so the model gets the previous result.
        return previous.result.catch((error) =>
          createErrorMessage(call.tool.name, call.record.id, formatToolError(error)),
        );
      }
    }
    const { idempotencyKey } = call;
    const result = settleCall(call, () => (tool as InvokableTool).invoke(input, { ...config, idempotencyKey }));
    latest = { call, result };
    return result;
  }

  await firstCall.start(options);
  // A later middleware may supply the tool or return a result itself. Its result then settles the call.
  const guardedTool =
    tool && new Proxy(tool, { get: (target, key) => (key === 'invoke' ? invoke : Reflect.get(target, key)) });
  try {
    return await settleCall(
      firstCall,
      async () => next(guardedTool),
      () => !latest,
    );
  } catch (error) {
    // This error reads as a call that never ran, but after `invoke` it may come from a tool that the body called.
    throw latest && ToolInvocationError.isInstance(error) ? error.toolError : error;
  }
}

/** Runs `body`, and records its outcome for `call` if `shouldSettle` then holds. */
async function settleCall<RESULT>(
  call: HostCall,
  body: () => Promise<RESULT>,
  shouldSettle = () => true,
): Promise<RESULT> {
  let result: RESULT;
  try {
    result = await body();
  } catch (error) {
    if (shouldSettle()) await (isInterrupt(error) ? call.endAs(NO_EFFECT) : call.fail(error));
    throw error;
  }
  if (shouldSettle()) await call.endAs(readToolResult(result));
  return result;
}

function readToolResult(result: unknown): RecordedResult {
  // A tool may return a `Command`, with its result among the messages that it adds.
  const message = [result, Object(result).update?.messages].flat().findLast(ToolMessage.isInstance);
  if (message) return message.status === 'error' ? { kind: 'threw' } : readLiveResult(message.content);
  return Object(result).lg_name === 'Command' ? { kind: 'unrecorded' } : readLiveResult(result);
}
