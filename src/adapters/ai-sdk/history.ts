// Starts a run from its messages.

import { copyState, findOpenCalls, isInDoubt, type RunState } from '../../engine/state.js';
import { isFromUser, type Message, readModelMessages } from '../../history/model-messages.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import { Replay } from '../../replay/replay.js';
import type { TranscriptEvent } from '../../replay/transcript.js';
import { restoreFromHistory } from '../../runtime/history.js';
import { markRepeatsInDoubt } from './repeated-ids.js';
import { isClientSide } from './sdk-tool.js';
import type { Session } from './session.js';

/** Replayed messages, keyed by the first user message. Each step of a loop repeats those of the previous step. */
const replayCache = new WeakMap<Message, { policy: CompiledPolicy; messages: readonly Message[]; replay: Replay }>();

export const readTranscript = (policy: CompiledPolicy, messages: readonly Message[]): readonly TranscriptEvent[] =>
  markRepeatsInDoubt(policy, readModelMessages(messages));

export function initializeFromMessages({ run, isSingleStep }: Session, messages: readonly Message[]): void {
  if (isSingleStep) run.restoreFromState(replayMessages(run.policy, messages));
  else restoreFromHistory(run, readTranscript(run.policy, messages), { isClientSide });
}

/** The state after `messages`. A prefix that an earlier step has replayed comes from the cache. */
function replayMessages(policy: CompiledPolicy, messages: readonly Message[]): RunState {
  const first = messages.find(isFromUser) ?? (messages[0] as Message);
  const known = replayCache.get(first);
  const isContinuation =
    known?.policy === policy && known.messages.every((message, index) => message === messages[index]);
  const replay = isContinuation ? known.replay : new Replay(policy, { isClientSide, now: Date.now() });
  replayCache.delete(first);

  replay.apply(readTranscript(policy, isContinuation ? messages.slice(known.messages.length) : messages));
  // A later result must be replayed together with its call, so this state is not cached.
  if (findOpenCalls(replay.state, (call) => !isInDoubt(call, 0)).length) return replay.state;
  replayCache.set(first, { policy, messages: [...messages], replay });
  return copyState(replay.state);
}
