import { type Call, type Run, type Step, ToolRouteViolation } from '../../../../src/core.ts';
import { classifyOutput, type Outcome } from '../../../../src/engine/outcome.ts';
import { START_LABEL } from '../../../../src/reporting/violation.ts';
import type { Tool } from '../../../../src/rules/rule.ts';
import { memoryStore } from '../../../../src/stores/memory.ts';
import type { ActionResult, CallResult, ChatStatus } from '../protocol.ts';
import { type Action, type CallRequest, formatCall, type Session } from '../session.ts';
import { type Program, toCodeError } from './load.ts';
import { previewCall } from './preview.ts';
import { spanEvents, warnings } from './reports.ts';
import { type ParsedInput, parseInput, runBody } from './tool-call.ts';

const VERDICTS = { succeeded: 'ran', failed: 'failed', denied: 'denied', doubt: 'in doubt' } as const;

interface ToolCall extends ParsedInput {
  readonly id: string;
  readonly request: CallRequest;
  /** Absent if the tool was renamed or removed after the call. */
  readonly tool: Tool | undefined;
}

interface Chat {
  readonly run: Run;
  /** By call id. */
  readonly awaitingApproval: Map<string, { toolCall: ToolCall; result: CallResult }>;
}

/** Executes the actions of a session on the real core, as a host's adapter would. */
export class SessionRunner {
  readonly program: Program;
  /** One for each executed action. */
  readonly results: ActionResult[] = [];
  readonly #executed: string[] = [];
  readonly #store = memoryStore();
  readonly #chats = new Map<string, Chat>();
  #callCount = 0;

  constructor(program: Program) {
    this.program = program;
  }

  /** Whether `history` starts with the actions that were executed. */
  isPrefixOf(history: Session['history']): boolean {
    return this.#executed.every((json, index) => json === JSON.stringify(history[index]));
  }

  async execute(item: Session['history'][number]): Promise<void> {
    spanEvents.clear();
    warnings.length = 0;
    const { calls = [], notes = [] } = await this.#dispatch(this.#getChat(item.chatId), item.action);
    this.#executed.push(JSON.stringify(item));
    this.results.push({ calls, notes: [...notes, ...warnings] });
  }

  async getStatus(chatId: string): Promise<ChatStatus> {
    const { policy, presets } = this.program;
    const { run, awaitingApproval } = this.#getChat(chatId);
    await run.ready;
    return {
      position: Object.keys(policy.adjacency).length ? (run.prev ?? START_LABEL) : undefined,
      previews: await Promise.all(presets.map((preset) => previewCall(this.program, this.#store, chatId, preset))),
      facts: run.snapshot().facts.map(([key, json]) => `${JSON.parse(key).join('.')} = ${json}`),
      obligations: [...new Set(run.getObligations().map(({ tool }) => tool))],
      awaitingApproval: [...awaitingApproval.keys()],
      inDoubt: run.inDoubt.map(({ toolCallId }) => toolCallId),
    };
  }

  #getChat(id: string): Chat {
    const { policy, keys } = this.program;
    return this.#chats.getOrInsertComputed(id, () => ({
      run: policy.createRun({ id, keys, store: this.#store }),
      awaitingApproval: new Map(),
    }));
  }

  #dispatch(chat: Chat, action: Action): Promise<Partial<ActionResult>> {
    switch (action.type) {
      case 'step':
        return this.#executeStep(chat, action.calls);
      case 'user':
        return sendUserMessage(chat, action.text);
      case 'answer':
        return answerApproval(chat, action.id, action.approved);
      case 'resolve':
        return resolveCall(chat, action.id, action.outcome);
      case 'finish':
        return finishTurn(chat);
    }
  }

  async #executeStep(chat: Chat, requests: CallRequest[]): Promise<Partial<ActionResult>> {
    const toolCalls = await Promise.all(
      requests.map(async (request): Promise<ToolCall> => {
        const tool = this.program.tools.get(request.tool);
        return { id: `call-${++this.#callCount}`, request, tool, ...(tool && (await parseInput(tool, request))) };
      }),
    );
    const step = chat.run.step();
    return { calls: await Promise.all(toolCalls.map((toolCall) => addCall(chat, step, toolCall))) };
  }
}

