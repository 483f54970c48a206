// Compiles the conditions in a definition into matches, and registers the fields and counters that they read.

import { formatDuration } from '../support/duration.js';
import { throwError } from '../support/errors.js';
import { lacksField } from '../support/schema.js';
import { type Shape, validateExactShape } from '../support/shape.js';
import { type CounterDefinition, createCounter } from './counter.js';
import type { Condition, Filters, RuleOptions, Same } from './definition.js';
import { type Clause, type Match, RULE_OPTIONS, type RuleBuildContext, type RuleTarget, USER } from './rule.js';
import { getListPath, isOutputPath } from './values.js';

export const FILTERS = { 'since?': 'array', 'withinMs?': 'number', 'attempts?': 'boolean or string' };

const MATCH = { tool: 'string', 'same?': 'string or object' };

export function getTarget({ targets, path }: RuleBuildContext, name: string, field: string): RuleTarget {
  const target = targets.get(name) ?? throwError(`${path} references unknown tool '${name}' in ${field}.`);
  target.tool.isReferenced = true;
  return target;
}

/** Has `path` read from each call of a target, and returns it. `location` names the rule in an error. */
export function registerPath({ tool }: RuleTarget, path: string, location: string, allowsWildcard = false): string {
  if (!/^(in|out)put\../.test(path)) {
    throwError(`${location}: expected a field's name, or { field: 'input.…' or 'output.…' }.`);
  }
  const [side, ...segments] = path.split('.') as ['input' | 'output', ...string[]];
  if (!allowsWildcard && getListPath(path)) {
    throwError(
      `${location} has '${path}'. Only a provenance source, or an output path of requires or notAfter, may have *.`,
    );
  }
  if (lacksField(tool.definition[`${side}Schema`], segments)) {
    throwError(`${location} references unknown field '${path}' of tool '${tool.name}'.`);
  }
  tool.reads[side].set(path, segments);
  return path;
}

/** Returns the target's counter with these parameters, adding it if it is new. */
export function registerCounter(
  { name, counters }: RuleTarget,
  paths: readonly string[],
  sumPath?: string,
  excludedTargets?: readonly string[],
): CounterDefinition {
  const counter = createCounter(name, paths, sumPath, excludedTargets);
  const existing = counters.find(({ prefix }) => prefix === counter.prefix);
  if (!existing) counters.push(counter);
  return existing ?? counter;
}

/** Records that a restriction counts the calls of `match`. */
export function registerRestriction(match: Match): void {
  match.target.isRestricted = match.target.tool.isDurable = true;
  match.counter.isPermanent ||= isPermanent(match);
}

export const isPermanent = ({ since, withinMs }: Pick<Match, 'since' | 'withinMs'>): boolean =>
  !since.length && withinMs === undefined;

export interface CompiledCondition {
  /** What the rule's default id is derived from. */
  readonly name: string;
  readonly options: RuleOptions;
  readonly clause: Clause;
  readonly matches: readonly Match[];
}

export function compileConditions(context: RuleBuildContext, field: 'requires' | 'notAfter'): CompiledCondition[] {
  return (context.definition[field] ?? []).map((condition) => {
    const clause = compileClause(context, field, condition, RULE_OPTIONS);
    const matches = listMatches(clause);
    const name = [field, ...matches.map(({ target }) => target.name)].join('.');
    return { name, options: typeof condition === 'string' ? {} : condition, clause, matches };
  });
}

function compileClause(context: RuleBuildContext, field: string, condition: Condition, optionShapes = {}): Clause {
  const group = (['anyOf', 'allOf'] as const).find((key) => key in Object(condition));
  const latestShape = field === 'requires' && { 'latest?': 'boolean' };
  if (!group) return compileMatch(context, field, condition, { ...FILTERS, ...latestShape, ...optionShapes });

  const location = `${context.path}, ${field}`;
  validateExactShape(condition as object, { [group]: 'array', ...optionShapes }, location);
  const conditions = (condition as Record<typeof group, Condition[]>)[group];
  const parts = conditions.map((part) => compileClause(context, field, part));
  if (!parts.length) throwError(`${location}.${group} is empty.`);
  const texts = parts.map((part) => ('parts' in part ? `(${part.text})` : part.text));
  const isAny = group === 'anyOf';
  return { operator: isAny ? 'some' : 'every', parts, text: texts.join(isAny ? ' or ' : ' and ') };
}

/** @param source A target's name, or `{ tool, same }` with the fields in `extraShapes`. */
export function compileMatch(
  context: RuleBuildContext,
  field: string,
  source: unknown,
  extraShapes?: Record<string, Shape>,
): Match {
  const location = `${context.path}, ${field}`;
  const condition = (typeof source === 'string' ? { tool: source } : source) as Filters & { tool: string; same?: Same };
  validateExactShape(condition, { ...MATCH, ...extraShapes }, location);
  const { tool: name, same } = condition;
  const target = getTarget(context, name, field);

  const pairs = typeof same === 'string' ? { [same]: `input.${same}` } : (same ?? {});
  const fields = Object.keys(pairs).sort();
  if (same && (!fields.length || name === USER))
    throwError(`${location}.same: expected fields that a tool's calls have.`);
  const ownPaths = fields.map((own) => registerPath(context.target, `input.${own}`, `${location}.same`));
  const isCondition = field === 'requires' || field === 'notAfter';
  const paths = fields
    .map((own) => `${pairs[own]}`)
    .map((path) => registerPath(target, path, `${location}.same`, isCondition && isOutputPath(path)));
  if (new Set(paths.map(getListPath).filter(Boolean)).size > 1) {
    throwError(`${location}.same: its paths with * must be fields of the same elements.`);
  }

  const bindings = fields.map((own, index) =>
    ownPaths[index] === paths[index] ? `the same ${own}` : `${own} as its ${paths[index]}`,
  );
  const filters = compileFilters(context, field, condition);
  const text = `${name === USER ? 'a user message' : `'${name}'`}${same ? ` with ${bindings.join(' and ')}` : ''}`;
  return { ...filters, target, counter: registerCounter(target, paths), ownPaths, text: text + filters.text };
}

export function compileFilters(
  context: RuleBuildContext,
  field: string,
  { since: events = [], withinMs, attempts, latest }: Filters,
): Omit<Match, 'target' | 'counter' | 'ownPaths'> {
  if (typeof attempts === 'string' && attempts !== 'failed') {
    throwError(`${context.path}, ${field}.attempts: expected true, false or 'failed'.`);
  }
  const since = events.map((event) => compileMatch(context, `${field}.since`, event));
  for (const { target } of since) target.tool.isDurable = true;
  const phrases = [
    since.length && ` since ${since.map(({ text }) => text).join(' or ')}`,
    withinMs !== undefined && ` within ${formatDuration(withinMs)}`,
    attempts && (attempts === true ? ' (failed and denied calls count)' : ' (only failed calls count)'),
    latest && ' (its latest call)',
  ];
  return { since, withinMs, attempts, latest, text: phrases.filter(Boolean).join('') };
}

export const listMatches = (clause: Clause): Match[] =>
  'parts' in clause ? clause.parts.flatMap(listMatches) : [clause];

/** The `readsValues` and `readsTimes` of a rule with these matches. */
export const getReadFlags = (matches: readonly Match[]): { readsValues: boolean; readsTimes: boolean } => ({
  readsValues: matches.some((match) =>
    [match, ...match.since].some(({ ownPaths, counter }) => ownPaths.length || counter.sumPath),
  ),
  readsTimes: matches.some(({ withinMs }) => withinMs !== undefined),
});
