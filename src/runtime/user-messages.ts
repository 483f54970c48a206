// Records the user's messages in a run.

import type { UserMessageEvent } from '../engine/events.js';
import { isKnownUserMessage } from '../engine/user-message.js';
import { UserText } from '../rules/text-spans.js';
import { fastHash } from '../support/hash.js';
import { validateShape } from '../support/shape.js';
import type { RunContext } from './run-context.js';

export interface UserMessage extends Pick<UserMessageEvent, 'hashes' | 'isNew'> {
  readonly id?: string | undefined;
  readonly getFormat1Hashes?: () => readonly number[];
  /** Whether `restoreFromHistory` has just been given it. It still counts if the store turns out to have the run. */
  readonly isRestored?: boolean | undefined;
}

/** Records a user message, unless the run knows it. Returns whether there is something to save. */
export function recordUserMessage(
  { manager }: RunContext,
  { id, hashes, isNew, getFormat1Hashes, isRestored }: UserMessage,
): boolean {
  if (id !== undefined) validateShape(id, 'string', "A user message's id");
  const format1Hashes = typeof manager.state.userMessageHashes[0] === 'number' ? getFormat1Hashes?.() : undefined;
  const idHash = id === undefined ? undefined : fastHash(id);
  const event: UserMessageEvent = { type: 'user', time: Date.now(), idHash, hashes, format1Hashes, isNew };
  const isKnown = (): boolean => manager.isLoaded && isKnownUserMessage(manager.state, event);
  if (isKnown()) return false;
  manager.dispatchDecision(() => (isKnown() ? undefined : { ...event, isCounted: isRestored && manager.isNew }));
  return true;
}

/** Gives rules the text of the user's messages, oldest first. Returns whether there is something to save. */
export function recordUserTexts(run: RunContext, received: Iterable<string | undefined>): boolean {
  const { manager, userTexts } = run;
  const texts: UserText[] = [];
  for (const text of received) {
    if (text && !userTexts.has(text)) texts.push(userTexts.getOrInsert(text, new UserText(text)));
  }
  // A run in memory has the text itself, and needs hashes only for a snapshot.
  if (!texts.length || !run.isPersistent) return false;
  const before = JSON.stringify([...manager.state.slices]);
  manager.dispatch({ type: 'text', texts });
  return before !== JSON.stringify([...manager.state.slices]);
}
