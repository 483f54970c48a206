import { AIMessage, type BaseMessage } from '@langchain/core/messages';
import type { TranscriptEvent } from '../../replay/transcript.js';
import type { ApprovalDecision } from '../approval-decision.js';

/** A call that needs approval. `answer` has the decision, and the input that the person saw. It is stored JSON. */
export interface ApprovalRequest {
  readonly id: string | undefined;
  readonly description: string;
  readonly answer?: ApprovalDecision & { readonly input: string | undefined };
}

/** They are saved with the reply, since the graph may stop again before its calls run, and resume in another process. */
export const getApprovalRequests = (reply: BaseMessage | undefined): ApprovalRequest[] =>
  Object(reply?.response_metadata).toolroute ?? [];

/** Returns a copy, since a cache may give other conversations the same reply. */
export function attachApprovalRequests(reply: AIMessage, toolroute: ApprovalRequest[]): AIMessage {
  const { id, name, content, tool_calls, invalid_tool_calls, usage_metadata, additional_kwargs } = reply;
  const fields = { id, name, content, tool_calls, invalid_tool_calls, usage_metadata, additional_kwargs };
  return new AIMessage({ ...fields, response_metadata: { ...reply.response_metadata, toolroute } });
}

/** Marks every call of a step that needed an approval: they all waited, and an illegal one may have run. */
export function markAskedCalls(events: TranscriptEvent[], messages: readonly BaseMessage[]): TranscriptEvent[] {
  const replies = messages.filter((message): message is AIMessage => getApprovalRequests(message).length > 0);
  if (!replies.length) return events;
  const asked = new Set(replies.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)));
  return events.map((event) => (event.type === 'call' && asked.has(event.id) ? { ...event, asked: true } : event));
}
