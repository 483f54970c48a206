import type { RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { asFields, type Fields, isFields } from './input.js';
import { createCallEvent, createResultEvent, parseCallEvents, readSentResult } from './results.js';

export const isGenAiToolPart = ({ type }: Fields): boolean => /^(server_)?tool_call(_response)?$/.test(`${type}`);

/** The events of a part of a message in OpenTelemetry's GenAI conventions, if it is a call or a result. */
export function readGenAiPart(part: Fields): TranscriptEvent[] | undefined {
  const { type, name, id } = part;
  switch (type) {
    case 'tool_call':
      return parseCallEvents(name, id, part.arguments);
    case 'tool_call_response':
      return [createResultEvent(name, id, readResponse('result' in part ? part.result : part.response), true)];
    case 'server_tool_call': {
      const details = readServerDetails(part, type);
      return [createCallEvent(name, id, details.arguments ?? details, true)];
    }
    case 'server_tool_call_response':
      return [createResultEvent(name, id, readSentResult(readServerDetails(part, type)), true)];
    default:
      return undefined;
  }
}

/** A server part has the provider's own fields under the key `type`, beside a discriminator. */
function readServerDetails(part: Fields, type: string): Fields {
  const { type: _discriminator, ...details } = asFields(part[type] ?? {}, type);
  return details;
}

/** `@ai-sdk/otel` writes a denial as `{ denied: true }`, and an error as it does any other value. */
const readResponse = (response: unknown): RecordedResult =>
  isFields(response) && response.denied === true ? { kind: 'denied' } : readSentResult(response);
