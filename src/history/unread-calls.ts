import type { TranscriptEvent } from '../replay/transcript.js';
import { asId, type Fields, isFields, isPresent, throwInputError, tryParseJson } from './input.js';

/** A `type` that says "call": `tool_use`, `function_call`, `tool-invocation` and the like. */
const CALL_TYPE = /(tool|function).?(call|use|invocation)$/i;

/** The same as a field's name, which may be plural: `functionCall`, `toolInvocations`. */
const CALL_FIELD = /(tool|function).?(call|use|invocation)(.?chunk)?s?$/i;

/** JSON, or a stream of it. It may be truncated, so its fields and types are looked for in the text. */
const JSON_PREFIX = /^\s*(\[\s*)?\{|^(data|event):/;
const CALL_IN_TEXT = /(tool|function).?(call|use|invocation)s?"\s*(:\s*(\[\s*)?\{|[,}])/i;

/** Fields that hold a schema, or the calls that an evaluation expects. */
const CALL_FREE_FIELD = /schema$|^expected/i;

/** Whether an object is another form of a call that has been read. */
type DuplicateTest = (item: Fields) => boolean;

const NO_DUPLICATES: DuplicateTest = () => false;

/** Matches the calls of `events` by id, or by name if the other form has no id. */
export function createDuplicateTest(events: readonly TranscriptEvent[]): DuplicateTest {
  // Most messages have no other field to test, so the sets are built on first use.
  let known: { ids: Set<unknown>; names: Set<unknown> } | undefined;
  function indexEvents(): NonNullable<typeof known> {
    const toolEvents = events.filter((event) => event.type === 'call' || event.type === 'result');
    return { ids: new Set(toolEvents.map(({ id }) => id)), names: new Set(toolEvents.map(({ tool }) => tool)) };
  }
  return (item) => {
    known ??= indexEvents();
    const id = asId(item.toolCallId ?? item.toolUseId ?? item.call_id ?? item.id);
    const name = item.name ?? item.toolName ?? Object(item.function ?? item.functionCall).name;
    return id ? known.ids.has(id) : !!name && known.names.has(name);
  };
}

/**
 * Throws if `object` may contain a call outside the fields in `read`. Skipping one could turn a
 * violation into a pass.
 */
export function rejectUnreadCalls(
  what: string,
  object: Fields,
  read: readonly string[] = [],
  isDuplicate = NO_DUPLICATES,
): void {
  for (const key in object) {
    if (read.includes(key) || !containsCall(object[key], key, isDuplicate)) continue;
    const found = key === 'type' ? `of type '${object.type}'` : `with ${key}`;
    throwInputError(`${what} ${found} has calls in a form that can't be read here.`);
  }
}

/** The same for a part of a message that is no call or result. Its text is not searched. */
export const rejectUnreadPart = (part: Fields): void =>
  rejectUnreadCalls('A part', part, typeof part.content === 'string' ? ['text', 'content'] : ['text']);

/** Whether a call of any format is somewhere in a value, which is that of the field `key`. */
export function containsCall(value: unknown, key = '', isDuplicate = NO_DUPLICATES): boolean {
  if (typeof value === 'string') {
    if (key === 'type') return CALL_TYPE.test(value);
    if (!JSON_PREFIX.test(value)) return false;
    const parsed = tryParseJson(value);
    return parsed === undefined ? CALL_IN_TEXT.test(value) : containsCall(parsed, key, isDuplicate);
  }
  if (typeof value !== 'object' || !isPresent(value) || CALL_FREE_FIELD.test(key)) return false;
  const fields = value as Fields;
  if (isDuplicate(fields) || isSchema(fields)) return false;
  if (CALL_FIELD.test(key)) {
    if (Array.isArray(value)) return value.some((item) => !isDuplicate(isFields(item) ? item : { name: item }));
    return !isToolChoice(fields, key) && !isCount(fields);
  }
  if (Array.isArray(value)) return value.some((item) => containsCall(item, '', isDuplicate));
  return hasFieldsOfCall(fields) || Object.keys(fields).some((name) => containsCall(fields[name], name, isDuplicate));
}

/** A call's id, or a tool's name with an input, whatever the object is called. */
const hasFieldsOfCall = (item: Fields): boolean =>
  typeof (item.toolCallId ?? item.tool_call_id ?? item.tool_use_id) === 'string' ||
  (typeof item.name === 'string' && item.arguments != null) ||
  (typeof (item.tool ?? item.toolName ?? item.tool_name) === 'string' &&
    (item.input ?? item.args ?? item.arguments ?? item.toolInput ?? item.tool_input) != null);

/** JSON Schema, whose properties may have any name. Gemini writes its types in capitals. */
const isSchema = ({ type, properties }: Fields): boolean =>
  (type === 'object' || type === 'OBJECT') && isFields(properties);

/** Such as `server_tool_use` in the usage of an Anthropic response. */
const isCount = (fields: Fields): boolean =>
  Object.values(fields).every((inner) => inner === null || typeof inner === 'number');

/** In a request to OpenAI, `function_call: { name }` only asks for a call. */
const isToolChoice = (fields: Fields, key: string): boolean =>
  key === 'function_call' && Object.keys(fields).join() === 'name';

/** Whether a finish reason says that the model made calls. */
export const isCallReason = (reason: unknown): boolean => !!reason && /(tool|function).?(call|use)/.test(`${reason}`);

/** Whether a response, in any API's form, has such a finish reason. */
export const hasToolFinishReason = (item: unknown): boolean =>
  isFields(item) &&
  (isCallReason(item.finishReason ?? item.finish_reason ?? item.stop_reason ?? item.stopReason) ||
    hasToolFinishReason(item.response) ||
    hasToolFinishReason((item.choices as unknown[] | undefined)?.[0]) ||
    hasToolFinishReason(item.kwargs ?? item.data) ||
    hasToolFinishReason(item.response_metadata));

/** How many results answer a call that is not there. If any does, the events are not the whole conversation. */
export function countMissing(events: readonly TranscriptEvent[]): number {
  const ids = new Set<string | undefined>();
  let missing = 0;
  for (const event of events) {
    if (event.type === 'call') ids.add(event.id);
    else if (event.type === 'result' && !ids.has(event.id)) missing++;
  }
  return missing;
}
