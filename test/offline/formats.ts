/**
 * One conversation written in each format. A script is a list of `'user'` and steps; a step is a list of calls
 * `{ tool, input, output, fails }`. Ids start again in each step, as some providers' do.
 */
export const FORMATS = {
  openai: createWriter((calls) => [
    {
      role: 'assistant',
      content: null,
      tool_calls: calls.map(({ id, tool, input }) => ({
        id,
        type: 'function',
        function: { name: tool, arguments: JSON.stringify(input) },
      })),
    },
    ...calls.map(({ id, output, fails }) => ({
      role: 'tool',
      tool_call_id: id,
      content: toText(output),
      is_error: fails,
    })),
  ]),

  anthropic: createWriter((calls) => [
    { role: 'assistant', content: calls.map(({ id, tool, input }) => ({ type: 'tool_use', id, name: tool, input })) },
    {
      role: 'user',
      content: calls.map(({ id, output, fails }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: [{ type: 'text', text: toText(output) }],
        is_error: fails,
      })),
    },
  ]),

  responses: createWriter((calls) => [
    ...calls.map(({ id, tool, input }) => ({
      type: 'function_call',
      call_id: id,
      name: tool,
      arguments: JSON.stringify(input),
    })),
    ...calls.map(({ id, output, fails }) => ({
      type: 'function_call_output',
      call_id: id,
      output: toText(fails ? { error: 'no' } : output),
    })),
  ]),

  gemini: createWriter(
    (calls) => [
      { role: 'model', parts: calls.map(({ tool, input }) => ({ functionCall: { name: tool, args: input } })) },
      {
        role: 'user',
        parts: calls.map(({ tool, output, fails }) => ({
          functionResponse: { name: tool, response: fails ? { error: 'no' } : { output } },
        })),
      },
    ],
    { role: 'user', parts: [{ text: 'go' }] },
  ),

  model: createWriter((calls) => [
    { role: 'assistant', content: calls.map((call) => createPart('tool-call', call, { input: call.input })) },
    {
      role: 'tool',
      content: calls.map((call) =>
        createPart('tool-result', call, { output: { type: call.fails ? 'error-json' : 'json', value: call.output } }),
      ),
    },
  ]),

  ui: createWriter(
    (calls) => [
      {
        role: 'assistant',
        parts: calls.map(({ id, tool, input, output, fails }) => ({
          type: `tool-${tool}`,
          toolCallId: id,
          input,
          ...(fails ? { state: 'output-error', errorText: 'no' } : { state: 'output-available', output }),
        })),
      },
    ],
    { role: 'user', parts: [{ type: 'text', text: 'go' }] },
  ),

  steps: createWriter((calls) => [
    {
      content: [
        ...calls.map((call) => createPart('tool-call', call, { input: call.input })),
        ...calls.map((call) => createPart(call.fails ? 'tool-error' : 'tool-result', call, { output: call.output })),
      ],
    },
  ]),
};

function createWriter(step, user: object = { role: 'user', content: 'go' }) {
  const applyDefaults = (call, index) => ({
    id: `c${index}`,
    input: {},
    output: 'ok',
    ...(call.tool ? call : { tool: call }),
  });
  return (script) => script.flatMap((item) => (item === 'user' ? [user] : step([item].flat().map(applyDefaults))));
}

const toText = (output) => (typeof output === 'string' ? output : JSON.stringify(output));

const createPart = (type, { id, tool }, fields) => ({ type, toolCallId: id, toolName: tool, ...fields });
