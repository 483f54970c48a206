import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { serveJson } from '../../scripts/support/json-server.ts';

/** A call is `{ tool, input, id }`. `rawInput` replaces its arguments, and a `raw` block or item is sent as it is. */
const getArguments = ({ input = {}, rawInput }: any) => rawInput ?? JSON.stringify(input);

const message = (calls, id) => ({
  id,
  type: 'message',
  role: 'assistant',
  model: 'scripted',
  content: calls.length
    ? calls.map(({ raw, id, tool, input = {} }) => raw ?? { type: 'tool_use', id, name: tool, input })
    : [{ type: 'text', text: 'done' }],
  stop_reason: calls.some(({ raw }) => !raw) ? 'tool_use' : 'end_turn',
  usage: { input_tokens: 1, output_tokens: 1 },
});

const response = (calls, id, { previous_response_id }) => ({
  id,
  object: 'response',
  previous_response_id,
  output: calls.map(
    (call) =>
      call.raw ?? { type: 'function_call', id: 'fc', call_id: call.id, name: call.tool, arguments: getArguments(call) },
  ),
});

function completion(calls, id) {
  const tool_calls = calls.map((call) => ({
    id: call.id,
    type: 'function',
    function: { name: call.tool, arguments: getArguments(call) },
  }));
  const fields = calls.length ? { content: null, tool_calls } : { content: 'done' };
  return { id, choices: [{ index: 0, message: { role: 'assistant', ...fields } }] };
}

/** A call's `before` delays the end of its block, which is when an eager runner starts the call before it. */
async function stream({ content, stop_reason, ...rest }, calls, out) {
  const send = (type, fields = {}) => out.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  out.setHeader('content-type', 'text/event-stream');
  send('message_start', { message: { ...rest, content: [] } });
  for (const [index, block] of content.entries()) {
    send('content_block_start', { index, content_block: block });
    await calls[index]?.before?.();
    send('content_block_stop', { index });
  }
  send('message_delta', { delta: { stop_reason }, usage: { output_tokens: 1 } });
  send('message_stop');
  out.end();
}

/** A loopback model that implements Anthropic's API and both of OpenAI's. It returns its steps, and then the text "done". */
export async function startProviders() {
  const requests: any[] = [];
  let steps: any[][] = [];
  let ids = 0;
  const server = await serveJson<any>((body, { url = '' }, out) => {
    requests.push(body);
    const calls = (steps.shift() ?? []).map((call) => ({
      id: `call_${++ids}`,
      ...(call.trim ? { tool: call } : call),
    }));
    const write = url.includes('messages') ? message : url.includes('responses') ? response : completion;
    const reply: any = write(calls, `reply_${++ids}`, body);
    return body.stream ? stream(reply, calls, out) : out.end(JSON.stringify(reply));
  });
  const options = { baseURL: server.url, apiKey: 'none', maxRetries: 0 };
  return {
    ...server,
    requests,
    anthropic: new Anthropic({ ...options, openTelemetry: false }),
    openai: new OpenAI(options),
    runScript(script: any[][]) {
      steps = [...script];
      requests.length = 0;
    },
  };
}
