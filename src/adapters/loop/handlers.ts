// The loop that an app writes itself: it has a model's response, and a function for each tool.

import { readLoopMessages } from '../../history/loop-messages.js';
import { qualifyCalls, resolveToolName } from '../../history/openai-responses.js';
import type { CallEvent, TranscriptEvent } from '../../replay/transcript.js';
import type { BodyContext } from '../../runtime/call-types.js';
import { isPolicy } from '../../runtime/policy.js';
import { throwError } from '../../support/errors.js';
import { toJson } from '../../support/json.js';
import { validateExactShape, validateShape } from '../../support/shape.js';
import { type RunSource, resolveRun } from '../run-source.js';
import { syncHistory } from './history.js';
import { ModelResponse } from './response.js';

export interface HandlerContext extends BodyContext {
  /** The provider's id for the call. */
  readonly id: string;
  /** OpenAI's namespace of the tool, if it has one. */
  readonly namespace: string | undefined;
  readonly signal: AbortSignal | undefined;
}

/** The body of each tool, by name or by `namespace.name`. No schema has validated the input. */
// biome-ignore lint/suspicious/noExplicitAny: each handler annotates its own input.
export type Handlers = Readonly<Record<string, (input: any, context: HandlerContext) => unknown>>;

export interface LoopOptions<MESSAGE extends object> {
  /** The conversation so far. A new run is initialized from it, and every run reads new user messages from it. */
  readonly messages?: readonly MESSAGE[] | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Formats the result of a call for one provider. */
export interface ResultFormatter<RESULT> {
  formatOutput(id: string, output: unknown): RESULT;
  formatError(id: string, error: unknown): RESULT;
}

/** A model response in a form that is the same for each provider. */
export interface ParsedResponse {
  readonly events: readonly TranscriptEvent[];
  /** Set if none of its calls may run: the field that says so and its value, such as `stop_reason is 'refusal'`. */
  readonly abortReason?: string | undefined;
  /** Whether the result of a provider's call may arrive in the next response. */
  readonly canContinue?: boolean | undefined;
}

/** Follows a call whose input is incomplete. */
export const TRUNCATED: TranscriptEvent = { type: 'result', recordedResult: { kind: 'invalid' } };

/** Runs the legal calls of a response, and resolves to a result for each call of the app's tools, in the model's order. */
export async function runHandlers<RESULT>(
  source: RunSource,
  { events, abortReason, canContinue = false }: ParsedResponse,
  handlers: Handlers,
  options: LoopOptions<object>,
  { formatOutput, formatError }: ResultFormatter<RESULT>,
): Promise<RESULT[]> {
  validateShape(handlers, 'object', 'runToolCalls: handlers');
  validateExactShape(options, { 'messages?': ['object'], 'signal?': 'object' }, 'runToolCalls: options');
  const { messages, signal } = options;
  if (isPolicy(source) && !messages) {
    throwError(
      'A policy remembers no calls. Pass runToolCalls `{ messages }`, or one `policy.createRun()` for the whole chat.',
    );
  }
  const run = resolveRun(source);
  const { tools } = run.policy;
  const readHistory = (): TranscriptEvent[] =>
    qualifyCalls(omitResponse(readLoopMessages(messages ?? []), events), tools);
  const ready = syncHistory(run, readHistory, isPolicy(source) ? undefined : messages);
  // Unreadable messages are an error in the app. A store failure fails only the calls that need the store.
  await ready.catch((error) => run.isLoaded && Promise.reject(error));
  const response = new ModelResponse(run, ready, readHistory);
  await response.recordProviderCalls(events, canContinue);
  // Ids may repeat, so an invalid call is identified by the event after it.
  const invalidCalls = new Set(
    events.filter((_event, index) => Object(events[index + 1]).recordedResult?.kind === 'invalid'),
  );

  async function runHandler(call: CallEvent): Promise<RESULT> {
    const { input, namespace, id = '' } = call;
    try {
      const handlerName = resolveToolName(call, (name) => Object.hasOwn(handlers, name));
      const handler = Object.hasOwn(handlers, handlerName) && handlers[handlerName];
      // history/sdk-errors.ts recognizes these prefixes as calls that did not run.
      if (!handler) throw new Error(`Model tried to call unavailable tool '${call.tool}'.`);
      if (abortReason) throw new Error(`Invalid input for tool ${call.tool}: the response's ${abortReason}.`);
      if (invalidCalls.has(call))
        throw new Error(`Invalid input for tool ${call.tool}: it was cut off, or is not valid JSON.`);
      const output = await response.runCall(
        { ...call, tool: resolveToolName(call, (name) => tools.has(name)) },
        (context) => handler.call(handlers, input, { ...context, id, namespace, signal }),
        signal,
      );
      return output instanceof Error ? formatError(id, output) : formatOutput(id, output);
    } catch (error) {
      return formatError(id, error);
    }
  }
  return Promise.all(
    events.flatMap((event) => (event.type === 'call' && !event.byProvider ? [runHandler(event)] : [])),
  );
}

/**
 * Removes the events of `response` from the last step of `history`, since the messages may already end with it. A result
 * whose call is in an earlier response is removed too, and that call stays.
 */
function omitResponse(history: TranscriptEvent[], response: readonly TranscriptEvent[]): TranscriptEvent[] {
  const getKey = (event: TranscriptEvent): string => `${event.type} ${Object(event).id}`;
  const keys = new Set(response.map(getKey));
  const start = history.findLastIndex(({ type }) => type === 'step' || type === 'user');
  return history.filter((event, index) => index <= start || !keys.has(getKey(event)));
}

/** Serializes an output. It never throws, since an error result would make the model repeat a call that had its effect. */
export function toText(output: unknown): string {
  if (typeof output === 'string') return output;
  try {
    return toJson(output) ?? '';
  } catch {
    return "The tool ran, but its output can't be serialized as JSON.";
  }
}

/** Never empty, since `{"error":""}` reads as a success. */
export const getErrorMessage = (error: unknown): string =>
  toText(Object(error).message || (error instanceof Error ? error.name : error)) || 'The tool failed.';
