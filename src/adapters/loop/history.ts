import type { Fields } from '../../history/input.js';
import { isUserMessage } from '../../history/loop-messages.js';
import type { Message } from '../../history/model-messages.js';
import { readUserText } from '../../history/user-text.js';
import type { TranscriptEvent } from '../../replay/transcript.js';
import { reconcileWithHistory, restoreFromHistory } from '../../runtime/history.js';
import type { HostRun } from '../../runtime/host-run.js';
import { prepareScopes } from '../ai-sdk/scope.js';
import { recordUserTexts } from '../subagent.js';
import { recordUserMessages } from '../turn.js';

const initializedRuns = new WeakSet<HostRun>();

/**
 * Reads the conversation into a run, and resolves once it can evaluate calls. A new run is initialized from `readEvents`,
 * and a stored one takes the calls that it has no count of. Every run reads new user messages from `messages`.
 *
 * @param messages Omitted for a run that is given its conversation only once, and so need not store their hashes.
 */
export async function syncHistory(
  run: HostRun,
  readEvents: () => TranscriptEvent[],
  messages?: readonly object[],
): Promise<void> {
  prepareScopes();
  const userMessages = (messages as Fields[] | undefined)?.filter(isUserMessage) as Message[] | undefined;
  await run.ensureLoaded();
  const isFirst = !initializedRuns.has(run);
  const isNew = isFirst && run.isNew;
  const events = isNew ? readEvents() : [];
  // An unanswered user message is recorded as it arrives, so that it has a time.
  const lastIndex = events.findLastIndex(({ type }) => type !== 'step');
  const isUnanswered = events[lastIndex]?.type === 'user';
  const earlierEvents = isUnanswered ? events.slice(0, lastIndex) : events;
  if (earlierEvents.length) restoreFromHistory(run, earlierEvents);
  const hasNewCounts = earlierEvents.length > 0 || (isFirst && !isNew && reconcileWithHistory(run, readEvents));
  initializedRuns.add(run);

  if (!userMessages && isUnanswered) run.recordUserMessage();
  const hasNewTurn = userMessages && recordUserMessages(run, userMessages, { isRestored: isNew && !isUnanswered });
  const hasNewText = recordUserTexts(
    run,
    () =>
      userMessages?.map(({ content }) => readUserText(content)) ??
      events.map((event) => (event.type === 'user' ? event.text : undefined)),
  );
  if (hasNewCounts || hasNewTurn || hasNewText) await run.save();
}
