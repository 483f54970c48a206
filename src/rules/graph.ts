import type { Definition } from './definition.js';

/** Where a run is in the graph. It is immutable, so that a step can keep the one at which it began. */
export interface Position {
  /** The last successful call in the model's order. */
  readonly prev: string | null;
  /** What that call's `nextWhen` returned. */
  readonly next?: readonly string[] | undefined;
  /** Whether a user message has arrived since. */
  readonly reopened: boolean;
  /** The logical clock when that call started, the id of its step, and its index in the step. */
  readonly at: number;
  readonly step: string;
  readonly index: number;
}

export const START: Position = { prev: null, reopened: false, at: 0, step: '', index: 0 };

export interface Graph {
  /** The successors of each tool that has `nextAllowed`. */
  readonly next: ReadonlyMap<string, ReadonlySet<string>>;
  /** All other tools. */
  readonly anytime: readonly string[];
  /** The tools with `nextAllowed` that may come first. */
  readonly entries: ReadonlySet<string>;
  /** Whether a user message makes the entries legal again. */
  readonly reopen: boolean;
}

export function buildGraph(tools: readonly Definition[], reopen: boolean): Graph {
  const getNames = (test: (tool: Definition) => unknown): string[] => tools.filter(test).map(({ name }) => name);
  const listed = new Set(tools.flatMap(({ name, nextAllowed = [] }) => nextAllowed.filter((next) => next !== name)));
  const sources = getNames(({ nextAllowed }) => nextAllowed?.length);
  const candidates = [getNames(({ entry }) => entry), sources.filter((name) => !listed.has(name)), sources.slice(0, 1)];
  return {
    next: new Map(tools.flatMap(({ name, nextAllowed }) => (nextAllowed ? [[name, new Set(nextAllowed)]] : []))),
    anytime: getNames(({ nextAllowed }) => !nextAllowed),
    entries: new Set(candidates.find((entries) => entries.length)),
    reopen,
  };
}

/** The position's tool. A run whose last tool was removed from the policy is at the start. */
export const getPrev = ({ next }: Graph, { prev }: Position): string | null => (next.has(prev as string) ? prev : null);

/** The tools that the graph allows at a position, before `nextWhen` narrows them. */
export function getSuccessors(graph: Graph, { prev, reopened }: Pick<Position, 'prev' | 'reopened'>): string[] {
  const { next, entries, reopen, anytime } = graph;
  return [...new Set([...(next.get(prev as string) ?? entries), ...(reopened && reopen ? entries : []), ...anytime])];
}
