/**
 * Queries over a log. An entry is a call or a user message, with its `step`, its `time`, and `outcomes`, which maps the
 * name of its tool and of each matching case to an outcome. Besides those of `getOutcome` there are `denied`, and `open`
 * for a call that has not ended. A call with no `input` represents the most favourable input.
 */
import { isDeepStrictEqual } from 'node:util';
import { isExplicitError } from './outcome.js';

export const normalizeCondition = (item) => (typeof item === 'string' ? { tool: item } : item);

export const getLeaves = (condition) =>
  (condition.anyOf ?? condition.allOf)?.flatMap(getLeaves) ?? [normalizeCondition(condition)];

export const getBindings = ({ same = {} }: any): [string, string][] =>
  typeof same === 'string' ? [[same, `input.${same}`]] : Object.entries(same);

/** The value at `path`, or one for each element where `path` has a `*`. */
const getValues = (entry, path) =>
  path
    .split('.')
    .reduce((values, key) => values.flatMap((value) => (key === '*' ? (value ?? []) : [value?.[key]])), [entry]);

const hasValue = (entry, path, expected) => getValues(entry, path).some((it) => isDeepStrictEqual(it, expected));

/** Unlocking needs a success, and a value on both sides of each binding. */
const unlocks = (item, call, entry) =>
  entry.outcomes[item.tool] === 'success' &&
  getBindings(item).every(
    ([field, path]) =>
      !call.input ||
      (call.input[field] !== undefined &&
        (isOutputKnown(item, entry) || !path.startsWith('output')) &&
        hasValue(entry, path, call.input[field])),
  );

/** An explicit error is a throw, with no output. Nor has a call that `run.resolve` settled, under its `resolvedNames`. */
export const isOutputKnown = ({ tool }, { output, outcomes, resolvedNames }) =>
  !!output &&
  !isExplicitError(output) &&
  !resolvedNames?.includes(tool) &&
  ['success', 'failure'].includes(outcomes[tool]);

/** Restricting needs only a possible match, and an unknown output matches every value. */
export const mayMatch = (item, call, entry) =>
  item.tool in entry.outcomes &&
  getBindings(item).every(
    ([field, path]) =>
      call.input &&
      ((!isOutputKnown(item, entry) && path.startsWith('output')) || hasValue(entry, path, call.input[field])),
  );

/** `log` with no outcome in place of each `doubt`. */
export const omitInDoubt = (log) =>
  log.map((entry) => {
    const outcomes = Object.entries(entry.outcomes).map(([name, it]) => [name, it !== 'doubt' && it]);
    return { ...entry, outcomes: Object.fromEntries(outcomes) };
  });

/** The outcomes that a restriction counts, by its `attempts`. */
const COUNTED_OUTCOMES = {
  undefined: ['open', 'doubt', 'success'],
  failed: ['open', 'doubt', 'failure'],
  true: ['open', 'doubt', 'success', 'failure', 'denied'],
};

const isCounted = ({ attempts }, outcome) => COUNTED_OUTCOMES[attempts].includes(outcome);

/**
 * The entries within `withinMs`, and of a later step than each entry that matches `since`. With concurrent requests a
 * call's step is only known to lie in a range, and `stepInSince` is the other end of that range. A call makes a
 * prerequisite stale up to its `endStep`, if it has one.
 */
function applyFilters({ since = [], withinMs = Infinity }, call, log, matchesSince) {
  const matches = log.filter((entry) => since.some((item) => matchesSince(normalizeCondition(item), call, entry)));
  const lastStep = Math.max(
    0,
    ...matches.map((entry) => (matchesSince === hasRun && entry.endStep) || (entry.stepInSince ?? entry.step)),
  );
  return log.filter(({ step, time }) => step > lastStep && call.time - time < withinMs);
}

const evaluateCondition = (condition, testLeaf) =>
  condition.anyOf?.some((part) => evaluateCondition(part, testLeaf)) ??
  condition.allOf?.every((part) => evaluateCondition(part, testLeaf)) ??
  testLeaf(normalizeCondition(condition));

const hasRun = (item, call, entry) => mayMatch(item, call, entry) && entry.outcomes[item.tool] !== 'denied';

/** Whether a matching call of the same step as `success`, or of a later one, ran and did not succeed. */
const isSuperseded = (item, call, log, success) =>
  log.some(
    (entry) => entry.step >= success.step && hasRun(item, call, entry) && entry.outcomes[item.tool] !== 'success',
  );

/** The entries in `call.concurrent` can make a condition stale, and can't meet it. */
export const isMet = (condition, call, log) =>
  evaluateCondition(condition, (item) =>
    applyFilters(item, call, log, hasRun).some(
      (entry) =>
        !call.concurrent?.includes(entry) &&
        unlocks(item, call, entry) &&
        !(item.latest && isSuperseded(item, call, log, entry)),
    ),
  );

/** Whether the `required` rule of the tool or case `name` is outstanding. */
export function isOutstanding({ after }, name, log) {
  const call = { time: 0 };
  if (!after) return !log.some((entry) => unlocks({ tool: name }, call, entry));
  const isTriggered = log.some((entry) => after.some((tool) => hasRun({ tool }, call, entry)));
  return isTriggered && !isMet({ tool: name, since: after, latest: true }, call, log);
}

export const isForbidden = (condition, call, log) =>
  evaluateCondition(condition, (item) =>
    applyFilters(item, call, log, unlocks).some(
      (entry) => mayMatch(item, call, entry) && isCounted(item, entry.outcomes[item.tool]),
    ),
  );

/** Whether `call` would exceed a limit that counts the calls of `names`, each once and by its first matching name. */
export function exceedsLimit(limit, names, call, log) {
  const { max, sum, same } = limit;
  const isAmount = (amount) => Number.isFinite(amount) && amount >= 0;
  const getAmount = ({ input }) => (sum ? (isAmount(input?.[sum]) ? input[sum] : 0) : 1);
  const getGroup = ({ input }) => (same === '*' ? input : same && [same].flat().map((field) => input[field]));

  if (!call.input && same) return false;
  if (call.input && sum && !isAmount(call.input[sum])) return true;
  const others = applyFilters(limit, call, log, unlocks).filter(
    (entry) =>
      isCounted(limit, entry.outcomes[names.find((name) => name in entry.outcomes)]) &&
      isDeepStrictEqual(getGroup(entry), getGroup(call)),
  );
  // Generated amounts are multiples of 0.1.
  return [...others, call].reduce((tenths, entry) => tenths + Math.round(10 * getAmount(entry)), 0) > 10 * max;
}

export const violatesOnce = ({ same, withinMs }, name, call, log) =>
  [same].flat().some((field) => (call.input[field] ?? null) === null) ||
  exceedsLimit({ max: 1, same, withinMs }, [name], call, log);

/** Whether each value at `fields` comes from a source. A user message lists the values that it has in `typedValues`. */
export function hasProvenance({ fields, from }, call, log, facts) {
  const normalize = (value) => `${value}`.toLowerCase();
  const getSourceValues = (source) => {
    if (source === '<user>') return log.flatMap(({ typedValues = [] }) => typedValues);
    if (!source.tool) return [...facts(source).keys()];
    return log
      .filter((entry) => entry.step < call.step && unlocks(source, call, entry) && isOutputKnown(source, entry))
      .flatMap((entry) => getValues(entry, source.path));
  };
  const allowed = from.flatMap(getSourceValues).map(normalize);
  return fields.flatMap((field) => call.input[field] ?? []).every((value) => allowed.includes(normalize(value)));
}
