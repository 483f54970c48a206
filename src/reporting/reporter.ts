import type { EvaluationContext } from '../engine/state.js';
import { createViolation, type FailedCall } from './create-violation.js';
import { countCall, countCallInDoubt, countViolation, logViolation, traceViolation } from './telemetry.js';
import { type ToolRouteViolation, toSingleLine } from './violation.js';

/** A policy's sinks, and the name and version in its reports. */
export interface Sinks {
  readonly router: string;
  readonly routerVersion: string;
  readonly warn: ((line: string) => unknown) | undefined;
  readonly onViolation: ((violation: ToolRouteViolation) => unknown) | undefined;
}

export interface ReporterOptions {
  readonly id?: string | undefined;
  /** Receives the promises of sinks and background writes, to keep an edge isolate alive for them. */
  readonly waitUntil?: ((promise: Promise<unknown>) => void) | undefined;
}

/** A run has no maximum lifetime, so it keeps only its latest violations. */
const MAX_VIOLATIONS = 1000;

const DOUBT_HELP =
  'If such a call has no effect, say so with `retryable` or `succeeded`. If it counts toward a restriction, settle it with `run.resolve` or `toolroute doubt`.';

/** One run's reports. No sink can fail or delay a call. */
export class Reporter {
  readonly violations: ToolRouteViolation[] = [];
  readonly #sinks: Sinks;
  readonly #options: ReporterOptions;

  constructor(sinks: Sinks, options: ReporterOptions) {
    this.#sinks = sinks;
    this.#options = options;
  }

  countCall(tool: string): void {
    this.runInBackground(() => countCall(this.#sinks.router, tool));
  }

  countCallInDoubt(tool: string): void {
    this.runInBackground(() => countCallInDoubt(this.#sinks.router, tool));
  }

  /** Creates a call's violation without reporting it. */
  createViolation(
    context: EvaluationContext,
    call: FailedCall,
    blocked: boolean,
    resultDescription?: string,
  ): ToolRouteViolation {
    const { router, routerVersion } = this.#sinks;
    return createViolation(
      context,
      call,
      { router, routerVersion, runId: this.#options.id, blocked },
      resultDescription,
    );
  }

  reportViolation(context: EvaluationContext, call: FailedCall, blocked: boolean): ToolRouteViolation {
    const violation = this.createViolation(context, call, blocked);
    if (this.violations.push(violation) > MAX_VIOLATIONS) this.violations.shift();
    for (const emit of [traceViolation, logViolation, countViolation]) this.runInBackground(() => emit(violation));
    this.warn(violation.inDoubt ? `${violation.message} ${DOUBT_HELP}` : violation.message);
    this.runInBackground(() => this.#sinks.onViolation?.(violation));
    return violation;
  }

  /** Writes a line to the log: a violation, or a fault such as an unreachable store. */
  warn(line: string): void {
    const { id } = this.#options;
    const { warn = (text) => console.warn(id ? toSingleLine(`${text} run=${JSON.stringify(id)}`) : text) } =
      this.#sinks;
    this.runInBackground(() => warn(toSingleLine(line)));
  }

  /** Calls `task` and ignores its errors. A promise that it returns goes to `waitUntil`. */
  runInBackground(task: () => unknown): void {
    try {
      const result = task() as PromiseLike<unknown> | undefined;
      if (!result?.then) return;
      const settled = Promise.resolve(result).catch(() => {});
      this.#options.waitUntil?.(settled);
    } catch {}
  }
}
