import { getCallTargets } from '../engine/outcome.js';
import type { CompiledPolicy } from '../policy/compile.js';
import type { Verdict } from '../replay/replay.js';
import type { CallEvent } from '../replay/transcript.js';
import { listMatches } from '../rules/conditions.js';
import type { CallFailure, MissingData, Rule } from '../rules/rule.js';

export interface UncheckedRule {
  readonly id: string;
  /** What the record would need. `results` includes inputs, and `facts` are those of the run's option. */
  readonly lacks: MissingData;
}

/** Collects the rules that a record can't decide. */
export class UncheckedRules {
  readonly #policy: CompiledPolicy;
  readonly #unchecked = new Map<string, UncheckedRule>();
  /** The cases that a call with no recorded input may or may not have been. */
  readonly #uncertainCases = new Set<string>();

  constructor(policy: CompiledPolicy) {
    this.#policy = policy;
  }

  get rules(): UncheckedRule[] {
    return [...this.#unchecked.values()];
  }

  /** Records the rules that can't be decided for a call, and returns its failures of the others. */
  filterCertainFailures({ event, failures, unchecked }: Verdict): readonly CallFailure[] {
    const { targets = [], rules = [] } = this.#policy.tools.get(event.tool) ?? {};
    if (event.input === undefined) for (const { name } of targets.slice(1)) this.#uncertainCases.add(name);
    for (const rule of unchecked) this.#unchecked.set(rule.id, rule);
    if (!this.#uncertainCases.size) return failures;

    const uncertain = rules.filter((rule) => listTargetNames(rule).some((name) => this.#uncertainCases.has(name)));
    for (const { id } of uncertain) this.#addLackingResults(id);
    return failures.filter((failure) => !uncertain.some(({ id }) => id === failure.id));
  }

  /** Records the functions that would have read a call's result. */
  addUnrecorded({ tool: name, input }: CallEvent): void {
    const tool = this.#policy.tools.get(name);
    if (!tool) return;
    const own = getCallTargets(tool, input);
    for (const target of tool.targets) {
      if (target.definition.succeeded && own.includes(target.name)) this.#addLackingResults(`${target.name}.succeeded`);
    }
    if (tool.definition.nextWhen) this.#addLackingResults(`${name}.nextWhen`);
  }

  #addLackingResults(id: string): void {
    this.#unchecked.set(id, { id, lacks: 'results' });
  }
}

/** The tool or case of a rule, and those whose earlier calls it reads. */
function listTargetNames({ target, needs, excludes, limit }: Rule): string[] {
  const clause = needs ?? excludes;
  const matches = clause ? listMatches(clause) : (limit?.matches ?? []);
  return [target, ...matches.flatMap((match) => [match, ...match.since]).map((match) => match.target.name)];
}
