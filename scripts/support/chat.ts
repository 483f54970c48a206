import { DefaultChatTransport, readUIMessageStream, type UIMessage } from 'ai';

export const userMessage = (text: string): UIMessage => ({
  id: crypto.randomUUID(),
  role: 'user',
  parts: [{ type: 'text', text }],
});

/**
 * One request of a chat, as `useChat` makes it. Resolves to the messages with the streamed reply added, or, after an
 * approval or a client-side tool, with the last one continued.
 *
 * @example
 * const messages = await sendChat(`${worker.url}/chat`, [userMessage('Fix the typo.')]);
 */
export async function sendChat(
  api: string,
  messages: UIMessage[],
  fetch: typeof globalThis.fetch = globalThis.fetch,
): Promise<UIMessage[]> {
  const stream = await new DefaultChatTransport({ api, fetch }).sendMessages({
    chatId: 'chat',
    messages,
    trigger: 'submit-message',
    messageId: undefined,
    abortSignal: undefined,
  });
  const previousMessages = structuredClone(messages);
  const message = previousMessages.at(-1)?.role === 'assistant' ? previousMessages.pop() : undefined;
  let reply = message;
  for await (reply of readUIMessageStream({ stream, message, terminateOnError: true }));
  if (!reply) throw new Error(`${api} streamed no message.`);
  return [...previousMessages, { ...reply, id: reply.id || crypto.randomUUID() }];
}
