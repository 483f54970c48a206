// Updates a run from the messages of a request.

import { hasNewMessage } from '../../engine/user-message.js';
import { isFromUser, type Message } from '../../history/model-messages.js';
import { hashUserMessages } from '../../history/turn.js';
import { readUserText } from '../../history/user-text.js';
import { reconcileWithHistory } from '../../runtime/history.js';
import { recordUserTexts } from '../subagent.js';
import { recordUserMessages } from '../turn.js';
import { collectResults } from './collect-results.js';
import { initializeFromMessages, readTranscript } from './history.js';
import { markInvalidCalls } from './invalid-calls.js';
import type { CallerContext, Session } from './session.js';

/**
 * Gives a run its conversation. A new run is initialized from it. Any other takes the results that it waits for, the
 * calls that it has no count of and, with `readsTurns`, a new user message. Returns whether there is something to save.
 */
export function ingestMessages(
  { session, isSubagent }: CallerContext,
  messages: readonly Message[],
  readsTurns = true,
): boolean {
  if (isSubagent || !messages.length) return collectResults(session.run, messages);
  const { run, hasMessages } = session;
  const isNew = !hasMessages && run.isNew;
  if (isNew) initializeFromMessages(session, messages);
  const hasResults = collectResults(run, messages);
  const hasNewCounts = isNew
    ? messages.some(({ role }) => role === 'tool')
    : !hasMessages &&
      reconcileWithHistory(run, () => markInvalidCalls(run.policy, readTranscript(run.policy, messages)));
  if (readsTurns && session.isAppOwned) recordTurn(session, messages, isNew);
  // A run that lasts for one loop is never sent a message again, so it needs no hashes.
  else if (readsTurns && !isNew && endsWithUser(messages)) run.recordUserMessage();
  session.hasMessages = true;
  const readTexts = (): Iterable<string | undefined> =>
    messages.filter(isFromUser).map(({ content }) => readUserText(content));
  return (readsTurns && recordUserTexts(run, readTexts)) || hasResults || hasNewCounts;
}

/** An app may put instructions of its own after the user's message. */
function endsWithUser(messages: readonly Message[]): boolean {
  const last = messages.findLast(({ role }) => role !== 'system');
  return !!last && isFromUser(last);
}

function recordTurn(session: Session, messages: readonly Message[], isRestored: boolean): void {
  const { run, messageId, userMessageHashes, hasMessages } = session;
  const hashes = hashUserMessages(messages);
  const isUnanswered = endsWithUser(messages);
  if (hashes.length) session.userMessageHashes = hashes;

  if (messageId === undefined || !run.isPersistent)
    recordUserMessages(run, messages, { isRestored: isRestored && !isUnanswered });
  // Steering adds messages that have no id.
  else if (hasMessages) hasNewMessage(hashes, userMessageHashes) && recordUserMessages(run, messages, { isNew: true });
  // With the hash in it, an edit under the same id is a new message.
  else if (isUnanswered) recordUserMessages(run, messages, { id: `${messageId} ${hashes.at(-1)}` });
}
