// The SDK passes each call to several callbacks, with no id for its response. This groups calls by response.

import type { Message, Part } from '../../history/model-messages.js';
import type { Tool } from '../../rules/rule.js';
import type { HostCall } from '../../runtime/call.js';
import type { HostStep, StepOptions } from '../../runtime/step.js';
import { createError } from '../../support/errors.js';
import { collectResults, readCallFromMessages } from './collect-results.js';
import { ingestMessages } from './ingest-messages.js';
import { changedInputs } from './model-output.js';
import { getPinnedCaller, type Route, resolveCaller } from './resolve-caller.js';
import { isFromCodeMode, isGuardExecuted } from './sdk-tool.js';
import type { CallerContext, StepCalls } from './session.js';

/** The callbacks that the SDK invokes once for each call. On ai 7 the first two race. */
export type Hook = 'input' | 'approval' | 'execute';

/** An evaluated call, and the hooks that have been invoked for it. */
interface CallEntry {
  readonly call: HostCall;
  readonly input: unknown;
  readonly hooks: Hook[];
}

/** One model response. The SDK gives all of its calls the same `messages` array. */
export class StepCallRegistry implements StepCalls {
  readonly caller: CallerContext;
  readonly step: HostStep;
  readonly length: number;
  /** Resolves once the run has its state and has seen the messages. Without a store it has at once. */
  readonly ready: Promise<unknown> | undefined;
  readonly #messages: readonly Message[];
  readonly #stepOptions: StepOptions;
  readonly #entries = new Map<string | undefined, CallEntry[]>();

