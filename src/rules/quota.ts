// The logic that `maxCalls`, `limits` and `once` share: a maximum on a count or a sum.

import { throwError } from '../support/errors.js';
import {
  compileFilters,
  getReadFlags,
  isPermanent,
  registerCounter,
  registerPath,
  registerRestriction,
} from './conditions.js';
import { addDecimal, type CounterDefinition, getAmount, type MergePredicate, sumTotals } from './counter.js';
import type { Limit, Per } from './definition.js';
import { evaluateRestriction, findRestrictingCalls } from './match.js';
import type { Match, RuleBody, RuleBuildContext, RuleFailure, RuleTarget, SharedLimit } from './rule.js';
import { WHOLE_INPUT } from './values.js';

/** A limit, with a list of fields in place of `same`. */
export interface Quota extends Omit<Limit, 'same'> {
  readonly fields: readonly string[];
}

export interface CompiledQuota extends Required<Pick<RuleBody, 'limit' | 'evaluate'>> {
  readonly text: string;
  readonly shared: SharedLimit | undefined;
}

/** @param getQuotas The quotas of this kind that a target has. Those with the `id` of `quota` share its count. */
export function compileQuota(
  context: RuleBuildContext,
  reason: 'maxCalls' | 'limit' | 'once',
  quota: Quota,
  getQuotas: (target: RuleTarget) => readonly Quota[],
): CompiledQuota {
  const { max, sum, withinMs, attempts } = quota;
  const field = reason === 'once' ? reason : 'limits';
  const filters = compileFilters(context, field, quota);
  const counter = registerQuotaCounter(context.target, field, quota);
  const matches = findSharingQuotas(context, quota, getQuotas).map(([target, other], index, all): Match => {
    // A call of a tool and its case, or of two cases, counts once.
    const excluded = all.slice(0, index).flatMap(([{ tool, name }]) => (tool === target.tool ? name : []));
    return {
      ...filters,
      target,
      counter: registerQuotaCounter(target, field, other, excluded),
      ownPaths: counter.paths,
    };
  });
  for (const match of matches) {
    registerRestriction(match);
    if (!isPermanent(match)) match.counter.mergePredicates.push(createMergePredicate(match, max));
  }

  const per = quota.per === undefined ? undefined : parsePer(quota.per, `${context.path}, ${field}.per`);
  const scope = describeScope(quota, matches, per) + filters.text;
  const failure: RuleFailure = sum
    ? { reason, advice: `it would go over its limit of ${max}${scope}` }
    : {
        reason,
        advice: `its limit of ${max}${scope} is used up`,
        remedy: `do not retry${isPermanent(filters) ? '' : ' yet'}`,
      };

  return {
    ...getReadFlags(matches),
    limit: { max, matches },
    // A shared record is JSON, which has no `Infinity`.
    shared: per && {
      max: Math.min(max, Number.MAX_VALUE),
      withinMs: withinMs === Infinity ? undefined : withinMs,
      per,
      counter,
      attempts,
      failure,
    },
    text: `at most ${max}${sum ? '' : 'x'}${scope}`,
    evaluate(call, history) {
      const amount = getAmount(counter, call.values);
      if (call.values && amount === undefined) return { reason, advice: `its ${sum} must be a number, 0 or more` };
      const found = matches.flatMap((match) => findRestrictingCalls(match, call, history));
      const result = evaluateRestriction(failure, found, (filter) => sumTotals(found.filter(filter), amount) > max);
      if (result?.reason !== reason || withinMs === undefined) return result;
      const usage = found.map(({ total, status, time = history.undatedSince }) => ({
        total,
        expiresInMs: (status === 'pending' ? 0 : time - history.now) + withinMs + 1,
      }));
      return { ...result, retryAfterMs: getRetryAfterMs(usage, amount ?? 0, max) };
    },
  };
}

