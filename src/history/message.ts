import type { TranscriptEvent } from '../replay/transcript.js';
import { readAnthropicBlock } from './anthropic.js';
import { BEDROCK_BLOCKS, readBedrockBlock } from './bedrock.js';
import { readGeminiContent } from './gemini.js';
import { isGenAiToolPart, readGenAiPart } from './gen-ai.js';
import { asFields, asName, asObjects, type Fields, isFields, isPresent, throwInputError } from './input.js';
import { isFromUser, type Message, readModelMessages } from './model-messages.js';
import { readChatCalls, readChatResult } from './openai-chat.js';
import { STEP } from './results.js';
import { rejectLegacyCall } from './steps.js';
import { readUiParts } from './ui-messages.js';
import { createDuplicateTest, rejectUnreadCalls, rejectUnreadPart } from './unread-calls.js';
import { createUserEvent } from './user-text.js';

const ROLES = new Set<unknown>(['user', 'assistant', 'model', 'tool', 'system', 'developer', 'function']);

/** The fields that hold what a tool returned, which may look like anything. */
const RESULT_FIELDS = ['content', 'parts', 'artifact'];

const CALL_MESSAGE_FIELDS = ['tools', 'tool_calls', 'function_call', 'content'];

/** The events of a message. The format is detected from its fields. */
export function readMessage(message: Fields): TranscriptEvent[] {
  const { role, content, parts } = message;
  if (!ROLES.has(role)) {
    throwInputError(
      role === undefined ? 'Expected a message with a role, or a step.' : `Unknown role ${JSON.stringify(role)}.`,
    );
  }
  if (role === 'function' || (role === 'tool' && (message.tool_call_id != null || !Array.isArray(parts ?? content)))) {
    const events = parts ? readParts(message) : readChatResult(message);
    rejectUnreadCalls('A message', message, RESULT_FIELDS, createDuplicateTest(events));
    return events;
  }
  if (isPresent(message.tool_calls) || message.function_call) return readCalls(message);
  // `tools` holds definitions. Beside `parts`, a list of content is not read.
  rejectUnreadCalls('A message', message, ['tools', 'parts', ...(parts && Array.isArray(content) ? [] : ['content'])]);
  if (parts != null) return readParts(message);
  if (typeof content !== 'string' && content != null) return readContent(message);
  return isFromUser(message as unknown as Message) ? [createUserEvent(content)] : [];
}

/** A message's `tool_calls`, and what its content has besides. Libraries keep the provider's form of the same calls. */
function readCalls(message: Fields): TranscriptEvent[] {
  const events = readChatCalls(message);
  const isDuplicate = createDuplicateTest(events);
  rejectUnreadCalls('A message', message, CALL_MESSAGE_FIELDS, isDuplicate);
  if (!Array.isArray(message.content)) return events;

  const blocks = message.content.filter(isFields);
  rejectUnreadCalls('A message', { content: blocks.filter(({ type }) => !type) }, [], isDuplicate);
  const others = readContent({
    role: 'assistant',
    content: blocks.filter((block) => block.type && !isDuplicate(block)),
  });
  return [...events, ...others];
}

/** Parts are Gemini's, which have no type, or those of the GenAI conventions or of `useChat`. */
function readParts({ role, parts: list }: Fields): TranscriptEvent[] {
  const parts = asObjects(list, 'parts');
  if (role === 'model' || (parts.length && parts.every(({ type }) => type === undefined))) {
    return readGeminiContent(role, parts);
  }
  if (parts.some(isGenAiToolPart)) {
    return readBlocks(role, parts, readGenAiPart, role === 'assistant' ? [STEP] : []);
  }
  for (const { type } of parts) asName(type, "A part's type");
  return [...(role === 'user' ? [createUserEvent(parts)] : []), ...readUiParts(parts)];
}

/** A list of content is the AI SDK's, Anthropic's or Bedrock's. */
function readContent(message: Fields): TranscriptEvent[] {
  const parts = asObjects(message.content, 'content');
  if (!parts.some(({ type }) => type === 'tool-call' || type === 'tool-result')) {
    // Anthropic joins assistant messages that follow each other into one response.
    return message.summary && message.role === 'user' ? [] : readBlocks(message.role, parts, readProviderBlock, []);
  }
  for (const part of parts) {
    if (part.type === 'tool-call') {
      asName(part.toolName, 'toolName');
      rejectLegacyCall(part);
    } else if (part.type === 'tool-result') {
      asName(asFields(part.output, "A tool result's output").type, "An output's type");
    } else rejectUnknownPart(part);
  }
  return [...readModelMessages([message as unknown as Message]), STEP];
}

/** Bedrock's blocks have no `type`. */
const readProviderBlock = (block: Fields): TranscriptEvent[] | undefined =>
  block.type === undefined ? readBedrockBlock(block) : readAnthropicBlock(`${block.type}`, block);

function readBlocks(
  role: unknown,
  blocks: readonly Fields[],
  read: (block: Fields) => TranscriptEvent[] | undefined,
  events: TranscriptEvent[],
): TranscriptEvent[] {
  let hasUserContent = !blocks.length;
  for (const block of blocks) {
    const own = read(block);
    if (own) events.push(...own);
    else rejectUnknownPart(block);
    hasUserContent ||= !own;
  }
  // Results may come in the user's role. Only other content makes it a user message.
  if (role !== 'assistant') events.push(role === 'user' && hasUserContent ? createUserEvent(blocks) : STEP);
  return events;
}

function rejectUnknownPart(part: Fields): void {
  if (!BEDROCK_BLOCKS.some((key) => key in part)) asName(part.type, "A part's type");
  rejectUnreadPart(part);
}
