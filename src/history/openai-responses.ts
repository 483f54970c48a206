import type { CallEvent, TranscriptEvent } from '../replay/transcript.js';
import { type Fields, throwInputError } from './input.js';
import {
  createCallEvent,
  createResultEvent,
  parseCallEvents,
  readErrorResult,
  readSentResult,
  STEP,
} from './results.js';
import { rejectUnreadCalls } from './unread-calls.js';

/** References to messages, reasoning and compactions, which are no calls. */
const NON_CALL_ID = /^(msg|rs|cmp)_/;

/** The other items that the API has. */
const NON_CALL_TYPE =
  /^(reasoning|compaction|configuration_update|current_time|mcp_list_tools|mcp_approval|additional_tools)/;

/** An item of OpenAI's Responses API that is not a message. Calls are of one step until an output comes. */
export function readResponsesItem(type: string, item: Fields): TranscriptEvent[] {
  const id = item.call_id ?? item.id;
  if (type === 'function_call') return addNamespace(parseCallEvents(item.name, id, item.arguments), item);
  if (type === 'custom_tool_call') return addNamespace([createCallEvent(item.name, id, item.input)], item);
  if (type === 'mcp_call') return [...parseCallEvents(item.name, id, item.arguments), ...readHostedResult(item)];
  if (type === 'program') return [createCallEvent(type, id, item.code, true)];
  if (type.endsWith('_output')) return [createResultEvent(undefined, id, readSentResult(item.output), true), STEP];
  // The call itself is stored at OpenAI, so this is a result whose call the record lacks.
  if (type === 'item_reference')
    return NON_CALL_ID.test(`${id}`) ? [] : [createResultEvent(undefined, id, { kind: 'unrecorded' })];
  if (type.endsWith('_call') && type !== 'tool_call') {
    // A built-in tool, such as `web_search_call`. Only one that is answered by another item has a `call_id`.
    const isHosted = item.call_id == null;
    const callEvent = createCallEvent(
      item.name ?? type.slice(0, -'_call'.length),
      id,
      item.action ?? item.operation ?? item.arguments,
      isHosted,
    );
    return isHosted ? [callEvent, ...readHostedResult(item)] : [callEvent];
  }
  if (!NON_CALL_TYPE.test(type))
    throwInputError(`Expected a message with a role, or a step, not an item of type '${type}'.`);
  return [];
}

const addNamespace = (events: TranscriptEvent[], { namespace }: Fields): TranscriptEvent[] =>
  namespace
    ? events.map((event) =>
        event.type === 'call' ? { ...event, namespace: `${namespace}` } : { ...event, tool: undefined },
      )
    : events;

/** Returns `namespace.tool` if the call has a namespace and `isKnown` accepts that name, or else `tool`. */
export const resolveToolName = ({ tool, namespace }: CallEvent, isKnown: (name: string) => boolean): string =>
  namespace && isKnown(`${namespace}.${tool}`) ? `${namespace}.${tool}` : tool;

/** Renames each call that has a namespace to its name among `tools`. */
export const qualifyCalls = (
  events: readonly TranscriptEvent[],
  tools: ReadonlyMap<string, unknown>,
): TranscriptEvent[] =>
  events.map((event) =>
    event.type === 'call' && event.namespace
      ? { ...event, tool: resolveToolName(event, (name) => tools.has(name)) }
      : event,
  );

/** A request for approval holds a call. That is read from the `mcp_call` that names the request, so there must be one. */
export function rejectUnreadApprovals(items: readonly Fields[]): void {
  const approvedIds = new Set(items.map((item) => item.approval_request_id));
  for (const item of items) {
    if (item.type === 'mcp_approval_request' && !approvedIds.has(item.id))
      rejectUnreadCalls('A record', { [item.type]: item });
  }
}

function readHostedResult({ id, status, error, output }: Fields): TranscriptEvent[] {
  if (error || status === 'failed') return [createResultEvent(undefined, id, readErrorResult(error))];
  if (output != null) return [createResultEvent(undefined, id, readSentResult(output))];
  return status === 'completed' ? [createResultEvent(undefined, id, { kind: 'unrecorded' })] : [];
}
