/**
 * The client's side of a chat. `answerPendingCalls` supplies the decisions and results that the calls of the last
 * response wait for, and returns whether there were any. `history` is `messages`, if those are model messages.
 */
import { createUiUserMessage, createUserMessage, sendChatRequest } from '../../support/sdk.js';
import type { Call } from '../host.js';

const roundTripJson = (value) =>
  JSON.parse(JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? `${item}` : item)));

export function modelMessages(loop) {
  const messages: any[] = [];
  return {
    messages: () => [...messages],
    history: () => [...messages],
    addUserMessage: (text) => messages.push(createUserMessage(`Message ${messages.length}: ${text}`)),
    async sendRequest(settings) {
      messages.push(...roundTripJson((await loop({ ...settings, messages: [...messages] })).messages));
    },
    answerPendingCalls(calls: Call[]) {
      const response = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
      const parts = response.flatMap(({ content }) => content);
      const content = calls.flatMap(({ id, tool, kind, approved, output, error }): any[] => {
        const find = (type) => parts.find((part) => part.type === type && part.toolCallId === id);
        const approvalId = find('tool-approval-request')?.approvalId;
        const decision = approvalId ? [{ type: 'tool-approval-response', approvalId, approved }] : [];
        if (kind !== 'client' || find('tool-result') || (approvalId && !approved)) return decision;
        const result = error ? { type: 'error-text', value: 'failed' } : { type: 'json', value: output };
        return [...decision, { type: 'tool-result', toolCallId: id, toolName: tool, output: result }];
      });
      if (content.length) messages.push({ role: 'tool', content });
      return content.length > 0;
    },
  };
}

export function uiMessages() {
  let messages: any[] = [];
  return {
    messages: () => messages,
    history: () => undefined,
    addUserMessage: (text) => messages.push(createUiUserMessage(`Message ${messages.length}: ${text}`)),
    async sendRequest(settings) {
      messages = await sendChatRequest(messages, { ...settings, onError() {} });
    },
    answerPendingCalls(calls: Call[]) {
      const waiting = messages
        .at(-1)
        .parts.filter(({ state }) => ['approval-requested', 'input-available'].includes(state));
      for (const part of waiting) {
        const { kind, approved, output, error } = calls.find(({ id }) => id === part.toolCallId) as Call;
        if (part.approval)
          Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved } });
        if (kind !== 'client' || (part.approval && !approved)) continue;
        Object.assign(
          part,
          error ? { state: 'output-error', errorText: 'failed' } : { state: 'output-available', output },
        );
      }
      return waiting.length > 0;
    },
  };
}
