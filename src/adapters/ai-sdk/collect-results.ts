import type { CallRecord } from '../../engine/state.js';
import { getParts, type Message, readResultPart } from '../../history/model-messages.js';
import type { RecordedResult } from '../../replay/transcript.js';
import type { HostRun } from '../../runtime/host-run.js';
import { isGuardExecuted } from './sdk-tool.js';

/** What the messages say last of the call of one tool with one id. */
interface MessageCallState {
  input?: unknown;
  recordedResult?: RecordedResult | undefined;
  isApproved?: boolean;
  /** How many results have that tool and id. */
  results: number;
}

export function readCallFromMessages(
  messages: readonly Message[],
  tool: string,
  id: string | undefined,
): MessageCallState {
  let answer: MessageCallState = { results: 0 };
  let approvalId: string | undefined;
  for (const message of messages) {
    for (const part of getParts(message)) {
      if (part.type === 'tool-approval-response' && part.approvalId === approvalId) {
        answer.isApproved = part.approved === true;
        if (!answer.isApproved) answer.recordedResult ??= { kind: 'denied' };
      }
      if (part.toolCallId !== id || (part.toolName ?? tool) !== tool) continue;
      if (part.type === 'tool-call') [answer, approvalId] = [{ input: part.input, results: answer.results }, undefined];
      else if (part.type === 'tool-approval-request') approvalId = part.approvalId;
      else if (part.type === 'tool-result')
        answer = {
          ...answer,
          recordedResult: answer.isApproved === false ? answer.recordedResult : readResultPart(part),
          results: answer.results + 1,
        };
    }
  }
  return answer;
}

/** Ends the calls that the run saw made and that the messages answer. Returns whether there was any. */
export function collectResults(run: HostRun, messages: readonly Message[]): boolean {
  return run.getUnstartedCalls().filter((call) => collectResult(run, call, messages)).length > 0;
}

function collectResult(run: HostRun, call: CallRecord, messages: readonly Message[]): boolean {
  const tool = run.policy.tools.get(call.tool);
  const { input, recordedResult, results } = readCallFromMessages(messages, call.tool, call.id);
  // Where ids repeat, a regenerated history ends before the call, and its latest result is an earlier call's.
  if (!tool || !recordedResult || (call.earlierResults && results <= call.earlierResults)) return false;
  // A body that the guard runs and never started had no effect, whatever the messages say.
  return run.endUnstartedCall(
    call,
    input,
    !isGuardExecuted(tool) || recordedResult.kind === 'denied' ? recordedResult : undefined,
  );
}