/** The delay after which enough of `usage` has left the window for `amount` to fit, if it ever will. */
export function getRetryAfterMs(
  usage: readonly { readonly total: number; readonly expiresInMs: number }[],
  amount: number,
  max: number,
): number | undefined {
  if (amount > max) return undefined;
  let remaining = amount;
  for (const { total, expiresInMs } of usage.toSorted((a, b) => b.expiresInMs - a.expiresInMs)) {
    remaining = addDecimal(remaining, total);
    if (remaining > max) return expiresInMs < Infinity ? Math.ceil(expiresInMs) : undefined;
  }
  return undefined;
}

function parsePer(per: Per, location: string): string[] {
  const names = [per].flat().sort();
  if (per === 'global') return [];
  if (!names.length || names.some((name) => !name || typeof name !== 'string' || name === 'global')) {
    throwError(`${location}: expected 'global', or names from the run option \`keys\`.`);
  }
  return names;
}

function describeScope({ sum, fields }: Quota, matches: readonly Match[], per?: readonly string[]): string {
  const phrases = [
    sum && ` in total ${sum}`,
    fields.length && ` for each ${fields.join(' and ').replace(/^\*$/, 'identical input')}`,
    matches.length > 1 && ` across ${matches.map(({ target }) => `'${target.name}'`).join(' and ')}`,
    per && `${per.length ? ` per ${per.join(' and ')}` : ''} in all conversations`,
  ];
  return phrases.filter(Boolean).join('');
}

/** The quotas that share a count with `quota`, including itself, and their targets. */
function findSharingQuotas(
  { target, targets, path }: RuleBuildContext,
  quota: Quota,
  getQuotas: (target: RuleTarget) => readonly Quota[],
): [RuleTarget, Quota][] {
  if (quota.id === undefined) return [[target, quota]];
  const getSignature = ({ fields, sum, per }: Quota): string => `${[fields.length, !sum, !per]}`;
  // Several fields are matched by name, and the rest is part of a shared record's name.
  const getRecordSignature = ({ fields, per, withinMs, attempts = false }: Quota): string =>
    per ? JSON.stringify([fields.length > 1 && fields, [per].flat().sort(), withinMs, attempts]) : '';
  return [...targets.values()].flatMap((otherTarget): [RuleTarget, Quota][] => {
    const others = otherTarget === target ? [quota] : getQuotas(otherTarget).filter(({ id }) => id === quota.id);
    if (!others[0]) return [];
    const subject = `${path} shares the limit '${quota.id}' with '${otherTarget.name}'`;
    const other = others.find((candidate) => getRecordSignature(candidate) === getRecordSignature(quota));
    if (getSignature(other ?? others[0]) !== getSignature(quota))
      throwError(`${subject}, so both or neither need \`same\` and \`sum\`, and \`per\`.`);
    if (!other) throwError(`${subject}, so both need the same \`per\`, \`withinMs\`, \`attempts\` and list of fields.`);
    return [[otherTarget, other]];
  });
}

function registerQuotaCounter(
  target: RuleTarget,
  field: string,
  { fields, sum }: Quota,
  excludedTargets?: string[],
): CounterDefinition {
  function registerField(name: string): string {
    if (name !== '*') return registerPath(target, `input.${name}`, `Tool '${target.name}', ${field}`);
    target.tool.reads.input.set(WHOLE_INPUT, []);
    return WHOLE_INPUT;
  }
  const sumPath = sum && registerPath(target, `input.${sum}`, `Tool '${target.name}', ${field}`);
  return registerCounter(target, fields.map(registerField), sumPath, excludedTargets);
}

/** Two buckets can merge if the limit will always count both or neither, or is exceeded without the older one. */
const createMergePredicate =
  ({ since, withinMs }: Match, max: number): MergePredicate =>
  (older, newer, newerTotal, { now, getSuccessClocks }) => {
    const staysTogether = ({ target, ownPaths }: Match): boolean =>
      getSuccessClocks(target.counters[0]).every((at) => !at || at < older.at || (!ownPaths.length && at >= newer.at));
    const [olderTime, newerTime] = [older.time ?? 0, newer.time ?? now];
    const expireTogether =
      withinMs === undefined || older.time === newer.time || now - Math.max(olderTime, newerTime) > withinMs;
    return (
      (newerTotal > max && (expireTogether || olderTime <= newerTime)) || (expireTogether && since.every(staysTogether))
    );
  };