async function addCall(chat: Chat, step: Step, toolCall: ToolCall): Promise<CallResult> {
  const { id, tool, input, issues } = toolCall;
  if (!tool) return createResult(toolCall, 'unknown tool');
  if (issues) return { ...createResult(toolCall, 'invalid input'), detail: issues };
  const call = await step.add(tool.name, input, { id });
  if (call.mode !== 'ask') return runCall(chat, call, toolCall, false);
  await call.wait();
  const result = { ...createResult(toolCall, 'asked'), violation: call.violation?.message };
  chat.awaitingApproval.set(id, { toolCall, result });
  return result;
}

async function runCall({ run }: Chat, call: Call, toolCall: ToolCall, approved: boolean): Promise<CallResult> {
  const { id, tool, request, input } = toolCall;
  let detail: string | undefined;
  let caseOutcome: Outcome | undefined;
  try {
    const output = await call.run((options) => runBody(tool as Tool, request, input, options), { approved });
    if (output !== undefined) detail = `returned ${JSON.stringify(output)}`;
    // `call.outcome` is that of the tool, and a case may have its own `succeeded`.
    const { cases = {} } = classifyOutput(tool as Tool, input, output);
    if (call.outcome === 'succeeded') caseOutcome = Object.values(cases).find((outcome) => outcome !== 'succeeded');
  } catch (error) {
    if (ToolRouteViolation.isInstance(error)) return { ...createResult(toolCall, 'blocked'), violation: error.message };
    const { line } = toCodeError(error);
    detail = `threw ${error}${line ? ` (line ${line})` : ''}`;
  }
  const result = { ...createResult(toolCall, VERDICTS[caseOutcome ?? call.outcome ?? 'failed']), detail };
  if (approved) return { ...result, override: 'approved' };
  const warning = run.violations.findLast(({ toolCallId }) => toolCallId === id);
  return warning ? { ...result, override: 'warned', violation: warning.message } : result;
}

async function sendUserMessage({ run, awaitingApproval }: Chat, text = ''): Promise<Partial<ActionResult>> {
  await run.userMessage(undefined, { text });
  for (const { result } of awaitingApproval.values()) result.verdict = 'dropped';
  awaitingApproval.clear();
  return { notes: [text ? `User: ${text}` : 'The user sent a message.'] };
}

async function answerApproval(chat: Chat, id: string, approved: boolean): Promise<Partial<ActionResult>> {
  const { toolCall } = chat.awaitingApproval.get(id) ?? {};
  if (!toolCall) return { notes: ['The answer is ignored: under these rules its call did not wait for approval.'] };
  chat.awaitingApproval.delete(id);
  const call = await chat.run.step().resume(toolCall.request.tool, toolCall.input, { id });
  if (approved) return { calls: [await runCall(chat, call, toolCall, true)] };
  await call.deny();
  return { calls: [createResult(toolCall, 'denied')] };
}

async function resolveCall({ run }: Chat, id: string, outcome: 'succeeded' | 'failed'): Promise<Partial<ActionResult>> {
  const call = run.inDoubt.find(({ toolCallId }) => toolCallId === id);
  if (!call) return { notes: ['The resolution is ignored: under these rules its call was not in doubt.'] };
  await run.resolve(call, outcome);
  return { notes: [`You resolved '${call.tool}' as ${outcome}.`] };
}

async function finishTurn({ run }: Chat): Promise<Partial<ActionResult>> {
  await run.ready;
  const calls = run.finish().map(
    ({ next, message }): CallResult => ({
      id: '',
      tool: next,
      label: next,
      verdict: 'incomplete',
      violation: message,
    }),
  );
  return { calls, notes: calls.length ? [] : ['The model finished, with nothing outstanding.'] };
}

const createResult = ({ id, request }: ToolCall, verdict: CallResult['verdict']): CallResult => ({
  id,
  tool: request.tool,
  label: formatCall(request),
  verdict,
  event: spanEvents.get(id),
});
