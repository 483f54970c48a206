import type { EvaluationContext, StepState } from '../engine/state.js';
import type { CompiledPolicy } from '../policy/compile.js';
import { Reporter, type Sinks } from '../reporting/reporter.js';
import { type FactLayer, openFacts } from '../rules/facts.js';
import type { UserText } from '../rules/text-spans.js';
import { hashInput } from '../rules/values.js';
import { getSharedClient } from '../storage/run-store.js';
import type { SharedClient } from '../storage/shared-protocol.js';
import { createError, createRedactedError, getErrorDetail } from '../support/errors.js';
import { sha256 } from '../support/hash.js';
import { Persistence } from './persistence.js';
import type { RunOptions } from './run-options.js';
import { type ScheduledStep, Scheduler } from './scheduler.js';
import { RunStateManager } from './state-manager.js';

/** What all runs of a policy have in common. */
export interface PolicyContext {
  readonly policy: CompiledPolicy;
  readonly sinks: Sinks;
}

/** What a call needs of its step. */
export interface StepContext extends ScheduledStep {
  readonly run: RunContext;
  /** Whether the host will call `run.flush()` at the end of its request, so that a result need not wait for its write. */
  readonly defersWrites?: (() => boolean) | undefined;
}

/** The parts of one run, which its steps and calls share. */
export class RunContext {
  readonly policy: CompiledPolicy;
  readonly options: RunOptions;
  readonly reporter: Reporter;
  readonly manager: RunStateManager;
  readonly persistence: Persistence;
  readonly scheduler = new Scheduler();
  readonly sharedClient: SharedClient | undefined;
  readonly serverFacts: FactLayer = new Map();
  /** The user's messages that this object has been given, by their text. */
  readonly userTexts = new Map<string, UserText>();
  readonly keysHash: string;
  /** Settles when the store and an async `facts` option have been read. `undefined` if there is neither. */
  ready: Promise<unknown> | undefined;
  readonly #factsReady: Promise<unknown> | undefined;

  constructor({ policy, sinks }: PolicyContext, options: RunOptions) {
    this.policy = policy;
    this.options = options;
    this.reporter = new Reporter(sinks, options);
    this.sharedClient = getSharedClient(options.sharedStore ?? options.store);
    this.keysHash = options.keys ? hashInput(options.keys, sha256).slice(0, 32) : 'none';
    this.manager = new RunStateManager(policy, this.serverFacts, options);
    this.#factsReady = this.#loadServerFacts();
    this.persistence = new Persistence(policy, this.manager, this.reporter, options);
    const { firstLoad } = this.persistence;
    this.ready = this.#factsReady
      ? Promise.allSettled([firstLoad, this.#factsReady]).then(() => Promise.all([firstLoad, this.#factsReady]))
      : firstLoad;
    this.ready?.catch(() => {});
  }

  /** Whether the run is persistent, so that the messages of a request are not trusted. */
  get isPersistent(): boolean {
    return 'state' in this.options || this.persistence.hasStore;
  }

  /** Lease expiry for a call that starts now. In memory, without `leaseMs`, there is none. */
  get leaseEnd(): number | undefined {
    return this.persistence.hasStore || this.options.leaseMs ? this.manager.leaseEnd : undefined;
  }

  getEvaluationContext(step: StepState): EvaluationContext {
    const { policy, manager, serverFacts, userTexts, keysHash } = this;
    return { policy, state: manager.state, step, now: Date.now(), serverFacts, userTexts, keysHash };
  }

  /** Waits for `ready`, and reads the store again if another process may have settled a call. It never rejects. */
  async refresh(): Promise<void> {
    await this.ready?.catch(() => {});
    if (this.manager.isLoaded && this.persistence.hasStore && this.manager.mayBeStale) await this.persistence.reload();
  }

  /** As `refresh`, but it retries a first load that failed, and rejects if no call could be evaluated. */
  async ensureLoaded(): Promise<void> {
    await this.refresh();
    if (this.#factsReady) await this.#factsReady;
    if (!this.manager.isLoaded) await this.persistence.reload();
    if (!this.manager.isLoaded) throw createRedactedError('load the run');
  }

  #loadServerFacts(): Promise<unknown> | undefined {
    const result = this.options.facts?.(openFacts([], this.serverFacts)) as PromiseLike<unknown> | undefined;
    if (!result?.then) return undefined;
    return Promise.resolve(result).catch((cause) => {
      this.reporter.warn(`[ToolRoute] The run option \`facts\` rejected: ${getErrorDetail(cause)}`);
      throw createError("The run's facts could not be loaded, so the tool did not run.", { cause });
    });
  }
}
