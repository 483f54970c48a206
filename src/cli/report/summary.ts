import type { CheckedCall, ConversationCheck, TrajectoryViolation, UncheckedRule } from '../../offline/check-events.js';
import { Counter } from '../../offline/counter.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import type { Source } from '../logs/source.js';
import { RuleSummary, type RuleViolation } from './rule-summary.js';

/** Some calls, and how many of them broke a rule. */
export interface CallCounts {
  calls: number;
  broken: number;
}

/** A model can invent any number of names. Those past the limit are counted under one. */
const MAX_UNROUTED = 1000;
const OTHER_TOOLS = '<others>';

/** The totals of a check. Its size depends on the policy, and not on the length of the logs. */
export class CheckSummary {
  conversations = 0;
  /** The conversations that have a violation. */
  affected = 0;
  calls = 0;
  violations = 0;
  /** The calls of each tool of the policy, and of each tool outside it. */
  readonly routed = new Map<string, CallCounts>();
  readonly unrouted = new Counter();
  /** The calls of each tool that has `nextAllowed`, by what it followed. `null` is the start, reopened or not. */
  readonly transitions = new Map<string | null, Map<string, CallCounts>>();
  /** What the logs could not decide. */
  readonly unchecked = new Map<string, UncheckedRule & { conversations: number }>();
  earlier = 0;
  invalid = 0;
  readonly policy: CompiledPolicy;
  readonly #rules = new Map<string, RuleSummary>();
  #unrecordedCount = 0;
  readonly #unflaggedCounts = new Counter();
  readonly #filesWithErrorFlags = new Set<string>();

  constructor(policy: CompiledPolicy) {
    this.policy = policy;
  }

  add(
    { calls, violations, unchecked, assumed, unflagged, hasErrorFlag, earlier }: ConversationCheck,
    source: Source,
  ): void {
    const violationAt = new Map(
      violations.filter(({ reason }) => reason !== 'incomplete').map((violation) => [violation.index, violation]),
    );
    for (const [index, call] of calls.entries()) this.#addCall(call, violationAt.get(index));

    const failures = new Map<string, RuleViolation[]>();
    for (const violation of violations) {
      for (const rule of violation.rules) failures.getOrInsertComputed(rule.id, () => []).push({ rule, violation });
    }
    for (const [id, own] of failures)
      this.#rules.getOrInsertComputed(id, () => new RuleSummary(id)).add(own, calls, source);
    for (const rule of unchecked)
      this.unchecked.getOrInsertComputed(rule.id, () => ({ ...rule, conversations: 0 })).conversations++;

    this.conversations++;
    this.calls += calls.length;
    this.violations += violations.length;
    this.#unrecordedCount += assumed - unflagged;
    this.#unflaggedCounts.add(source.file, unflagged);
    if (hasErrorFlag) this.#filesWithErrorFlags.add(source.file);
    this.earlier += earlier;
    if (violations.length) this.affected++;
  }

  /** How many results were assumed to be successes. In a file that flags any failure, an unflagged result is one. */
  get assumed(): number {
    let total = this.#unrecordedCount;
    for (const [file, count] of this.#unflaggedCounts) if (!this.#filesWithErrorFlags.has(file)) total += count;
    return total;
  }

  /** The ids of the rules that span conversations in a live run. A log evaluates them within each conversation. */
  get shared(): string[] {
    return [...new Set(this.policy.rules.flatMap(({ id, shared }) => (shared ? id : [])))];
  }

  /** The broken rules, from the one that most conversations broke. */
  get rules(): RuleSummary[] {
    return [...this.#rules.values()].sort((a, b) => b.conversations - a.conversations || b.calls - a.calls);
  }

  #addCall({ tool, isRouted, prev, status }: CheckedCall, violation: TrajectoryViolation | undefined): void {
    if (!isRouted) {
      this.unrouted.add(this.unrouted.size < MAX_UNROUTED || this.unrouted.has(tool) ? tool : OTHER_TOOLS);
      return;
    }
    const addTo = (all: Map<string, CallCounts>): void => {
      const traffic = all.getOrInsertComputed(tool, () => ({ calls: 0, broken: 0 }));
      traffic.calls++;
      if (violation) traffic.broken++;
    };
    addTo(this.routed);
    if (status === 'invalid') this.invalid++;

    const { next } = this.policy.graph;
    if (prev === undefined || !next.has(tool)) return;
    const isReopened =
      !next.get(prev as string)?.has(tool) && !violation?.rules.some(({ reason }) => reason === 'order');
    addTo(this.transitions.getOrInsertComputed(isReopened ? null : prev, () => new Map()));
  }
}
