// Hashes of a user's messages. Model messages have no ids, so their content distinguishes a new one from a resend.

import { fastHash } from '../support/hash.js';
import { getParts, isFromUser, type Message } from './model-messages.js';

/** The latest user messages that were hashed, by the first of them. A loop shows them again at each step. */
const cache = new WeakMap<Message, { contents: unknown[]; hashes: readonly string[] }>();

/** A hash of every user message. One that was omitted would look new when it is sent again. */
export function hashUserMessages(messages: readonly Message[]): readonly string[] {
  const userMessages = messages.filter(isFromUser);
  const [first] = userMessages;
  if (!first) return [];
  const cached = cache.get(first);
  const contents = userMessages.map(({ content }) => content);
  const hashes = userMessages.map(
    (message, index) => (cached?.contents[index] === contents[index] && cached?.hashes[index]) || hashMessage(message),
  );
  cache.set(first, { contents, hashes });
  return hashes;
}

const hashMessage = (message: Message): string =>
  fastHash(getParts(message).reduce((all, { data, image }) => all + hashFile(data ?? image), getText(message)));

const getText = (message: Message): string =>
  typeof message.content === 'string'
    ? message.content
    : getParts(message).reduce((all, { text = '' }) => all + text, '');

/** @param file Bytes, text, a URL, or an object that holds one of those. */
function hashFile(file: unknown): string {
  if (!file) return '';
  if (file instanceof ArrayBuffer) return fastHash(new Uint8Array(file));
  if (typeof file === 'string' || ArrayBuffer.isView(file)) return fastHash(file as string | Uint8Array);
  return file instanceof URL ? fastHash(file.href) : Object.values(file).map(hashFile).join('');
}

/** The hashes in a snapshot of format 1, which a run keeps until its next turn. */
export const getFormat1Hashes = (messages: readonly Message[]): number[] =>
  messages.filter(isFromUser).map((message) => {
    const text = getText(message);
    let hash = text.length;
    for (let index = 0; index < text.length; index++) hash = Math.imul(hash, 31) + text.charCodeAt(index);
    return hash >>> 0;
  });
