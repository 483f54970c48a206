import type { CheckedCall, TrajectoryViolation } from '../../offline/check-events.js';
import { Counter } from '../../offline/counter.js';
import { formatCount, formatNumber } from '../../offline/format.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import type { BrokenRule } from '../../reporting/violation.js';
import type { Mode } from '../../rules/definition.js';
import type { Reason } from '../../rules/rule.js';
import type { Source } from '../logs/source.js';

/** One call's failure of one rule. */
export interface RuleViolation {
  readonly rule: BrokenRule;
  readonly violation: TrajectoryViolation;
}

/** A conversation that broke a rule. It holds no input or output. */
export interface Example {
  readonly source: Source;
  /** The index of the call that broke it. For an unmet obligation, the number of calls before the end of the turn. */
  readonly index: number;
  readonly reason: Reason;
  readonly totalCalls: number;
  /** The calls around `index`, and the index of the first of them. */
  readonly calls: readonly CheckedCall[];
  readonly firstIndex: number;
  /** The failures of the rule among those calls, by index. `beside` is the other tool of a conflict within a step. */
  readonly failures: ReadonlyMap<number, { readonly reason: Reason; readonly beside: string | undefined }>;
}

export const MAX_EXAMPLES = 3;
const CALLS_AROUND = { before: 60, after: 20 };
const NAMES_SHOWN = 5;

/** How often one rule was broken, and where. A call that breaks two rules counts for both. */
export class RuleSummary {
  conversations = 0;
  calls = 0;
  readonly reasons = new Counter<Reason>();
  /** The tools whose calls broke it, and its modes. Several rules may share an id. */
  readonly tools = new Counter();
  readonly modes = new Set<Mode>();
  /** The previous tool of each call that was out of order. */
  readonly positions = new Counter<string | null>();
  readonly id: string;
  /** A conflict within a step may show the calls in their legal order, so those examples come last. */
  readonly #sequentialExamples: Example[] = [];
  readonly #parallelExamples: Example[] = [];

  constructor(id: string) {
    this.id = id;
  }

  /** Each is from a different conversation. */
  get examples(): Example[] {
    return [...this.#sequentialExamples, ...this.#parallelExamples].slice(0, MAX_EXAMPLES);
  }

  /** Adds the `violations` of one conversation, which are in the order of their calls. */
  add(violations: readonly RuleViolation[], calls: readonly CheckedCall[], source: Source): void {
    for (const { rule, violation } of violations) {
      this.reasons.add(rule.reason);
      this.tools.add(violation.next);
      this.modes.add(rule.mode);
      if (rule.reason === 'order') this.positions.add(violation.prev);
    }
    this.calls += violations.length;
    this.conversations++;

    const sequential = violations.find(({ rule }) => rule.reason !== 'parallel');
    const examples = sequential ? this.#sequentialExamples : this.#parallelExamples;
    if (examples.length === MAX_EXAMPLES) return;
    const { rule, violation } = sequential ?? (violations[0] as RuleViolation);
    const { index } = violation;
    const [firstIndex, endIndex] = [Math.max(0, index - CALLS_AROUND.before), index + 1 + CALLS_AROUND.after];
    const shown = violations.filter(({ violation }) => violation.index >= firstIndex && violation.index < endIndex);
    examples.push({
      source,
      index,
      reason: rule.reason,
      totalCalls: calls.length,
      calls: calls.slice(firstIndex, endIndex),
      firstIndex,
      failures: new Map(shown.map(({ rule: { reason }, violation: { index, beside } }) => [index, { reason, beside }])),
    });
  }
}

const MODE_LABELS: Record<Mode, string> = { warn: 'only warns', ask: 'asks for approval', block: 'blocks' };

/** What a live run does with a violation of the rule, or `''` if that is the router's own mode. */
export const describeMode = (policy: CompiledPolicy, { modes }: RuleSummary): string =>
  modes.size === 1 && modes.has(policy.defaultMode) ? '' : [...modes].map((mode) => MODE_LABELS[mode]).join(' or ');

/** What a rule says and how it was broken, a phrase each. They come from the policy alone, and never from a check. */
export function describeRule(policy: CompiledPolicy, { id, reasons, tools, positions }: RuleSummary): string[] {
  const [tool = ''] = tools.keys();
  if (reasons.has('incomplete')) {
    const rule = policy.rules.find((rule) => rule.id === id && rule.obligation?.after.length);
    return [
      rule
        ? `'${rule.target}' is ${rule.text}, and a turn ended without it`
        : `'${tool}' is required and never succeeded`,
    ];
  }

  // In a conflict within a step, the rule may be the other call's.
  const targetsByText = new Map<string, string[]>();
  const rules = policy.rules.filter((rule) => rule.id === id && rule.text);
  const brokenRules = rules.filter(({ target }) => tools.has(policy.targets.get(target)?.tool.name as string));
  for (const { text, target } of brokenRules.length ? brokenRules : rules) {
    targetsByText.getOrInsertComputed(text as string, () => []).push(`'${target}'`);
  }
  const positionPhrases = positions
    .ranked()
    .map(([prev, calls]) => `${describePosition(policy, prev, tool)} (${formatNumber(calls)})`);
  const beside = reasons.of('parallel');
  return [
    ...[...targetsByText].map(([text, subjects]) => `${formatList(subjects)}: ${text}`),
    ...(positionPhrases.length ? [`'${tool}' may not come ${formatList(positionPhrases)}`] : []),
    ...(beside ? [`${formatCount(beside, 'call')} could not run beside another call`] : []),
  ];
}

function describePosition({ graph }: CompiledPolicy, prev: string | null, tool: string): string {
  if (prev === null) return 'first';
  // Only `nextWhen` rules out a successor that is listed.
  return `after ${graph.next.get(prev)?.has(tool) ? 'that result of ' : ''}'${prev}'`;
}

const formatList = (items: readonly string[]): string =>
  items.slice(0, NAMES_SHOWN).join(', ') +
  (items.length > NAMES_SHOWN ? ` and ${formatNumber(items.length - NAMES_SHOWN)} more` : '');
