import type { RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { type Fields, isFields } from './input.js';
import { createCallEvent, createResultEvent, readErrorResult, readSentResult } from './results.js';

/** The events of a block of an Anthropic message, if it is a call or a result. */
export function readAnthropicBlock(type: string, block: Fields): TranscriptEvent[] | undefined {
  if (type.endsWith('tool_use')) return [createCallEvent(block.name, block.id, block.input, type !== 'tool_use')];
  if (!type.endsWith('tool_result')) return undefined;
  const recordedResult = readResultValue(block);
  // A denial is sent as its reason without `is_error`, so plain text may be one.
  const lacksErrorFlag =
    recordedResult.kind === 'text' && block.is_error == null && !/^\s*[[{]/.test(recordedResult.text);
  return [createResultEvent(undefined, block.tool_use_id, recordedResult, lacksErrorFlag)];
}

function readResultValue({ content, is_error, status }: Fields): RecordedResult {
  if (status === 'running') return { kind: 'running' };
  // The provider's own tools report a failure in `content.type`.
  const isError = is_error || status === 'failed' || (isFields(content) && `${content.type}`.endsWith('_error'));
  return isError ? readErrorResult(content) : readSentResult(content);
}
