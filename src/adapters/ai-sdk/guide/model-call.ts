import type { Part } from '../../../history/model-messages.js';
import { isGuardExecuted, SDK_MAJOR } from '../sdk-tool.js';
import { isUnguarded, throwToolsReplaced } from './guided-tools.js';
import type { GuidedLoop } from './loop.js';
import { type Finish, getFinishReason, type Model, type ModelRequest, type ResponsePart } from './model.js';
import { withholdFromClient } from './refusals.js';
import { appendReminder, isKeptAfterReminder } from './reminder.js';
import { type Narrowing, narrowRequest, needsState } from './request.js';

/** One call of a step's model by the SDK: its request, any reminders, and the parts of their responses. */
export class ModelCall {
  /** Resolves once the step's tool set has been evaluated. `undefined` if it was before the call. */
  readonly ready: Promise<void> | undefined;
  readonly #loop: GuidedLoop;
  readonly #model: Model;
  readonly #narrowing: Narrowing;
  #request: ModelRequest = { prompt: [] };
  #isForced = false;
  #isAfterReminder = false;
  /** The parts of the latest response. Only kept if the policy has an obligation. */
  readonly #parts: ResponsePart[] | undefined;
  readonly #providerResults: Part[] = [];
  readonly #routedCallIds = new Set<string>();
  #hasProviderCall = false;
  #hasClientCall = false;
  /** Whether a call may go unanswered, which ends the loop without its stop condition. */
  #mayPause = false;

  constructor(loop: GuidedLoop, model: Model, narrowing: Narrowing, ready: Promise<void> | undefined) {
    this.ready = ready;
    this.#loop = loop;
    this.#model = model;
    this.#narrowing = narrowing;
    this.#parts = loop.run.policy.rules.some(({ obligation }) => obligation) ? [] : undefined;
  }

  /** Whether the response has to be read at all. */
  get readsResponse(): boolean {
    const { run } = this.#loop;
    return run.hasStore || !!this.ready || !!this.#parts || !run.policy.tools.values().every(isGuardExecuted);
  }

  async prepareRequest(request: ModelRequest): Promise<ModelRequest> {
    if (request.tools?.some((tool) => isUnguarded(this.#loop.run.policy, tool))) throwToolsReplaced();
    this.#narrowing.toolSet.signal = request.abortSignal;
    if (this.ready && needsState(request, this.#model, this.#narrowing)) await this.ready;
    this.#request = narrowRequest(request, this.#model, this.#narrowing);
    this.#isForced = request.toolChoice?.type !== 'required' && this.#request.toolChoice?.type === 'required';
    return this.#request;
  }

  /** Returns what the SDK gets in place of `part`, if anything. A call must wait for `ready` first. */
  readPart(part: ResponsePart): ResponsePart | undefined {
    const { type, toolName, toolCallId, result: value } = part;
    this.#parts?.push(part);
    if (type === 'tool-call') return this.#readCall(part);
    if (type === 'tool-approval-request') this.#mayPause = true;
    if (type === 'tool-result' && !part.preliminary && this.#narrowing.toolSet.isRouted(toolName)) {
      const output = { type: part.isError ? 'error-json' : 'json', value };
      this.#providerResults.push({ type, toolName, toolCallId, output });
    }
    return !this.#isAfterReminder || isKeptAfterReminder(part, this.#request, this.#model) ? part : undefined;
  }

  /** The request that reminds the model of its obligations, if it has answered in text and could still meet them. */
  createReminderRequest(finish: Finish | undefined): ModelRequest | undefined {
    if (!this.#parts || this.#hasClientCall || this.#hasProviderCall || getFinishReason(finish) !== 'stop') return;
    const { toolSet } = this.#narrowing;
    const { tools = [], toolChoice } = this.#request;
    const allowed = tools.map(({ name }) => name).filter((name) => !toolSet.illegal.has(name));
    const reminder = toolChoice?.type !== 'none' && toolSet.needsCall(allowed) && this.#loop.takeReminder();
    if (!reminder) return;
    this.#isAfterReminder = true;
    this.#request = appendReminder(this.#request, this.#parts.splice(0), reminder);
    return this.#request;
  }

  /**
   * Flushes if the loop may end with this response, and reports what a final answer leaves outstanding. Returns the
   * violation to throw if `force` asked for a call and the model made none.
   */
  async end(finish: Finish | undefined): Promise<Error | undefined> {
    const reason = getFinishReason(finish);
    const runsCalls = this.#hasClientCall && (reason === 'stop' || reason === 'tool-calls');
    if (runsCalls && !this.#mayPause) return undefined;
    await this.flushWrites();
    if (this.#hasClientCall || this.#mayPause || !this.#parts || !reason || reason === 'error') return undefined;
    // The provider continues its own tool's work in the next step.
    if (reason === 'tool-calls' && this.#hasProviderCall) return undefined;
    const isForceIgnored = this.#isForced && !this.#hasProviderCall;
    const [violation] = this.#loop.reportIncomplete(isForceIgnored);
    return isForceIgnored ? violation : undefined;
  }

  /** Only ai 7 has `toolApproval`, which the app may have set beside `guide()`'s settings. */
  async flushIfCallIsHeld(): Promise<void> {
    if (SDK_MAJOR >= 7) await this.#narrowing.toolSet.flushIfCallIsHeld(this.#routedCallIds.size);
  }

  async flushWrites(): Promise<void> {
    await this.ready;
    await this.#narrowing.toolSet.flushWrites();
  }

  #readCall(part: ResponsePart): ResponsePart {
    const { toolName, toolCallId, providerExecuted } = part;
    const { toolSet } = this.#narrowing;
    const { config, run, hasStopCondition } = this.#loop;
    const tool = run.policy.tools.get(toolName);
    if (providerExecuted) this.#hasProviderCall = true;
    else {
      const sdkTool = config.tools[toolName];
      this.#hasClientCall = true;
      // A routed call flushes when it starts to wait for an approval.
      this.#mayPause ||= !sdkTool?.execute || (!tool && (!!sdkTool.needsApproval || config.hasToolApproval));
    }
    if (!tool) return part;
    // Until the stop condition has been called, it may have been replaced, and a lost result would leave this call in doubt.
    if (tool.isDurable && !hasStopCondition) toolSet.stopDeferring();
    // A call that repeats an id could not be told from the earlier one, which had not seen these results.
    if (!this.#routedCallIds.has(toolCallId)) toolSet.resultsBefore.set(toolCallId, [...this.#providerResults]);
    this.#routedCallIds.add(toolCallId);
    return providerExecuted ? part : withholdFromClient(toolSet, part);
  }
}
