import * as ai from 'ai';
import { SDK_MAJOR } from './model.js';

const { generateText, streamText, stepCountIs, convertToModelMessages, readUIMessageStream } = ai as any;

export const Agent = SDK_MAJOR === 5 ? (ai as any).Experimental_Agent : (ai as any).ToolLoopAgent;

const withDefaults = (settings) => ({ stopWhen: stepCountIs(50), ...settings });

const rethrow = ({ error }) => {
  throw error;
};

/** The SDK's loop APIs. All resolve to the steps, and the messages to add to the history. */
export const loops = {
  async generateText(settings) {
    return summarizeResult(await generateText(withDefaults(settings)));
  },
  async streamText(settings) {
    const result = streamText({ onError: () => {}, ...withDefaults(settings) });
    for await (const part of result.fullStream) if (part.type === 'error') rethrow(part);
    return summarizeResult(result);
  },
  async ToolLoopAgent({ prompt, messages, abortSignal, ...settings }: any) {
    return summarizeResult(await new Agent(withDefaults(settings)).generate({ prompt, messages, abortSignal }));
  },
};

async function summarizeResult(result) {
  const messages = SDK_MAJOR === 7 ? await result.responseMessages : (await result.response).messages;
  return { steps: await result.steps, text: await result.text, messages };
}

/** One request of a chat, as `useChat` makes it: UI messages in, and out again as JSON with the reply added. */
export async function sendChatRequest(uiMessages, settings) {
  const messages = await convertToModelMessages(uiMessages, { tools: settings.tools });
  const stream = streamText({ ...withDefaults(settings), messages }).toUIMessageStream({
    originalMessages: uiMessages,
  });
  const continued = uiMessages.at(-1).role === 'assistant' ? structuredClone(uiMessages.at(-1)) : undefined;
  let reply;
  for await (reply of readUIMessageStream({ stream, message: continued }));
  return JSON.parse(JSON.stringify([...(continued ? uiMessages.slice(0, -1) : uiMessages), reply]));
}

export const createUiUserMessage = (text) => ({ id: `user-${text}`, role: 'user', parts: [{ type: 'text', text }] });

export const createUserMessage = (content) => ({ role: 'user', content });
