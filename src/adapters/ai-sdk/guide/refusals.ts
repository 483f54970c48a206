// The refusal of a call that never reaches its tool's `execute`, and the end of a loop that is only refused.

import type { Message } from '../../../history/model-messages.js';
import type { CompiledPolicy } from '../../../policy/compile.js';
import { isRefusal } from '../../../reporting/violation.js';
import { type Dispatcher, getPinnedCaller } from '../resolve-caller.js';
import type { ToolCall } from '../session.js';
import type { StepToolSet } from './step-tool-set.js';

interface RepairOptions {
  readonly toolCall: ToolCall;
  /** The step's active tools. */
  readonly tools: object;
  readonly messages: readonly Message[];
  readonly error: Error;
}

export type Repair = (options: RepairOptions) => PromiseLike<ToolCall | null>;

export interface StepResult {
  readonly content: readonly {
    readonly type: string;
    readonly toolName?: string;
    readonly error?: unknown;
    readonly reason?: string;
    readonly toolCallId?: string;
    readonly providerExecuted?: boolean;
  }[];
}

/** The SDK sends the client any call that it can parse, so a withheld call's input is replaced by its refusal. */
export function withholdFromClient<CALL extends ToolCall>(toolSet: StepToolSet, call: CALL): CALL {
  const refusal =
    toolSet.withheld.has(call.toolName) && !toolSet.isGuardExecuted(call.toolName) && toolSet.refuse(call);
  if (!refusal) return call;
  toolSet.stopped.set(call.toolCallId, { input: call.input, refusal });
  return { ...call, input: refusal.message };
}

/** Wraps the app's `repair`, which is never called for a withheld call. That call fails with its refusal. */
export const guardRepair =
  (dispatcher: Dispatcher, repair: Repair | undefined): Repair =>
  async (options) => {
    const { toolCall, tools, messages, error } = options;
    const toolSet = getPinnedCaller(dispatcher, messages)?.toolSet;
    const refuse = (call: ToolCall): Error | undefined =>
      toolSet?.withheld.has(call.toolName) || !Object.hasOwn(tools, call.toolName) ? toolSet?.refuse(call) : undefined;

    const stopped = toolSet?.stopped.get(toolCall.toolCallId);
    const isStopped = stopped?.refusal.message === toolCall.input;
    if (isStopped) toolCall.input = stopped.input;
    let refusal = isStopped ? stopped.refusal : refuse(toolCall);
    if (!refusal) {
      const repaired = (await repair?.(options)) ?? null;
      refusal = repaired?.toolName === toolCall.toolName ? undefined : repaired ? refuse(repaired) : undefined;
      if (!refusal) return repaired;
    }
    // The SDK would wrap an error that is thrown here, and passes on its own, so that becomes the refusal.
    for (const key of Reflect.ownKeys(error)) Reflect.deleteProperty(error, key);
    Object.setPrototypeOf(error, Object.getPrototypeOf(refusal));
    Object.assign(error, refusal, { message: refusal.message });
    return null;
  };

/** Whether the SDK ran a routed tool for one of a step's own calls. */
export function ranRoutedTool({ tools }: CompiledPolicy, { content }: StepResult): boolean {
  const own = content.filter(({ toolName = '', providerExecuted }) => tools.has(toolName) && !providerExecuted);
  const called = new Set(own.flatMap(({ type, toolCallId }) => (type === 'tool-call' ? toolCallId : [])));
  return own.some(({ type, toolCallId }) => type === 'tool-result' && called.has(toolCallId));
}

/** Whether a step made calls and each was blocked, denied for being illegal, or of a routed tool that is not active. */
export function wasAllRefused({ tools }: CompiledPolicy, { content }: StepResult): boolean {
  const calls = content.filter(({ type }) => type === 'tool-call');
  const refused = content.filter(({ type, toolName, error, reason }) =>
    type === 'tool-call'
      ? tools.has(toolName as string) && (error as Error | undefined)?.name === 'AI_NoSuchToolError'
      : isRefusal(error ?? reason) || `${Object(error).message ?? error}`.includes('[ToolRoute] '),
  );
  return calls.length > 0 && refused.length >= calls.length;
}
