import { readLiveResult } from '../../history/results.js';
import { pairResults } from '../../replay/pair-results.js';
import type { CallEvent, RecordedResult, TranscriptEvent } from '../../replay/transcript.js';
import type { BodyContext } from '../../runtime/call-types.js';
import type { HostRun } from '../../runtime/host-run.js';
import type { HostStep } from '../../runtime/step.js';
import { validateProviderTool } from '../provider-tool.js';
import { runInToolBody } from '../subagent.js';

/** One model response. Its calls may arrive while it still streams. */
export class ModelResponse {
  readonly #run: HostRun;
  readonly #step: HostStep;
  readonly #readHistory: () => readonly TranscriptEvent[];
  /** The provider's calls that this response has recorded, by id. */
  readonly #providerCalls = new Map<string | undefined, CallEvent>();
  readonly #settledIds = new Set<string | undefined>();
  #ready: Promise<void>;

  /** @param ready Resolves once the run has read the history before this response. */
  constructor(run: HostRun, ready: Promise<void>, readHistory: () => readonly TranscriptEvent[]) {
    this.#run = run;
    this.#step = run.createStep();
    this.#readHistory = readHistory;
    this.#ready = ready;
    // There may be no call that awaits it.
    ready.catch(() => {});
  }

  /** Runs `body` if the call is legal, or rejects with a `ToolRouteViolation`. */
  async runCall<OUTPUT>(
    { tool: name, id, input }: Pick<CallEvent, 'tool' | 'id' | 'input'>,
    body: (context: BodyContext) => OUTPUT,
    signal: AbortSignal | undefined,
  ): Promise<Awaited<OUTPUT>> {
    const tool = this.#run.policy.tools.get(name);
    const scopedBody = (context: BodyContext): OUTPUT => runInToolBody(this.#run, () => body(context));
    if (!tool) return await scopedBody({ idempotencyKey: undefined });
    await this.#ready;
    return this.#step.addCall(tool, input, id).run(scopedBody, { signal }, readLiveResult);
  }

  /**
   * Records the provider's own calls and results among `events`, each once. None can be blocked.
   *
   * @param canContinue Whether a missing result may still arrive. Otherwise its call is in doubt.
   */
  recordProviderCalls(events: readonly TranscriptEvent[], canContinue: boolean): Promise<void> {
    const results = pairResults(events);
    const paired = new Set(results.values().map(({ result }) => result));
    for (const event of events) {
      if (event.type === 'result' && event.id && !paired.has(event)) this.#settle(event.id, event.recordedResult);
      if (event.type !== 'call' || !event.byProvider) continue;
      validateProviderTool(this.#run.policy.tools.get(event.tool));
      const result =
        results.get(event)?.result.recordedResult ?? (canContinue ? undefined : { kind: 'aborted' as const });
      const isNew = !this.#providerCalls.has(event.id);
      this.#providerCalls.set(event.id, event);
      if (isNew && result) this.#settledIds.add(event.id);
      if (isNew) this.#enqueue(() => this.#addProviderCall(event, result));
      else if (result) this.#settle(event.id, result);
    }
    // A store failure has been logged, and fails the calls that need the store.
    return this.#ready.catch(() => {});
  }

  async #addProviderCall({ tool: name, input, id }: CallEvent, result: RecordedResult | undefined): Promise<void> {
    const tool = this.#run.policy.tools.get(name);
    if (!tool) return;
    // The model sees the result before it continues, so the call is a step of its own.
    const call = this.#run.createStep().addCall(tool, input, id);
    call.report(false);
    await (result ? call.endAs(result) : call.wait());
  }

  /** Records a result that arrives after its call. */
  #settle(id: string | undefined, result: RecordedResult): void {
    if (this.#settledIds.has(id)) return;
    this.#settledIds.add(id);
    this.#enqueue(async () => {
      const run = this.#run;
      const waiting = run.getUnstartedCalls().find((call) => call.id === id);
      const event =
        this.#providerCalls.get(id) ??
        this.#readHistory().findLast((it): it is CallEvent => it.type === 'call' && !!it.byProvider && it.id === id);
      // A run that was initialized from history, or has had a user message since, keeps no waiting call.
      if (!waiting) return event && this.#addProviderCall(event, result);
      run.settleUnstartedCall(waiting, event?.input, result);
      await run.save();
    });
  }

  #enqueue(task: () => Promise<void>): void {
    this.#ready = this.#ready.then(task);
  }
}
