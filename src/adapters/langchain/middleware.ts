import { AIMessage } from '@langchain/core/messages';
import { type AgentMiddleware, createMiddleware, ToolInvocationError } from 'langchain';
import { ToolRouteViolation } from '../../reporting/violation.js';
import { isPolicy } from '../../runtime/policy.js';
import type { RunOptions } from '../../runtime/run-options.js';
import { throwError } from '../../support/errors.js';
import { toCanonicalJson } from '../../support/json.js';
import { applyDecision } from '../approval-decision.js';
import { validateProviderTool } from '../provider-tool.js';
import { getCompiledPolicy, type RunSource, resolveRun } from '../run-source.js';
import { runInToolBody } from '../subagent.js';
import { createApprovalHooks } from './approval.js';
import { getApprovalRequests } from './approval-requests.js';
import { createErrorMessage, formatToolError, isInterrupt, runAttempts } from './attempts.js';
import { InvocationRegistry, type Runtime } from './invocations.js';
import { parseInput } from './parse-input.js';

type Options = Omit<RunOptions, 'state'>;

/** The options of each conversation's run, or a function that reads them from the runtime. `id` is the `thread_id` by default. */
export type MiddlewareOptions<CONTEXT = unknown> = Options | ((runtime: Runtime<CONTEXT>) => Options);

/**
 * A middleware for `createAgent` that runs only legal calls. List it after any that changes a call's input. Each request's
 * run is read from the messages, or kept in `store`.
 *
 * @example
 * const agent = createAgent({ model, tools, middleware: [toolRouteMiddleware(policy)] });
 */
export function toolRouteMiddleware<CONTEXT = unknown>(
  source: RunSource,
  options?: MiddlewareOptions<CONTEXT>,
): AgentMiddleware {
  const policy = getCompiledPolicy(source, options);
  const invocations = new InvocationRegistry((runtime) => {
    const runOptions = typeof options === 'function' ? options(runtime as Runtime<CONTEXT>) : options;
    const id = runOptions?.id ?? runtime.configurable?.thread_id?.toString();
    if (runOptions?.store && !id)
      throwError('A run with a store needs an id. Invoke the agent with `configurable.thread_id`.');
    return { run: resolveRun(source, { ...runOptions, id }), isPersistent: !!runOptions?.store || !isPolicy(source) };
  });
  const approvalHooks = policy.rules.some(({ mode }) => mode === 'ask') ? createApprovalHooks(invocations) : undefined;

  return createMiddleware({
    name: 'ToolRouteMiddleware',
    ...approvalHooks,
    ...(policy.rules.some(({ shared }) => shared) && {
      wrapModelCall(request, handler) {
        // A provider's tool is a plain definition, with a `name` or only a `type`.
        for (const { invoke, name, type } of request.tools.map(Object)) {
          if (!invoke) validateProviderTool(policy.tools.get(name ?? type));
        }
        return approvalHooks ? approvalHooks.wrapModelCall(request, handler) : handler(request);
      },
    }),

    async wrapToolCall(request, handler) {
      const { toolCall, state, runtime } = request;
      const { name, id } = toolCall;
      const response = invocations.getResponse(state.messages, runtime as Runtime);
      const tool = policy.tools.get(name);
      const callHandler: typeof handler = (toolRequest) => runInToolBody(response.run, () => handler(toolRequest));
      try {
        if (!tool) return await callHandler(request);
        const reply = state.messages.findLast(AIMessage.isInstance);
        const decision = getApprovalRequests(reply).find((it) => it.id === id)?.answer;
        const call = await response.addCall(tool, id, () => parseInput(request.tool, toolCall), !!decision);
        const denial = decision && (await applyDecision(call, decision));
        if (denial) return createErrorMessage(name, id, denial);

        const approved = !!decision && decision.input === toCanonicalJson(toolCall.args);
        return await runAttempts(response, call, { approved, signal: runtime.signal }, request.tool, (guardedTool) =>
          callHandler({ ...request, tool: guardedTool }),
        ).catch(async (error) => {
          if (approved && isInterrupt(error)) await response.renewApproval(call);
          throw error;
        });
      } catch (error) {
        // Once any middleware wraps tool calls, LangChain ends the run on an error that the model would have read.
        if (Object(error).is_bubble_up || ToolInvocationError.isInstance(error) || runtime.signal?.aborted) throw error;
        return createErrorMessage(
          name,
          id,
          ToolRouteViolation.isInstance(error) ? error.message : formatToolError(error),
        );
      }
    },
  });
}
