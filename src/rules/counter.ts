// Ended calls are stored as counts, so a run's size follows what its rules distinguish and not the number of calls.

import { getListPath, isOutputPath, splitElements, type Values } from './values.js';

/** One or more ended calls that no rule can distinguish. */
export interface CounterBucket {
  /** `unproven` is a success that only untrusted history shows. Like `doubt`, it restricts and unlocks nothing. */
  readonly status: 'succeeded' | 'doubt' | 'unproven' | 'failed' | 'denied';
  /** The number of calls, or the sum of their amounts. */
  readonly total: number;
  /** The logical clock when the latest of them started, and when it ended. 0 if the order is unknown. */
  readonly at: number;
  readonly ended: number;
  /** When the latest of them ended, in Unix milliseconds. */
  readonly time?: number | undefined;
}

/** Counts the calls of `target`, or sums their value at `sumPath`, separately for each set of values at `paths`. */
export interface CounterDefinition {
  readonly target: string;
  readonly paths: readonly string[];
  /** Those of `paths` that have `*`. */
  readonly listPaths: readonly string[];
  readonly sumPath: string | undefined;
  /** Omits the calls that also have one of these targets. */
  readonly excludedTargets: readonly string[];
  /** The start of each of its keys. It is stored, so its format must not change. */
  readonly prefix: string;
  /** One for each limit that counts only recent calls. Two buckets merge only if all of them agree. */
  readonly mergePredicates: MergePredicate[];
  /** Whether a restriction with no `since` or `withinMs` reads it. */
  isPermanent: boolean;
}

export interface MergeContext {
  readonly now: number;
  /** The logical start times of the calls of a counter that succeeded, or still may. */
  getSuccessClocks(counter: CounterDefinition): number[];
}

/** @param newerTotal The total of `newer` and of every bucket with its status that is newer still. */
export type MergePredicate = (
  older: CounterBucket,
  newer: CounterBucket,
  newerTotal: number,
  context: MergeContext,
) => boolean;

export function createCounter(
  target: string,
  paths: readonly string[] = [],
  sumPath?: string,
  excludedTargets: readonly string[] = [],
): CounterDefinition {
  const qualifiers = [...(sumPath ? [`sum of ${sumPath}`] : []), ...excludedTargets.map((name) => `not ${name}`)];
  const prefix = JSON.stringify([target, ...paths, ...qualifiers]);
  const listPaths = paths.filter(getListPath);
  return { target, paths, listPaths, sumPath, excludedTargets, prefix, mergePredicates: [], isPermanent: false };
}

export const isCountedBy = ({ target, excludedTargets }: CounterDefinition, targets: readonly string[]): boolean =>
  targets.includes(target) && !excludedTargets.some((name) => targets.includes(name));

/** The key for the values at `paths`. */
export const getCounterKey = ({ prefix }: CounterDefinition, paths: readonly string[], values: Values): string =>
  paths.reduce((key, path, index) => `${key}${index ? ',' : ''}${values[path] ?? ''}`, prefix);

/** The key for calls with an unknown output, by the input values at `paths` if those are known. */
export function getWildcardKey(counter: CounterDefinition, paths = counter.paths, values?: Values): string {
  const known = values ? paths.filter((_path, index) => !isOutputPath(counter.paths[index] as string)) : [];
  return `${counter.prefix}*${known.map((path) => `,${values?.[path] ?? ''}`).join('')}`;
}

/** The keys under which a call with these input and output values is counted: one, or with `*` one for each element. */
export function getCallKeys(counter: CounterDefinition, input: Values | undefined, output?: Values): string[] {
  const { prefix, paths, listPaths } = counter;
  if (!paths.length) return [prefix];
  if (paths.some((path) => !input || (!output && isOutputPath(path)))) return [getWildcardKey(counter, paths, input)];
  const values = output ? { ...output, ...input } : (input ?? {});
  const lists = listPaths.map((path) => [path, splitElements(values[path])] as const);
  if (!lists[0]) return [getCounterKey(counter, paths, values)];
  const getElement = (index: number): Values => Object.fromEntries(lists.map(([path, list]) => [path, list[index]]));
  const keys = lists[0][1].map((_value, index) => getCounterKey(counter, paths, { ...values, ...getElement(index) }));
  return [...new Set(keys)];
}

/** What a call adds to a counter, or `undefined` if its amount is missing, negative or not finite. */
export function getAmount({ sumPath }: Pick<CounterDefinition, 'sumPath'>, values?: Values): number | undefined {
  const amount = sumPath ? Number(values?.[sumPath]) : 1;
  return amount >= 0 ? amount : undefined;
}

/** Rounds to 15 significant digits, so that three times 0.1 is 0.3. */
export function addDecimal(a: number, b: number): number {
  const sum = a + b;
  return Number.isInteger(sum) ? sum : Number(sum.toPrecision(15));
}

export const sumTotals = (items: readonly { readonly total: number }[], initial = 0): number =>
  items.reduce((sum, { total }) => addDecimal(sum, total), initial);

/** `buckets` with one more. Those with its status are ordered newest first, and merged where the counter allows. */
export function addBucket(
  buckets: readonly CounterBucket[],
  added: CounterBucket,
  { mergePredicates }: CounterDefinition,
  context: MergeContext,
): CounterBucket[] {
  if (!buckets.length) return [added];
  const result: CounterBucket[] = [];
  const ordered = [added];
  for (const bucket of buckets) (bucket.status === added.status ? ordered : result).push(bucket);
  // A slow call may end after calls that started later.
  if (ordered.some(({ at }) => at > added.at)) ordered.sort((a, b) => b.at - a.at);
  let newer = ordered[0] as CounterBucket;
  let newerTotal = newer.total;
  for (let index = 1; index < ordered.length; index++) {
    const older = ordered[index] as CounterBucket;
    if (mergePredicates.every((canMerge) => canMerge(older, newer, newerTotal, context)))
      newer = mergeBuckets(older, newer);
    else {
      result.push(newer);
      newer = older;
    }
    newerTotal = addDecimal(newerTotal, older.total);
  }
  result.push(newer);
  return result;
}

const mergeBuckets = (older: CounterBucket, newer: CounterBucket): CounterBucket => ({
  status: older.status,
  total: Math.min(addDecimal(older.total, newer.total), Number.MAX_VALUE),
  at: newer.at,
  ended: Math.max(older.ended, newer.ended),
  time: newer.time === undefined ? undefined : Math.max(older.time ?? 0, newer.time),
});
