// The legal and withheld tools of one step, for any model.

import type { Part } from '../../../history/model-messages.js';
import type { HostRun } from '../../../runtime/host-run.js';
import type { HostStep } from '../../../runtime/step.js';
import { createRedactedError } from '../../../support/errors.js';
import { setTimer } from '../../../support/timer.js';
import { isGuardExecuted } from '../sdk-tool.js';
import type { CallerContext, GuidedStep, StepCalls, ToolCall } from '../session.js';

export class StepToolSet implements GuidedStep {
  /** The routed tools that are illegal with any input. */
  illegal: ReadonlySet<string> = new Set();
  withheld = this.illegal;
  isEvaluated = false;
  readonly defersWrites: (() => boolean) | undefined;
  /** That of the step's request to the model. */
  signal: AbortSignal | undefined;
  #waitsForWrites = false;
  readonly resultsBefore = new Map<string | undefined, Part[]>();
  readonly stopped = new Map<string, { input: string; refusal: Error }>();
  response: StepCalls | undefined;
  onExecute: (() => void) | undefined;
  readonly #run: HostRun;
  readonly #step: HostStep;

  /** @param mayDefer Whether the loop can flush the run's writes when it ends. */
  constructor(caller: CallerContext, mayDefer: boolean) {
    const { run } = caller.session;
    this.#run = run;
    this.defersWrites = mayDefer && run.hasStore ? () => !this.#waitsForWrites && !this.signal?.aborted : undefined;
    this.#step = run.createStep({ ...caller, defersWrites: this.defersWrites });
  }

  /** Computes `illegal` and `withheld` from the run's state, which must have been read. */
  evaluate(hide: boolean | undefined): void {
    const run = this.#run;
    const legal = new Set(this.#step.getLegalTools());
    // With the state unknown, any call that reaches the guard gets the store's error.
    const illegal = [...run.policy.tools.values()].filter(
      (tool) => !(run.isLoaded ? legal.has(tool.name) : isGuardExecuted(tool)),
    );
    this.illegal = new Set(illegal.map(({ name }) => name));
    this.withheld = new Set(illegal.filter((tool) => hide !== false || !isGuardExecuted(tool)).map(({ name }) => name));
    this.isEvaluated = true;
  }

  /** Whether some state would take a tool out of the request. Without `hidesAll`, only client and provider tools go. */
  mayHide(hidesAll: boolean): boolean {
    const tools = this.#run.policy.tools.values();
    return tools.some(
      (tool) => !isGuardExecuted(tool) || (hidesAll && tool.rules.some((rule) => rule.hides && rule.evaluate)),
    );
  }

  flushWrites(): Promise<void> {
    this.stopDeferring();
    return this.#run.flush();
  }

  /** After a streamed response: flushes if one of its calls does not start, as when a `toolApproval` holds it. */
  async flushIfCallIsHeld(callCount: number): Promise<void> {
    const hasUnstartedCall = (): boolean => {
      const calls = this.response?.step.calls ?? [];
      return calls.length < callCount || calls.some(({ status }) => status === 'made');
    };
    if (!this.defersWrites || !hasUnstartedCall()) return;
    // The SDK starts the calls within this macrotask, unless the app's own callbacks wait for I/O.
    const { promise, resolve } = Promise.withResolvers<void>();
    const cancel = setTimer(0, resolve);
    this.onExecute = () => queueMicrotask(() => hasUnstartedCall() || resolve());
    await promise;
    cancel?.();
    if (hasUnstartedCall()) await this.#run.flush();
  }

  stopDeferring(): void {
    this.#waitsForWrites = true;
  }

  isRouted(name: string): boolean {
    return this.#run.policy.tools.has(name);
  }

  /** Whether a required tool is outstanding, and one of the allowed tools could lead to it. */
  needsCall(allowed: readonly string[]): boolean {
    const run = this.#run;
    return run.isLoaded && run.getOutstandingRules().length > 0 && allowed.some((name) => this.isRouted(name));
  }

  /** Whether it is a routed tool whose body the guard runs. */
  isGuardExecuted(name: string): boolean {
    const tool = this.#run.policy.tools.get(name);
    return !!tool && isGuardExecuted(tool);
  }

  /** Whether it is a routed tool that a client or a provider runs, and so is hidden from every model while illegal. */
  isExternallyExecuted(name: string): boolean {
    return this.isRouted(name) && !this.isGuardExecuted(name);
  }

  refuse({ toolName, toolCallId }: ToolCall): Error | undefined {
    const tool = this.#run.policy.tools.get(toolName);
    if (!tool || !this.illegal.has(toolName)) return undefined;
    if (!this.#run.isLoaded) return createRedactedError('load the run');
    return this.#step.refuseCall(tool, toolCallId, this.response?.step);
  }
}
