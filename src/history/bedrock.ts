import type { RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { asFields, asObjects, type Fields } from './input.js';
import { createCallEvent, createResultEvent, readErrorResult, readSentResult } from './results.js';

/** The keys of the content blocks that are no call and no result. */
export const BEDROCK_BLOCKS = [
  'text',
  'image',
  'document',
  'video',
  'audio',
  'guardContent',
  'cachePoint',
  'reasoningContent',
  'citationsContent',
  'searchResult',
];

/** The events of a content block of Amazon Bedrock's Converse API, if it is a call or a result. */
export function readBedrockBlock({ toolUse, toolResult }: Fields): TranscriptEvent[] | undefined {
  if (toolUse) {
    const { name, toolUseId, input, type } = asFields(toolUse, 'toolUse');
    return [createCallEvent(name, toolUseId, input, type === 'server_tool_use')];
  }
  if (!toolResult) return undefined;
  const { toolUseId, status, content } = asFields(toolResult, 'toolResult');
  // Only some models accept `status`, so a result without it may be an error.
  return [createResultEvent(undefined, toolUseId, readResult(status, asObjects(content, 'content')), status == null)];
}

function readResult(status: unknown, blocks: readonly Fields[]): RecordedResult {
  const values = blocks.filter(({ json }) => json !== undefined);
  const texts = blocks.flatMap(({ text }) => text ?? []);
  const output = values.length === 1 ? values[0]?.json : texts.length ? texts.join('') : blocks;
  return status === 'error' ? readErrorResult(output) : readSentResult(output);
}
