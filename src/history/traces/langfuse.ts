import { asId, asName, asObjects, type Fields, isFields, isPresent, throwInputError, tryParseJson } from '../input.js';
import { readAttributes, unwrapToolMessage } from './attributes.js';
import { parseTime, type Span } from './span.js';

/** Langfuse's types of observation, as operations of the GenAI conventions. */
const OPERATIONS = new Map<unknown, string>([
  ['GENERATION', 'chat'],
  ['TOOL', 'execute_tool'],
]);

/** The API and the UI write `startTime`, and exports to blob storage `start_time`. */
const isObservation = (value: unknown): boolean =>
  isFields(value) && (value.traceId ?? value.trace_id) != null && (value.startTime ?? value.start_time) != null;

const getTrace = (record: Fields): Fields => (isFields(record.trace) ? record.trace : record);

/** Those of a trace, of a page from the API, or of a row of an export. */
function getObservations(record: Fields): unknown[] | undefined {
  const list = isObservation(record) ? [record] : (record.observations ?? getTrace(record).observations ?? record.data);
  return Array.isArray(list) && isObservation(list[0]) ? list : undefined;
}

export function isLangfuse(record: Fields): boolean {
  const { projectId, project_id, bookmarked } = getTrace(record);
  return !!getObservations(record) || ((projectId ?? project_id) != null && bookmarked !== undefined);
}

export function readLangfuse(record: Fields): Span[] {
  const observations =
    getObservations(record) ??
    throwInputError('This Langfuse record has no observations, which hold the calls. Export those.');
  const { sessionId } = getTrace(record);
  return asObjects(observations, 'observations').map((item) =>
    readObservation({ ...item, sessionId: item.sessionId ?? sessionId }),
  );
}

function readObservation(observation: Fields): Span {
  const { input, output, level } = observation;
  const metadata = tryParseJson(observation.metadata);
  const own = tryParseJson(isFields(metadata) ? metadata.attributes : undefined);
  const toolName = (isFields(own) && own['ai.toolCall.name']) || observation.name;
  const start = parseTime(observation.startTime ?? observation.start_time);
  const end = observation.endTime ?? observation.end_time;
  const result = observation.type === 'TOOL' ? unwrapToolMessage(output) : { output };
  // Langfuse moves a span's input and output out of its attributes.
  const attributes = {
    'gen_ai.operation.name': OPERATIONS.get(observation.type),
    'gen_ai.conversation.id': observation.sessionId ?? observation.session_id,
    ...(observation.type === 'TOOL' && { 'gen_ai.tool.name': toolName }),
    'gen_ai.response.finish_reasons':
      isPresent(observation.toolCallNames ?? observation.tool_call_names) && 'tool_calls',
    'gen_ai.input.messages': input,
    'langfuse.observation.output': output,
    'gen_ai.tool.call.arguments': input,
    'gen_ai.tool.call.result': result.output,
    ...(isFields(own) && own),
  };
  const message = observation.statusMessage ?? observation.status_message ?? result.error?.message;
  return {
    trace: asName(observation.traceId ?? observation.trace_id, 'traceId'),
    id: asName(observation.id, "An observation's id"),
    parent: asId(observation.parentObservationId ?? observation.parent_observation_id) || undefined,
    start,
    end: end ? parseTime(end) : start,
    ...readAttributes(attributes, level === 'ERROR' || result.error ? { message } : undefined),
  };
}
