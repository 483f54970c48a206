import type { Writable } from 'node:stream';
import type { TrajectoryViolation } from '../../offline/check-events.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import { ToolRouteViolation } from '../../reporting/violation.js';
import type { Problems } from '../logs/read-logs.js';
import type { Source } from '../logs/source.js';
import { describeRule, MAX_EXAMPLES, type RuleSummary } from './rule-summary.js';
import type { CheckSummary } from './summary.js';

/** The violations of one transition for one reason. */
interface Group extends Pick<TrajectoryViolation, 'prev' | 'next' | 'reason' | 'message'> {
  count: number;
  readonly examples: (Source & { index: number })[];
}

const BATCH_CHARACTERS = 2 ** 16;

/** One JSON object. Its violations come first and are written as they are found, so that none is held in memory. */
export class JsonReport {
  #batch = '{"violations":[';
  #separator = '\n';
  readonly #groups = new Map<string, Group>();
  readonly #stream: Writable;
  readonly #summary: CheckSummary;

  constructor(stream: Writable, summary: CheckSummary) {
    this.#stream = stream;
    this.#summary = summary;
  }

  add(source: Source, violation: TrajectoryViolation): void {
    const { index, toolCallId, prev, next, reason } = violation;
    const group = this.#groups.getOrInsertComputed(JSON.stringify([prev, next, reason]), () => {
      return { prev, next, reason, message: getMessage(violation), count: 0, examples: [] };
    });
    if (group.count++ < MAX_EXAMPLES) group.examples.push({ ...source, index });

    const rules = violation.rules.map(({ id }) => id);
    const cause = getCause(this.#summary.policy, violation);
    const entry = { ...source, index, toolCallId, prev, next, reason, cause, rules };
    this.#batch += this.#separator + JSON.stringify(entry);
    this.#separator = ',\n';
    if (this.#batch.length < BATCH_CHARACTERS) return;
    this.#stream.write(this.#batch);
    this.#batch = '';
  }

  end(problems: Problems): void {
    const { policy, violations, conversations, affected, calls, rules, unrouted, unchecked } = this.#summary;
    const { shared, assumed, earlier, invalid } = this.#summary;
    const totals = {
      ok: !violations && !problems.count,
      conversations,
      affected,
      calls,
      rules: rules.map((rule) => toRuleJson(policy, rule)),
      groups: [...this.#groups.values()].sort((a, b) => b.count - a.count),
      unrouted: Object.fromEntries(unrouted.ranked()),
      unchecked: [...unchecked.values()].map(({ id, lacks }) => ({ id, lacks })),
      shared,
      assumed,
      earlier,
      invalid,
      problems,
    };
    this.#stream.write(`${this.#batch}\n],${JSON.stringify(totals).slice(1)}\n`);
  }
}

const toRuleJson = (policy: CompiledPolicy, rule: RuleSummary): object => ({
  id: rule.id,
  text: describeRule(policy, rule).join('; '),
  modes: [...rule.modes],
  conversations: rule.conversations,
  calls: rule.calls,
  reasons: Object.fromEntries(rule.reasons.ranked()),
  tools: Object.fromEntries(rule.tools.ranked()),
  examples: rule.examples.map(({ source, index }) => ({ ...source, index })),
});

/** The other call, the condition or the maximum that decided, as text. */
function getCause(
  { tools }: CompiledPolicy,
  { next, beside, rules: [broken] }: TrajectoryViolation,
): string | undefined {
  if (beside) return `'${beside}'`;
  const { needs, excludes, limit } = tools.get(next)?.rules.find(({ id, text }) => id === broken?.id && text) ?? {};
  return (needs ?? excludes)?.text ?? limit?.max.toString();
}

/** A check's refusal may quote an input or a result, so it is omitted. */
const getMessage = (violation: TrajectoryViolation): string =>
  violation.reason === 'check' ? new ToolRouteViolation(violation).message : violation.message;
