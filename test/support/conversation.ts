import { createScriptedModel } from './model.js';
import { PIPELINE } from './routers.js';
import { createUserMessage, loops } from './sdk.js';

/** search, review, commit, where only search may come first. */
export const GATED = { ...PIPELINE, search: { ...PIPELINE.search, entry: true } };

/** A call about one order, for the `REFUNDS` tools. */
export const createOrderCall = (tool, orderId, more = {}) => ({ tool, input: { orderId, ...more } });

/** The parts of one type in all of a request's steps. */
export const findParts = ({ steps }, type) =>
  steps.flatMap(({ content }) => content).filter((part) => part.type === type);

/** A chat through one of the SDK's loops. Its history goes through JSON between requests, as over HTTP. */
export function createConversation(loop = 'generateText') {
  const messages: any[] = [];

  /** Makes a request with the history as it is. */
  async function resume(script, settings) {
    const result = await loops[loop]({ model: createScriptedModel(script), messages: [...messages], ...settings });
    messages.push(...JSON.parse(JSON.stringify(result.messages)));
    return result;
  }

  return {
    messages,
    resume,
    /** Makes a request for a new user message. */
    sendMessage(script, settings) {
      messages.push(createUserMessage(`message ${messages.length}`));
      return resume(script, settings);
    },
    /** Answers each request for approval that the last response made. */
    approve(approved = true) {
      const content = messages
        .findLast(({ role }) => role === 'assistant')
        .content.filter(({ type }) => type === 'tool-approval-request')
        .map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved }));
      messages.push({ role: 'tool', content });
    },
    /** Gives the result of a client-side call. */
    answer(toolName, toolCallId, output = { type: 'text', value: 'done' }) {
      messages.push({ role: 'tool', content: [{ type: 'tool-result', toolName, toolCallId, output }] });
    },
  };
}
