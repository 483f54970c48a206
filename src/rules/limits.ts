import { throwError } from '../support/errors.js';
import { validateExactShape } from '../support/shape.js';
import { FILTERS } from './conditions.js';
import type { Limit } from './definition.js';
import { compileQuota, type Quota } from './quota.js';
import { RULE_OPTIONS, type RuleKind, type RuleTarget } from './rule.js';

const LIMIT = {
  max: 'number',
  'sum?': 'string',
  'same?': 'string',
  'per?': 'string or array',
  ...FILTERS,
  ...RULE_OPTIONS,
};

const toQuota = (limit: Limit): Quota => ({ ...limit, fields: limit.same === undefined ? [] : [limit.same] });

const getQuotas = ({ definition }: RuleTarget): Quota[] => definition.limits?.map(toQuota) ?? [];

export const maxCalls: RuleKind = {
  fields: { 'maxCalls?': 'number' },
  inCases: true,

  build(context) {
    const max = context.definition.maxCalls;
    if (max === undefined) return;
    if (!max || max % 1 !== 0) throwError(`${context.path}.maxCalls: expected a whole number, 1 or more.`);
    context.addRule('maxCalls', {}, compileQuota(context, 'maxCalls', { max, fields: [] }, getQuotas));
  },
};

export const limits: RuleKind = {
  fields: { 'limits?': [LIMIT] },
  inCases: true,

  build(context) {
    const location = `${context.path}, limits`;
    for (const limit of context.definition.limits ?? []) {
      validateExactShape(limit, LIMIT, location);
      const { id, max, sum, same, per, since = [] } = limit;
      if (!sum && max % 1 !== 0) throwError(`${location}.max: expected a whole number of calls.`);
      if (per !== undefined && !id)
        throwError(`${location}: a limit with \`per\` needs an \`id\`, which names its shared count.`);
      if (per !== undefined && since.length)
        throwError(`${location}: a limit with \`per\` takes no \`since\`. Use \`withinMs\`.`);
      const body = compileQuota(context, 'limit', toQuota(limit), getQuotas);
      const sinceNames = since.map((event) => (typeof event === 'string' ? event : event.tool));
      context.addRule(['limit', sum, same, ...sinceNames].filter(Boolean).join('.'), limit, body);
    }
  },
};
