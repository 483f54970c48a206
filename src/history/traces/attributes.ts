import type { RecordedResult, TranscriptEvent } from '../../replay/transcript.js';
import { asId, asName, asObjects, type Fields, isFields, tryParseJson } from '../input.js';
import { fromLangChain } from '../langchain.js';
import { readReply } from '../record.js';
import { parseCallEvents, readErrorResult } from '../results.js';
import { readTrajectory } from '../trajectory.js';
import { containsCall, isCallReason } from '../unread-calls.js';
import type { Operation, Span } from './span.js';

/** Why a span failed. */
export interface SpanError {
  readonly name?: unknown;
  readonly message?: unknown;
}

const CONVERSATION_IDS = [
  'gen_ai.conversation.id',
  'session.id',
  'langfuse.session.id',
  ...['conversationId', 'sessionId', 'threadId', 'chatId'].flatMap((name) => [
    `ai.telemetry.metadata.${name}`,
    `ai.settings.context.${name}`,
  ]),
];

/** The kinds of span, by `ai.operationId` or `gen_ai.operation.name`. */
const KINDS: [RegExp, Operation['kind']][] = [
  [/^(ai\.toolCall|execute_tool)$/, 'tool'],
  [/^(ai\.\w+Text\.do(Generate|Stream)|chat|generate_content|text_completion)$/, 'response'],
  [/^(ai\.(generate|stream)Text|invoke_agent)$/, 'request'],
];

/** Where other conventions, such as OpenLLMetry's, name a tool that was called. */
const TOOL_NAME_ATTRIBUTE =
  /^(tool\.name|gen_ai\.tool\.name|(gen_ai\.completion|llm\.output_messages)\..*_calls?\..*name)$/;

/** Reads a span's attributes, in OpenTelemetry's GenAI conventions or the AI SDK's own. */
export function readAttributes(
  attributes: Fields,
  error?: SpanError,
): Pick<Span, 'conversation' | 'operation' | 'prompt'> {
  const operationName = `${attributes['ai.operationId'] ?? attributes['gen_ai.operation.name']}`;
  const kind = KINDS.find(([pattern]) => pattern.test(operationName))?.[1] ?? 'other';
  const prompt = kind === 'response' ? (attributes['gen_ai.input.messages'] ?? attributes['ai.prompt.messages']) : null;
  return {
    conversation: asId(CONVERSATION_IDS.map((key) => attributes[key]).find(Boolean)),
    operation: readOperation(kind, attributes, error),
    prompt: prompt == null ? undefined : typeof prompt === 'string' ? prompt : JSON.stringify(prompt),
  };
}

function readOperation(kind: Operation['kind'], attributes: Fields, error: SpanError | undefined): Operation {
  const getFirstAttribute = (...keys: string[]): unknown =>
    keys.map((key) => attributes[key]).find((value) => value != null);
  const output = getFirstAttribute('gen_ai.output.messages', 'ai.response.toolCalls');
  // Langfuse gives any span an output, so that is read only where it is known to be a model's.
  const modelOutput = output ?? attributes['langfuse.observation.output'];
  switch (kind) {
    case 'request':
      return { kind, referencedTools: listCalledTools(modelOutput) };
    case 'response':
      return {
        kind,
        events: readOutput(tryParseJson(modelOutput)),
        madeCalls: isCallReason(getFirstAttribute('ai.response.finishReason', 'gen_ai.response.finish_reasons')),
      };
    case 'tool': {
      const result = getFirstAttribute(
        'gen_ai.tool.call.result',
        'ai.toolCall.result',
        'gcp.vertex.agent.tool_response',
      );
      return {
        kind,
        tool: asName(getFirstAttribute('gen_ai.tool.name', 'ai.toolCall.name'), "A tool span's name"),
        callId: asId(getFirstAttribute('gen_ai.tool.call.id', 'ai.toolCall.id')),
        input: tryParseJson(
          getFirstAttribute('gen_ai.tool.call.arguments', 'ai.toolCall.args', 'gcp.vertex.agent.tool_call_args'),
        ),
        recordedResult: error ? readErrorResult(error) : readToolResult(result),
        // On an abort, `@ai-sdk/otel` ends a tool's span with no error, no result and no duration.
        lacksErrorFlag: !error && (result ?? getFirstAttribute('gen_ai.execute_tool.duration')) === undefined,
      };
    }
    case 'other': {
      const keys = Object.keys(attributes).filter((key) => TOOL_NAME_ATTRIBUTE.test(key) && attributes[key]);
      return { kind, referencedTools: [...keys.map((key) => `${attributes[key]}`), ...listCalledTools(output)] };
    }
  }
}

const listCalledTools = (output: unknown): string[] =>
  readOutput(tryParseJson(output)).flatMap((event) => (event.type === 'call' ? event.tool : []));

/** A model's output: the AI SDK's list of calls, messages, or a provider's whole response. */
function readOutput(output: unknown): TranscriptEvent[] {
  // Langfuse puts the SDK's list beside the text, as JSON.
  const list = isFields(output) && typeof output.tool_calls === 'string' ? tryParseJson(output.tool_calls) : output;
  if (Array.isArray(list) && list[0]?.toolName !== undefined) {
    return asObjects(list, 'toolCalls').flatMap((item) =>
      parseCallEvents(item.toolName, item.toolCallId, item.input ?? item.args),
    );
  }
  // Without calls it may be any JSON that the model was asked for.
  if (!containsCall(list)) return [];
  return readTrajectory(isFields(list) ? readReply(list.tool_calls ? { role: 'assistant', ...list } : list) : list);
}

function readToolResult(output: unknown): RecordedResult {
  if (typeof output !== 'string') return output === undefined ? { kind: 'unrecorded' } : { kind: 'returned', output };
  const value = tryParseJson(output);
  if (value !== undefined) return { kind: 'returned', output: value };
  // JSON that does not parse was truncated at a limit on the length of attributes.
  return /^(\[?\{)?"/.test(output) ? { kind: 'unrecorded' } : { kind: 'text', text: output };
}

/** LangChain's instrumentations record a tool's message as its output. This returns the tool's own value or error. */
export function unwrapToolMessage(output: unknown): { output: unknown; error?: SpanError | undefined } {
  const value = tryParseJson(output);
  const message =
    isFields(value) &&
    value.role === undefined &&
    fromLangChain(value.tool_call_id ? { type: 'tool', ...value } : value);
  if (!message) return { output };
  return { output: message.content, error: message.status === 'error' ? { message: message.content } : undefined };
}
