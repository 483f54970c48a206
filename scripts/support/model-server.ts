import { randomUUID } from 'node:crypto';
import { type LoopbackServer, serveJson } from './json-server.ts';

/** The body of an OpenAI chat completion request. */
export interface ChatRequest {
  model: string;
  stream?: boolean;
  messages: { role: string; content: string | null; tool_calls?: { function: { name: string } }[] }[];
  tools?: { function: { name: string } }[];
}

export type ScriptedCall = string | { tool: string; input?: unknown; id?: string };

/** One model response: text, a call, or several calls at once. `undefined` means the text "done". */
export type Reply = { text: string } | ScriptedCall | ScriptedCall[] | undefined;

/** @param step How many responses the model has given since the last user message. */
export type Script = (request: ChatRequest, step: number) => Reply | Promise<Reply>;

export interface ModelServer extends LoopbackServer {
  /** For `createOpenAI({ baseURL, apiKey }).chat(anyName)`. */
  readonly baseURL: string;
  readonly requests: (ChatRequest & { authorization: string | undefined })[];
}

/** Reads the replies from the last user message, a JSON array, so that each chat supplies its own script. */
export const scriptFromPrompt: Script = ({ messages }, step) =>
  JSON.parse(messages.findLast(({ role }) => role === 'user')?.content ?? '[]')[step];

function toMessage(reply: Reply = { text: 'done' }): { content: string } | { tool_calls: object[] } {
  if (typeof reply === 'object' && 'text' in reply) return { content: reply.text };
  return {
    tool_calls: [reply].flat().map((call, index) => {
      const { tool, input = {}, id = `call_${randomUUID()}` } = typeof call === 'string' ? { tool: call } : call;
      return { index, id, type: 'function', function: { name: tool, arguments: JSON.stringify(input) } };
    }),
  };
}

/**
 * A loopback model that implements OpenAI's chat completions API, streamed or not. A reply depends on its request alone,
 * so one server can serve any number of concurrent chats.
 *
 * @example
 * const model = await startModelServer((_request, step) => ['search', ['review', 'commit'], { text: 'Done.' }][step]);
 */
export async function startModelServer(script: Script = scriptFromPrompt): Promise<ModelServer> {
  const requests: ModelServer['requests'] = [];
  const server = await serveJson<ChatRequest>(async (request, { url, headers }, response) => {
    if (url !== '/v1/chat/completions') throw new Error(`Only /v1/chat/completions is served, not ${url}.`);
    requests.push({ ...request, authorization: headers.authorization });
    const turn = request.messages.slice(request.messages.findLastIndex(({ role }) => role === 'user') + 1);
    const step = turn.filter(({ role }) => role === 'assistant').length;
    const message = { role: 'assistant', ...toMessage(await script(request, step)) };
    const finish_reason = 'content' in message ? 'stop' : 'tool_calls';
    const serializeCompletion = (choice: object): string =>
      JSON.stringify({ id: 'scripted', created: 0, model: request.model, choices: [{ index: 0, ...choice }] });

    if (!request.stream) return response.end(serializeCompletion({ message, finish_reason }));
    response.setHeader('content-type', 'text/event-stream');
    for (const data of [
      serializeCompletion({ delta: message }),
      serializeCompletion({ delta: {}, finish_reason }),
      '[DONE]',
    ]) {
      response.write(`data: ${data}\n\n`);
    }
    return response.end();
  });
  return { ...server, baseURL: `${server.url}/v1`, requests };
}
