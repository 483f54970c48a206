import { type Fields, isFields, tryParseJson } from '../input.js';
import { readAttributes, type SpanError, unwrapToolMessage } from './attributes.js';

/** Matches `<index>.<field>`, the form in which OpenInference flattens a list of objects. */
const LIST_FIELD = /^(\d+)\.(.+)$/;

/** As `readAttributes`, for a span whose attributes may follow the OpenInference conventions. */
export function readOpenInference(attributes: Fields, error?: SpanError): ReturnType<typeof readAttributes> {
  const kind = attributes['ai.operationId'] ? undefined : attributes['openinference.span.kind'];
  if (kind === 'LLM') {
    const converted = {
      'gen_ai.operation.name': 'chat',
      'gen_ai.input.messages': readMessages(attributes, 'llm.input_messages.'),
      'gen_ai.output.messages': readMessages(attributes, 'llm.output_messages.') ?? attributes['output.value'],
    };
    return readAttributes({ ...converted, ...attributes }, error);
  }
  if (kind !== 'TOOL') return readAttributes(attributes, error);

  const input = tryParseJson(attributes['input.value']);
  const result = unwrapToolMessage(attributes['output.value']);
  const converted = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': attributes['tool.name'],
    'gen_ai.tool.call.id': attributes['tool.id'] ?? attributes['tool_call.id'],
    // Some producers write a single argument bare. The LLM span then has the input.
    'gen_ai.tool.call.arguments': isFields(input) ? input : undefined,
    'gen_ai.tool.call.result': result.output,
  };
  return readAttributes({ ...converted, ...attributes }, error ?? result.error);
}

/** The messages under `prefix`, in OpenAI's chat format, or `undefined` if they were not recorded. */
function readMessages(attributes: Fields, prefix: string): Fields[] | undefined {
  const messages = unflattenList(attributes, prefix).map((message) => {
    const texts = unflattenList(message, 'message.contents.').map((part) => part['message_content.text']);
    const legacyName = message['message.function_call_name'];
    return {
      // Anthropic's results keep the user's role.
      role: message['message.tool_call_id'] ? 'tool' : (message['message.role'] ?? 'assistant'),
      name: message['message.name'],
      content: message['message.content'] ?? texts.join(''),
      tool_call_id: message['message.tool_call_id'],
      function_call: legacyName && { name: legacyName, arguments: message['message.function_call_arguments_json'] },
      tool_calls: unflattenList(message, 'message.tool_calls.').map((call) => ({
        id: call['tool_call.id'],
        function: { name: call['tool_call.function.name'], arguments: call['tool_call.function.arguments'] },
      })),
    };
  });
  return messages.length ? messages : undefined;
}

/** The objects of the keys `<prefix><index>.<field>`, in the order of their indexes. */
function unflattenList(attributes: Fields, prefix: string): Fields[] {
  const items = new Map<number, [field: string, value: unknown][]>();
  for (const [key, value] of Object.entries(attributes)) {
    const [, index, field] = (key.startsWith(prefix) && LIST_FIELD.exec(key.slice(prefix.length))) || [];
    if (field) items.getOrInsertComputed(Number(index), () => []).push([field, value]);
  }
  return [...items].sort(([a], [b]) => a - b).map(([, fields]) => Object.fromEntries(fields));
}
