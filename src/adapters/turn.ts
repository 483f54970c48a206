import type { Message } from '../history/model-messages.js';
import { getFormat1Hashes, hashUserMessages } from '../history/turn.js';
import type { HostRun } from '../runtime/host-run.js';
import type { UserMessage } from '../runtime/user-messages.js';

/** Records a user message if `messages` has one that is new to the run. Returns whether there is something to save. */
export const recordUserMessages = (run: HostRun, messages: readonly Message[], fields: UserMessage): boolean =>
  run.recordUserMessage({
    ...fields,
    hashes: hashUserMessages(messages),
    getFormat1Hashes: () => getFormat1Hashes(messages),
  });
