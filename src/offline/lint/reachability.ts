// A dataflow analysis over all routes of a policy. It assumes favourable results, so an unreachable tool is certainly so.

import type { CompiledPolicy } from '../../policy/compile.js';
import { listMatches } from '../../rules/conditions.js';
import { getSuccessors } from '../../rules/graph.js';
import { isSatisfied } from '../../rules/match.js';
import type { Rule, RuleTarget, Tool } from '../../rules/rule.js';
import { type Match, USER } from '../../rules/rule.js';

export interface Reachability {
  /** The tools that some route can call. */
  readonly callable: Set<Tool>;
  /** For each tool that a route leads to, a rule that blocked it there. */
  readonly blockedBy: Map<Tool, Rule>;
  /** The rules that some call can pass. */
  readonly passable: Set<Rule>;
}

/** Bit sets for a position: the prerequisites that may be met, and the tools that must have succeeded. */
interface AbstractState {
  readonly may: bigint;
  readonly must: bigint;
}

/** Iterates the state of each position to a fixed point. */
export function analyzeReachability({ tools, graph, defaultMode }: CompiledPolicy): Reachability {
  const bits = new Map<Match | Tool, bigint>();
  const getBit = (key: Match | Tool): bigint => bits.getOrInsertComputed(key, () => 1n << BigInt(bits.size));
  const { satisfies, invalidates } = computeCallEffects(tools.values(), getBit);
  const states = new Map<string | null, AbstractState>([[null, { may: 0n, must: 0n }]]);
  const reachability: Reachability = { callable: new Set(), blockedBy: new Map(), passable: new Set() };

  function mayPass(tool: Tool, { needs, excludes }: Rule, { may, must }: AbstractState): boolean {
    const mayBeMet = (match: Match): boolean =>
      match.target.name === USER ? !isAlwaysStale(match) : !!(may & getBit(match));
    const isCertain = (match: Match): boolean =>
      isPermanentMatch(match) &&
      ((!match.ownPaths.length && !!(must & getBit(match.target.tool))) || isRequired(tool, match));
    return (!needs || isSatisfied(needs, mayBeMet)) && !(excludes && isSatisfied(excludes, isCertain));
  }

  /** The state after a call of `tool`, or `undefined` if a rule blocks it. */
  function applyCall(tool: Tool, state: AbstractState): AbstractState | undefined {
    const broken = tool.rules.filter((rule) => !mayPass(tool, rule, state));
    const blockingRule = broken.find(({ hides }) => hides);
    if (blockingRule) {
      if (blockingRule.excludes || !reachability.blockedBy.has(tool)) reachability.blockedBy.set(tool, blockingRule);
      return undefined;
    }
    reachability.callable.add(tool);
    for (const rule of tool.rules) if (!broken.includes(rule)) reachability.passable.add(rule);
    // A router that only warns is analyzed as strict mode would run it.
    const blocking = broken.filter(({ mode }) => mode === 'block' || mode === defaultMode);
    const met = tool.targets
      .filter(({ name }) => !blocking.some(({ target }) => target === name))
      .reduce((all, target) => all | (satisfies.get(target) ?? 0n), 0n);
    return { may: (state.may & ~(invalidates.get(tool) ?? 0n)) | met, must: state.must | getBit(tool) };
  }

  for (let hasChanged = true; hasChanged;) {
    hasChanged = false;
    reachability.blockedBy.clear();
    for (const [prev, state] of states) {
      for (const name of getSuccessors(graph, { prev, reopened: true })) {
        const after = applyCall(tools.get(name) as Tool, state);
        if (!after) continue;
        const position = graph.next.has(name) ? name : prev;
        const known = states.get(position);
        const joined = { may: (known?.may ?? 0n) | after.may, must: (known?.must ?? -1n) & after.must };
        hasChanged ||= joined.may !== known?.may || joined.must !== known.must;
        states.set(position, joined);
      }
    }
  }
  return reachability;
}

/** The prerequisites that a success of each tool or case meets, and those that any call of each tool makes stale. */
function computeCallEffects(
  tools: Iterable<Tool>,
  getBit: (match: Match) => bigint,
): { satisfies: Map<RuleTarget, bigint>; invalidates: Map<Tool, bigint> } {
  const satisfies = new Map<RuleTarget, bigint>();
  const invalidates = new Map<Tool, bigint>();
  const matches = [...tools].flatMap(({ rules }) => rules.flatMap(({ needs }) => (needs ? listMatches(needs) : [])));
  for (const match of matches.filter((one) => !isAlwaysStale(one))) {
    satisfies.set(match.target, (satisfies.get(match.target) ?? 0n) | getBit(match));
    // A case can succeed while its tool fails, so the position doesn't show that it came last.
    for (const { target, ownPaths } of isTool(match.target) ? match.since : []) {
      if (isTool(target) && !ownPaths.length)
        invalidates.set(target.tool, (invalidates.get(target.tool) ?? 0n) | getBit(match));
    }
  }
  return { satisfies, invalidates };
}

const isTool = ({ name, tool }: RuleTarget): boolean => name === tool.name;

/** Whether each call that could meet a prerequisite is also in its `since`. */
const isAlwaysStale = ({ target, since }: Match): boolean =>
  since.some((one) => !one.ownPaths.length && [target.name, target.tool.name].includes(one.target.name));

/** Whether any success of a tool satisfies the match permanently. */
export const isPermanentMatch = ({ target, since, withinMs }: Match): boolean =>
  isTool(target) && !since.length && withinMs === undefined;

/** Whether one of a tool's prerequisites can be met only by a call that this `notAfter` is about. */
function isRequired({ rules }: Tool, { target, ownPaths, text }: Match): boolean {
  const isOther = (match: Match): boolean => match.target !== target || (ownPaths.length > 0 && match.text !== text);
  return rules.some(({ hides, needs }) => hides && needs && !isSatisfied(needs, isOther));
}
