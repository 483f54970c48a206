// The part of the reducer that records user messages. Model messages have no ids, so hashes distinguish a new one from a resend.

import { type RuleTarget, USER } from '../rules/rule.js';
import type { UserMessageEvent } from './events.js';
import type { ReduceContext } from './remember.js';
import { countCall } from './settle.js';
import { findOpenCalls, isUnstarted, type RunState } from './state.js';

type Hashes = RunState['userMessageHashes'];

/** Whether `received` has a message that `stored` lacks. Pruning, regenerating and resending only omit messages. */
export function hasNewMessage(received: Hashes, stored: Hashes): boolean {
  // Unknown messages before the oldest stored one had been pruned when the run first saw the conversation.
  const known = received[0] === stored[0] ? undefined : new Set(stored);
  const firstKnown = known ? received.findIndex((hash) => known.has(hash)) : 0;
  let index = firstKnown > 0 && received[firstKnown] === stored[0] ? firstKnown : 0;
  for (const hash of stored) if (hash === received[index]) index++;
  return index < received.length;
}

function isNewByHashes(
  { userMessageHashes: stored }: RunState,
  { hashes, format1Hashes, isNew }: UserMessageEvent,
): boolean {
  return !hashes || isNew || hasNewMessage((typeof stored[0] === 'number' && format1Hashes) || hashes, stored);
}

/** Whether applying `event` would change nothing. */
export const isKnownUserMessage = (state: RunState, event: UserMessageEvent): boolean =>
  event.idHash === undefined ? !isNewByHashes(state, event) : state.messageIdHashes.includes(event.idHash);

export function recordUserMessage(context: ReduceContext, event: UserMessageEvent): void {
  const { policy, state } = context;
  const { idHash, hashes, time } = event;
  if (isKnownUserMessage(state, event)) return;
  if (idHash !== undefined) {
    // The first id that a run is given may belong to a message that it knows by its hash.
    const isNew = state.messageIdHashes.length > 0 || isNewByHashes(state, event);
    state.messageIdHashes = [...state.messageIdHashes, idHash];
    if (!isNew) return;
  }
  if (hashes) state.userMessageHashes = hashes;
  if (event.isCounted) return;

  for (const { token } of findOpenCalls(state, isUnstarted)) state.openCalls.delete(token);
  state.position = { ...state.position, reopened: true };
  state.latestStep = '';
  const message = { targets: [USER], values: {}, at: ++state.clock, time };
  countCall({ policy, state }, policy.targets.get(USER) as RuleTarget, 'succeeded', message);
}
