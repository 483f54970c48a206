import { type RuleTarget, USER } from '../rules/rule.js';
import type { EventId, RunEvent } from './events.js';
import type { CallResult } from './outcome.js';
import { reconcileCounts, restoreCounts } from './reconcile.js';
import type { ReduceContext } from './remember.js';
import { recordNoEffect, settleCall, tickClock } from './settle.js';
import { reduceSlices } from './slices.js';
import { createState, isUnstarted, type RunState } from './state.js';
import { recordUserMessage } from './user-message.js';

/** The number of writers whose last event a run remembers. */
export const MAX_WRITERS = 64;

/**
 * Applies `event` to `context.state`. It is deterministic, with no clock and no I/O. It updates the state in place,
 * because copying that for each event would make a long replay quadratic.
 *
 * @returns For `settle`, the result as it was recorded.
 */
export function reduce(context: ReduceContext, event: RunEvent, id?: EventId): CallResult | undefined {
  const { state } = context;
  const { openCalls } = state;
  if (id && !claimEventId(state, id)) return undefined;

  switch (event.type) {
    case 'request': {
      const { call } = event;
      // It replaces an unstarted call with its tool and id from an earlier response.
      for (const other of call.id === undefined ? [] : openCalls.values()) {
        if (other.id === call.id && other.tool === call.tool && other.step !== call.step)
          dropUnstarted(state, other.token);
      }
      if (isUnstarted(openCalls.get(call.token) ?? call)) openCalls.set(call.token, call);
      state.isNew = false;
      break;
    }
    case 'wait':
      if (isUnstarted(openCalls.get(event.call.token)))
        openCalls.set(event.call.token, { ...event.call, status: 'waiting' });
      break;
    case 'drop':
      openCalls.delete(event.call.token);
      dropUnstarted(state, event.requestToken);
      if (event.isRefused) recordNoEffect(context, event.call);
      break;
    case 'start': {
      const { call, time, until, keysHash } = event;
      const isStale = event.epoch !== state.epoch;
      if (isStale || event.requestToken !== call.token) dropUnstarted(state, event.requestToken);
      if (isStale) break;
      const at = tickClock(state, call.step);
      openCalls.set(call.token, { ...call, status: 'running', at, time, until, inputHash: undefined });
      if (keysHash) state.keysHash = (state.keysHash ?? keysHash) === keysHash ? keysHash : '';
      break;
    }
    case 'settle':
      return settleCall(context, event);
    case 'user':
      recordUserMessage(context, event);
      break;
    case 'text':
      reduceSlices(context, context.policy.targets.get(USER) as RuleTarget, event);
      break;
    case 'restore':
      restoreCounts(context, event);
      break;
    case 'reconcile':
      reconcileCounts(context, event);
      break;
    case 'reset': {
      // The user's messages are kept, or they would look new.
      const { userMessageHashes, messageIdHashes, clock, writers } = state;
      for (const key of Object.keys(state)) Reflect.deleteProperty(state, key);
      Object.assign(state, createState(), {
        userMessageHashes,
        messageIdHashes,
        clock,
        writers,
        epoch: event.epoch,
        isNew: false,
      });
    }
  }
  return undefined;
}

/** Records an event's id, and returns whether it is new. */
function claimEventId({ writers }: RunState, { writer, sequence }: EventId): boolean {
  if (sequence <= (writers.get(writer) ?? 0)) return false;
  writers.delete(writer);
  writers.set(writer, sequence);
  if (writers.size > MAX_WRITERS) writers.delete(writers.keys().next().value as string);
  return true;
}

function dropUnstarted({ openCalls }: RunState, token: string | undefined): void {
  if (token !== undefined && isUnstarted(openCalls.get(token))) openCalls.delete(token);
}