  constructor({ dispatcher, prev }: Route, caller: CallerContext, messages: readonly Message[]) {
    const { run, isAppOwned } = caller.session;
    this.caller = caller;
    this.length = messages.length;
    this.#messages = messages;
    const { branch, enclosing, toolSet } = caller;
    const mapPosition = prev === undefined || isAppOwned ? undefined : createPositionMapper(prev);
    this.#stepOptions = { branch, enclosing, mapPosition, defersWrites: toolSet?.defersWrites };
    this.step = run.createStep(this.#stepOptions);

    // `guide()` has already ingested the messages of a step that it prepared.
    const isIngested =
      !messages.length || (caller.session.hasMessages && getPinnedCaller(dispatcher, messages) === caller);
    const ingest = (): unknown => !isIngested && ingestMessages(caller, messages) && run.save();
    this.ready = this.step.ready?.then(ingest);
    if (!this.ready) ingest();
  }

  /** Evaluates a call at its first hook, and keeps the verdict for `execute`. */
  registerCall(hook: Hook, tool: Tool, input: unknown, id: string | undefined): HostCall {
    const known = this.#findEntry(hook, tool, input, id);
    if (known) return known;
    this.step.advancePosition(() => this.#recordProviderResults(this.caller.toolSet?.resultsBefore.get(id)));
    const call = this.#addCall(isFromCodeMode(id) ? this.#createStep() : this.step, tool, input, id);
    this.#entries.getOrInsertComputed(id, () => []).push({ call, input, hooks: [hook] });
    return call;
  }

  /** Records that `call` waits for a person, a client or its provider. */
  async wait(call: HostCall): Promise<void> {
    const { tool, record } = call;
    const saved = call.wait(
      isGuardExecuted(tool) ? undefined : readCallFromMessages(this.#messages, tool.name, record.id).results,
    );
    await Promise.all([saved, this.caller.toolSet?.flushWrites()]);
  }

  /** A `toolApproval` that the guard was not given may hold `call` and end the request. Its approval needs it saved. */
  saveIfUnstarted(call: HostCall): void {
    const { session, toolSet } = this.caller;
    // Without `guide()` nothing flushes, so the write starts as soon as the SDK has yielded without running the call.
    session.run.saveLater(() => call.status === 'made', toolSet?.defersWrites ? undefined : 0);
  }

  /** The call for an `execute`: a registered one, one that waited for approval, or a new one in its own step. */
  claim(tool: Tool, input: unknown, id: string | undefined): { call: HostCall; approved: boolean } {
    this.caller.toolSet?.onExecute?.();
    if (this.caller.session.isSingleStep) this.#validatePersistence(tool, id);
    const registered = this.#findEntry('execute', tool, input, id);
    const made = registered?.input;
    if (registered?.useInput(input)) changedInputs.set(Object(made), input);
    if (registered) return { call: registered, approved: false };

    // The history was read without the position that `nextTools` assumes.
    const answer = readCallFromMessages(this.#messages, tool.name, id);
    const canResume = this.length && !this.#stepOptions.mapPosition;
    // The call waited with the model's input, or with what a wrapper made of it.
    const resume = (waitingInput: unknown): HostCall | undefined => this.step.resumeCall(tool, waitingInput, id);
    const resumed = canResume ? (resume(answer.input ?? input) ?? resume(input)) : undefined;
    resumed?.useInput(input);
    if (resumed) return { call: resumed, approved: !!answer.isApproved };
    const isUnexpected = canResume && answer.isApproved !== undefined;
    const call = isUnexpected
      ? this.#createStep().addUnexpectedCall(tool, input, id)
      : this.#addCall(this.#createStep(), tool, input, id);
    return { call, approved: !!this.#stepOptions.mapPosition && !!answer.isApproved };
  }

  /** If one response repeats `id`, `input` distinguishes the calls. */
  #findEntry(hook: Hook, tool: Tool, input: unknown, id: string | undefined): HostCall | undefined {
    const candidates = this.#entries.get(id)?.filter(({ call, hooks }) => call.tool === tool && !hooks.includes(hook));
    const entry = candidates?.find((one) => one.input === input) ?? candidates?.[0];
    entry?.hooks.push(hook);
    return entry?.call;
  }

  #addCall(step: HostStep, tool: Tool, input: unknown, id: string | undefined): HostCall {
    const call = step.addCall(tool, input, id);
    if (isGuardExecuted(tool) && this.caller.toolSet?.withheld.has(tool.name)) call.blockIfHidden();
    return call;
  }

  /** The model had these provider results before its next call, so each of their calls is a separate step. */
  #recordProviderResults(results: readonly Part[] = []): void {
    const { run } = this.caller.session;
    for (const { toolName, toolCallId: id, output } of results) {
      const isWaiting = ({ call }: CallEntry): boolean =>
        call.status === 'waiting' && call.tool.name === toolName && !isGuardExecuted(call.tool);
      const [made, other] = this.#entries.get(id)?.filter(isWaiting) ?? [];
      if (!made || other) continue;
      this.step.removeCall(made.call);
      const own = this.#createStep().addCall(made.call.tool, made.input, id);
      run.runInBackground(() => (output?.type === 'json' ? own.end(output.value) : own.fail(output?.value)));
    }
    // The rest answer the calls of earlier responses.
    const late = results.filter(({ toolCallId }) => !this.#entries.has(toolCallId));
    if (late.length) collectResults(run, [...this.#messages, { role: 'assistant', content: late }]);
  }

  #createStep(): HostStep {
    return this.caller.session.run.createStep(this.#stepOptions);
  }

  /** A run that is read from the messages at each step knows nothing of code mode's calls, or of what a summary replaced. */
  #validatePersistence(tool: Tool, id: string | undefined): void {
    const { run } = this.caller.session;
    const isAfterSummary = (): boolean => this.#messages.some(({ summary }) => summary);
    const what = isFromCodeMode(id) ? 'Code mode' : isLimited(tool) && isAfterSummary() && 'A limit after a summary';
    if (!what) return;
    const error = createError(`${what} needs a run that remembers: use router.run, createRun or guide().`);
    run.warn(error.message);
    if (run.policy.enforces) throw error;
  }
}

/** The response that a call with these messages is of. */
export function getCallRegistry(route: Route, messages: readonly Message[] = []): StepCallRegistry {
  const caller = resolveCaller(route, messages);
  const { session, toolSet } = caller;
  const known = toolSet ? toolSet.response : session.responses.get(messages);
  if (known instanceof StepCallRegistry && (toolSet || known.length === messages.length)) return known;
  const response = new StepCallRegistry(route, caller, messages);
  if (toolSet) toolSet.response = response;
  if (!messages.length) return response;
  session.responses.set(messages, response);
  session.latest = response;
  return response;
}

const isLimited = ({ rules }: Tool): boolean =>
  rules.some(({ excludes, limit, shared }) => (excludes ?? limit) && !shared);

/** Outside a scope, the `prev` of `nextTools` replaces a position that no call has moved in this turn. */
const createPositionMapper =
  (prev: string | null): StepOptions['mapPosition'] =>
  (position) =>
    position.reopened || position.prev === null ? { ...position, prev, next: undefined, reopened: false } : position;
