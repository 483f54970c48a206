import type { ToolCall } from '@langchain/core/messages';
import type { Tool } from '../../rules/rule.js';
import type { HostCall } from '../../runtime/call.js';
import type { HostRun } from '../../runtime/host-run.js';
import type { HostStep, StepOptions } from '../../runtime/step.js';
import { needsApproval } from '../approval-decision.js';

/** One model response, whose calls reach the middleware one at a time. */
export class AgentResponse {
  readonly run: HostRun;
  readonly #options: StepOptions;
  readonly #step: HostStep;
  readonly #pendingCalls: (ToolCall & { call?: HostCall | undefined })[];
  readonly #ready: Promise<void>;
  #queue: Promise<unknown> = Promise.resolve();

  /** @param unrecorded Its calls that the run may have no record of, in the model's order. */
  constructor(run: HostRun, options: StepOptions, ready: Promise<void>, unrecorded: readonly ToolCall[]) {
    this.run = run;
    this.#options = options;
    this.#step = run.createStep(options);
    this.#ready = ready;
    // There may be no call that awaits it.
    ready.catch(() => {});
    this.#pendingCalls = unrecorded.map((call) => ({ ...call }));
  }

  /**
   * Evaluates a call with the input that `parse` resolves to, or resumes the one that waits with that id and input. If
   * `parse` rejects, so does this, and nothing is recorded.
   *
   * @param hasDecision Whether a person has decided on it. A stored run then refuses it unless it was waiting.
   */
  addCall(tool: Tool, id: string | undefined, parse: () => Promise<unknown>, hasDecision: boolean): Promise<HostCall> {
    const added = this.#queue.then(async () => {
      await this.#ready;
      const step = this.#step;
      const skipped = this.#advanceTo(tool, id);
      const input = await parse();
      const resumed = this.run.isPersistent && step.resumeCall(tool, input, id);
      if (resumed) return resumed;
      skipped?.useInput(input);
      const call = skipped ?? (hasDecision ? step.addUnexpectedCall(tool, input, id) : step.addCall(tool, input, id));
      // An approval covers only the failures that the call has when it starts.
      if (hasDecision) await needsApproval(call);
      return call;
    });
    this.#queue = added.catch(() => {});
    return added;
  }

  /** Evaluates another attempt at a call. It is a step of its own, at the position of the first attempt. */
  addRetry({ tool, input, record }: HostCall): HostCall {
    return this.run
      .createStep({ ...this.#options, mapPosition: () => record.position })
      .addCall(tool, input, record.id);
  }

  /** Makes an approved call that an interrupt stopped wait again, so that its approval is valid when the graph resumes. */
  async renewApproval({ tool, input, record }: HostCall): Promise<void> {
    if (!this.run.isPersistent) return;
    const call = this.run.createStep(this.#options).addCall(tool, input, record.id);
    await needsApproval(call);
    await call.wait();
  }

  /**
   * After an interrupt, the calls that have run neither reach the middleware again nor are in the messages yet. So this
   * evaluates the calls before the given one that were skipped, and returns the given one if it was skipped earlier.
   */
  #advanceTo({ name }: Tool, id: string | undefined): HostCall | undefined {
    const index = this.#pendingCalls.findIndex((it) => it.id === id && it.name === name);
    if (index < 0) return undefined;
    for (const earlier of this.#pendingCalls.slice(0, index)) {
      const tool = this.run.policy.tools.get(earlier.name);
      earlier.call ??= tool && this.#step.addCall(tool, earlier.args, earlier.id);
    }
    return this.#pendingCalls.splice(index, 1)[0]?.call;
  }
}
