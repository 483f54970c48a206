import type { Condition } from '../../rules/definition.js';
import { Counter } from '../counter.js';
import type { Evidence, Usage } from './evidence.js';

export interface Thresholds {
  /** Omits each rule that fewer calls than this support. */
  readonly minCount: number;
  /** The share of a tool's calls, up to 1, that must have met a prerequisite. */
  readonly minShare: number;
}

export interface Prerequisite {
  readonly tool: string;
  readonly condition: Condition;
  /** The calls that met it. */
  readonly count: number;
}

/** The rules proposed for one tool, each with its support. */
export interface Proposal {
  readonly name: string;
  readonly usage: Usage;
  readonly isEntry: boolean;
  readonly next: readonly (readonly [tool: string, count: number])[];
  readonly requires: readonly Prerequisite[];
}

/** With both thresholds at 1, the rules allow every call that the evidence has seen. */
export function proposeRules({ tools }: Evidence, thresholds: Thresholds): Proposal[] {
  const isEntry = ({ first }: Usage): boolean => first >= thresholds.minCount;
  const successors = new Map<string, Counter>();
  for (const [name, usage] of tools) {
    for (const [prev, count] of isEntry(usage) ? usage.after : [...usage.after, ...usage.afterUser]) {
      successors.getOrInsertComputed(prev, () => new Counter()).add(name, count);
    }
  }
  return [...tools].map(([name, usage]) => ({
    name,
    usage,
    isEntry: isEntry(usage),
    next:
      successors
        .get(name)
        ?.ranked()
        .filter(([, count]) => count >= thresholds.minCount) ?? [],
    // An entry that required anything could not come first.
    requires: isEntry(usage) ? [] : proposePrerequisites(name, tools, thresholds),
  }));
}

/** It omits those that another one implies, and the tool itself, which could then never be called. */
function proposePrerequisites(
  name: string,
  tools: Evidence['tools'],
  { minCount, minShare }: Thresholds,
): Prerequisite[] {
  const usage = tools.get(name) as Usage;
  const isSupported = (count: number): boolean => count >= minCount && count / usage.calls >= minShare;
  const bound = proposeBoundPrerequisites(usage, isSupported).filter(({ tool }) => tool !== name);
  const earlier = usage.earlier.ranked().filter(([tool, count]) => tool !== name && isSupported(count));
  const implied = new Set(bound.map(({ tool }) => tool));
  for (const [other] of earlier) {
    const otherUsage = tools.get(other) as Usage;
    for (const [tool, count] of otherUsage.earlier) if (count === otherUsage.calls) implied.add(tool);
  }
  const unbound = earlier.filter(([tool]) => !implied.has(tool));
  return [...unbound.map(([tool, count]) => ({ tool, condition: tool, count })), ...bound];
}

/** For each field and earlier tool, the one best path that had the field's value: the same field, if that did. */
function proposeBoundPrerequisites({ bindings }: Usage, isSupported: (count: number) => boolean): Prerequisite[] {
  return [...bindings].flatMap(([field, sources]) => {
    const best = new Map<string, Prerequisite>();
    for (const [source, count] of sources.ranked().filter(([, count]) => isSupported(count))) {
      const [tool, path] = JSON.parse(source) as [string, string];
      if (path === `input.${field}`) best.set(tool, { tool, condition: { tool, same: field }, count });
      else if (!best.has(tool)) best.set(tool, { tool, condition: { tool, same: { [field]: path } }, count });
    }
    return [...best.values()];
  });
}
