// `mode: 'ask'`, as an interrupt in the form of LangChain's own human-in-the-loop middleware.

import { AIMessage } from '@langchain/core/messages';
import type { AgentMiddleware, HITLRequest, HITLResponse } from 'langchain';
import { throwError } from '../../support/errors.js';
import { toCanonicalJson } from '../../support/json.js';
import { needsApproval } from '../approval-decision.js';
import { type ApprovalRequest, attachApprovalRequests, getApprovalRequests } from './approval-requests.js';
import type { InvocationRegistry, Runtime } from './invocations.js';
import { parseInput } from './parse-input.js';

/** The whole step waits for the decisions. These hooks add a node to the graph, so only a policy that asks has them. */
export const createApprovalHooks = (
  invocations: InvocationRegistry,
): Required<Pick<AgentMiddleware, 'wrapModelCall' | 'afterModel'>> => ({
  // Not in `afterModel`, which runs again on resuming: a call might be legal by then, and run though refused.
  async wrapModelCall(request, handler) {
    const reply = await handler(request);
    if (!AIMessage.isInstance(reply) || !reply.tool_calls?.length) return reply;
    const { run, ready, branch } = invocations.registerReply(
      request.state.messages,
      reply,
      request.runtime as Runtime,
    ).invocation;
    try {
      await ready;
    } catch {
      // Each call then fails in `wrapToolCall`.
      return reply;
    }
    const step = run.createStep({ branch });
    const approvalRequests: ApprovalRequest[] = [];
    for (const toolCall of reply.tool_calls) {
      const tool = run.policy.tools.get(toolCall.name);
      if (!tool) continue;
      const agentTool = request.tools.find(({ name }) => name === tool.name);
      const call = await parseInput(agentTool, toolCall).then(
        (input) => step.addCall(tool, input, toolCall.id),
        () => undefined,
      );
      if (call && (await needsApproval(call)))
        approvalRequests.push({ id: toolCall.id, description: `${call.violation}` });
    }
    // A stored run records the calls as waiting, so that each approval is valid once.
    const canInterrupt = !!request.runtime.configurable?.__pregel_checkpointer;
    const shouldWait = run.isPersistent && canInterrupt && approvalRequests.length > 0;
    await Promise.all(step.calls.map((call) => (shouldWait && call.mode !== 'block' ? call.wait() : call.drop())));
    return approvalRequests.length ? attachApprovalRequests(reply, approvalRequests) : reply;
  },

  afterModel({ messages }, runtime) {
    const reply = messages.findLast(AIMessage.isInstance);
    const asked = getApprovalRequests(reply).flatMap(({ id, description }) => {
      const call = reply?.tool_calls?.find((it) => it.id === id);
      return call ? { ...call, description } : [];
    });
    if (!reply || !asked.length) return;

    const request: HITLRequest = {
      actionRequests: asked.map(({ name, args, description }) => ({ name, args, description })),
      reviewConfigs: asked.map(({ name }) => ({ actionName: name, allowedDecisions: ['approve', 'reject'] })),
    };
    let response: HITLResponse | undefined;
    try {
      response = runtime.interrupt?.(request) as HITLResponse | undefined;
    } catch (error) {
      // An interrupt needs a checkpointer, so the calls are blocked.
      if (Object(error).lc_error_code === 'MISSING_CHECKPOINTER') return;
      throw error;
    }
    const decisions = response?.decisions ?? [];
    if (decisions.length !== asked.length || decisions.some(({ type }) => type !== 'approve' && type !== 'reject')) {
      throwError(
        `Resume with { decisions }: { type: 'approve' } or { type: 'reject' } for each of ${asked.length} calls.`,
      );
    }
    const decided = asked.map(({ id, description, args }, index) => {
      const { type, message } = Object(decisions[index]);
      return {
        id,
        description,
        answer: { approved: type === 'approve', reason: message, input: toCanonicalJson(args) },
      };
    });
    return { messages: [attachApprovalRequests(reply, decided)] };
  },
});
