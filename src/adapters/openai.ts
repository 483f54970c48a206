import type {
  ChatCompletion,
  ChatCompletionMessageParam,
  ChatCompletionToolMessageParam,
} from 'openai/resources/chat/completions';
import type {
  Response,
  ResponseCustomToolCallOutput,
  ResponseInputItem,
  ResponseOutputItem,
} from 'openai/resources/responses/responses';
import { asFields, asObjects, type Fields } from '../history/input.js';
import { readChatCalls } from '../history/openai-chat.js';
import { readResponsesItem } from '../history/openai-responses.js';
import type { TranscriptEvent } from '../replay/transcript.js';
import { isPolicy } from '../runtime/policy.js';
import { throwError } from '../support/errors.js';
import {
  getErrorMessage,
  type Handlers,
  type LoopOptions,
  type ParsedResponse,
  type ResultFormatter,
  runHandlers,
  TRUNCATED,
  toText,
} from './loop/handlers.js';
import type { RunSource } from './run-source.js';

export type ToolCallOutput = ResponseInputItem.FunctionCallOutput | ResponseCustomToolCallOutput;

/** Neither API has an error flag. The history reader recognizes this form as an error. */
const toError = (error: unknown): string => JSON.stringify({ error: getErrorMessage(error) });

const CHAT_FORMATTER: ResultFormatter<ChatCompletionToolMessageParam> = {
  formatOutput: (id, output) => ({ role: 'tool', tool_call_id: id, content: toText(output) }),
  formatError: (id, error) => ({ role: 'tool', tool_call_id: id, content: toError(error) }),
};

const isContentPart = (value: unknown): boolean => /^input_(text|image|file|audio)$/.test(Object(value).type);

/**
 * Runs the legal calls of a response, and resolves to a result for each of its function and custom calls: output items
 * for the Responses API, and `tool` messages for Chat Completions. A refusal or a throw is `{"error":"…"}`.
 *
 * @example
 * const input = await runToolCalls(run, response, { search, commit });
 * response = await client.responses.create({ model, tools, input, previous_response_id: response.id });
 */
export function runToolCalls(
  run: RunSource,
  response: Pick<Response, 'output'>,
  handlers: Handlers,
  options?: LoopOptions<ResponseInputItem | ResponseOutputItem>,
): Promise<ToolCallOutput[]>;
export function runToolCalls(
  run: RunSource,
  completion: Pick<ChatCompletion, 'choices'>,
  handlers: Handlers,
  options?: LoopOptions<ChatCompletionMessageParam>,
): Promise<ChatCompletionToolMessageParam[]>;
export async function runToolCalls(
  run: RunSource,
  response: object,
  handlers: Handlers,
  options: LoopOptions<object> = {},
): Promise<object[]> {
  const fields = asFields(response, 'A response');
  const { choices, output, previous_response_id, conversation } = fields;
  if (Array.isArray(choices)) return runHandlers(run, parseChoices(choices), handlers, options, CHAT_FORMATTER);
  if (!Array.isArray(output)) throwError('runToolCalls: expected a whole response or chat completion. Await it first.');
  if (isPolicy(run) && (previous_response_id || conversation)) {
    throwError(
      'OpenAI keeps this conversation, so its messages are not all here. Pass one `policy.createRun()` for all of it.',
    );
  }

  const items = asObjects(output, 'output');
  const callsById = new Map(items.filter(isAppCall).map((item) => [item.call_id, item]));
  function createOutputItem(call_id: string, output: unknown): object {
    const { type = 'function_call', caller } = callsById.get(call_id) ?? {};
    return { type: `${type}_output`, call_id, output, ...(caller != null && { caller }) };
  }
  return runHandlers(run, parseResponse(fields, items), handlers, options, {
    formatOutput: (id, value) =>
      createOutputItem(id, Array.isArray(value) && value.length && value.every(isContentPart) ? value : toText(value)),
    formatError: (id, error) => createOutputItem(id, toError(error)),
  });
}

function parseChoices(choices: readonly Fields[]): ParsedResponse {
  if (choices.length > 1) throwError('runToolCalls: the completion has several choices. Pass `{ choices: [chosen] }`.');
  const { message, finish_reason } = choices[0] ?? {};
  const events = readChatCalls(asFields(message, "A choice's message"));
  if (finish_reason === 'length') events.push(TRUNCATED);
  return { events, abortReason: finish_reason === 'content_filter' ? "finish_reason is 'content_filter'" : undefined };
}

/** Calls run only if the response is complete, or if its token limit ended it after them. */
function parseResponse({ status, incomplete_details }: Fields, items: readonly Fields[]): ParsedResponse {
  const { reason = 'max_output_tokens' } = Object(incomplete_details);
  const isTruncated = status === 'incomplete' && reason === 'max_output_tokens';
  const events = items.flatMap((item) => {
    // The app polls such a response again, so the provider's calls would be recorded twice.
    if (!isAppCall(item)) return status === 'queued' || status === 'in_progress' ? [] : readProviderCall(item);
    const isComplete = item.status ? item.status === 'completed' : !(isTruncated && item === items.at(-1));
    return [...readResponsesItem(`${item.type}`, item), ...(isComplete ? [] : [TRUNCATED])];
  });
  return {
    events,
    abortReason: isTruncated || (status ?? 'completed') === 'completed' ? undefined : `status is '${status}'`,
  };
}

const isAppCall = ({ type }: Fields): boolean => type === 'function_call' || type === 'custom_tool_call';

/** The events of a call that OpenAI ran. One with a `call_id`, such as `shell_call`, is the app's to run. */
function readProviderCall(item: Fields): TranscriptEvent[] {
  const type = `${item.type}`;
  if (!type.endsWith('_call') || item.call_id != null) return [];
  return readResponsesItem(type, item).map((event) => (event.type === 'call' ? { ...event, byProvider: true } : event));
}
