import type { UserEvent } from '../replay/transcript.js';

/** Gemini's and Bedrock's text parts have no type. */
const TEXT_TYPES: readonly unknown[] = [undefined, 'text', 'input_text'];

/** What the user typed in a message of any format: its text parts, and none of its files or tool results. */
export function readUserText(content: unknown): string | undefined {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : undefined;
  let joined: string | undefined;
  for (const part of content) {
    const text = TEXT_TYPES.includes(part?.type) ? (part?.text ?? part?.content) : undefined;
    if (typeof text === 'string') joined = joined === undefined ? text : `${joined}\n${text}`;
  }
  return joined ?? '';
}

export const createUserEvent = (content: unknown): UserEvent => ({ type: 'user', text: readUserText(content) });
