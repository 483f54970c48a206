import type { ToolRouteViolation } from '../../../reporting/violation.js';
import type { HostRun } from '../../../runtime/host-run.js';
import type { Dispatcher } from '../resolve-caller.js';
import type { SdkTools } from '../sdk-tool.js';
import type { CallerContext } from '../session.js';
import type { SentTools } from './claude.js';
import { formatReminder } from './reminder.js';
import type { Choice, Settings } from './settings.js';
import type { StepToolSet } from './step-tool-set.js';

/** What all the loops of one `guide()` call have in common. */
export interface LoopConfig {
  readonly dispatcher: Dispatcher;
  readonly tools: SdkTools;
  /** Whether OpenAI's `allowedTools` can name each of `tools`. */
  readonly fitsList: boolean;
  readonly hide: boolean | undefined;
  readonly force: boolean;
  readonly maxReminders: number;
  readonly prepareStep: Settings['prepareStep'];
  readonly hasToolApproval: boolean;
  readonly choice: Choice;
}

/** The state of one SDK loop that lasts from one step to the next. */
export class GuidedLoop {
  readonly config: LoopConfig;
  readonly caller: CallerContext;
  readonly run: HostRun;
  readonly sent: SentTools = {};
  /** In a workflow, a step's choice holds until another replaces it. */
  readonly choice: Choice;
  /** By step. Steering may have one step prepared twice. */
  readonly toolSets: StepToolSet[] = [];
  /** Whether the SDK has called `guide()`'s stop condition, which the app may have replaced. */
  hasStopCondition = false;
  #reminderCount = 0;

  constructor(config: LoopConfig, caller: CallerContext) {
    this.config = config;
    this.caller = caller;
    this.run = caller.session.run;
    this.choice = { ...config.choice };
  }

  get isAborted(): boolean {
    return !!this.toolSets.at(-1)?.signal?.aborted;
  }

  /** Returns the stop condition's verdict, after a flush unless another step follows. */
  async endStep(shouldStop: Promise<boolean>): Promise<boolean> {
    const isStopped = await shouldStop.catch(() => undefined);
    if (isStopped) this.reportIncomplete(false);
    if (isStopped !== false || this.isAborted) await this.run.flush();
    return shouldStop;
  }

  /** The text of a reminder, if one of `maxReminders` is left and a blocking `required.after` is outstanding. */
  takeReminder(): string | undefined {
    if (!this.#ownsObligations || this.#reminderCount >= this.config.maxReminders) return undefined;
    const rules = this.run
      .getOutstandingRules()
      .filter((rule) => rule.mode === 'block' && rule.obligation?.after.length);
    if (!rules.length) return undefined;
    this.#reminderCount++;
    return formatReminder(this.run.policy, rules);
  }

  /** Reports each outstanding `required.after` and, with `includesAll`, each `required: true`. */
  reportIncomplete(includesAll: boolean): ToolRouteViolation[] {
    if (!this.#ownsObligations) return [];
    const rules = this.run.getOutstandingRules().filter(({ obligation }) => includesAll || obligation?.after.length);
    return this.run.reportIncomplete(rules);
  }

  /** A subagent may finish with obligations outstanding, since its parent continues. */
  get #ownsObligations(): boolean {
    return this.run.isLoaded && !this.caller.isSubagent;
  }
}
