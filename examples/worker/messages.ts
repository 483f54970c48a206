import { convertToModelMessages, type ModelMessage, type ToolSet, validateUIMessages } from 'ai';

const MAX_BODY_MB = 4;

/** A chat request's messages, or the response that refuses it. The SDK's errors quote the body, so none is passed on. */
export async function readMessages(request: Request, tools: ToolSet): Promise<ModelMessage[] | Response> {
  let byteCount = 0;
  const isTooLarge = (): boolean => byteCount > MAX_BODY_MB * 1e6;
  // Counted as it arrives, since a body need not state its length.
  const sizeLimiter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      byteCount += chunk.length;
      if (isTooLarge()) controller.terminate();
      else controller.enqueue(chunk);
    },
  });

  try {
    const body = await new Response(request.body?.pipeThrough(sizeLimiter)).json();
    const messages = await validateUIMessages({ messages: body.messages });
    const history = await convertToModelMessages(messages, { tools, ignoreIncompleteToolCalls: true });
    const isChat = history.some(({ role }) => role === 'user') && history.every(({ role }) => role !== 'system');
    if (isChat && !isTooLarge()) return history;
  } catch {}
  return isTooLarge()
    ? new Response(`The body is over ${MAX_BODY_MB} MB.`, { status: 413 })
    : new Response('Expected JSON with the UI messages of a user and an assistant in `messages`.', { status: 400 });
}
