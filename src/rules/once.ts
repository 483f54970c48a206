import { throwError } from '../support/errors.js';
import { validateExactShape, validateShape } from '../support/shape.js';
import type { Once, OnceOptions } from './definition.js';
import { compileQuota, type Quota } from './quota.js';
import { RULE_OPTIONS, type RuleKind, type RuleTarget, type SharedLimit } from './rule.js';

const ONCE = {
  same: 'string or array',
  'per?': 'string or array',
  'withinMs?': 'number',
  'retryWithinMs?': 'number',
  'describeResult?': 'function',
  ...RULE_OPTIONS,
};

const toOptions = (source: Once): OnceOptions =>
  typeof source === 'string' || Array.isArray(source) ? { same: source } : (source as OnceOptions);

/** The fields are sorted, so that reordering them does not start a new count. */
function getQuotas({ definition }: RuleTarget): Quota[] {
  if (definition.once === undefined) return [];
  const { id, same, per = 'global', withinMs } = toOptions(definition.once);
  return [{ id, max: 1, per, withinMs, fields: [same].flat().sort() }];
}

export const once: RuleKind = {
  fields: { 'once?': 'string or array or object' },

  build(context) {
    const [quota] = getQuotas(context.target);
    if (!quota) return;
    const location = `${context.path}, once`;
    const options = toOptions(context.definition.once as Once);
    const { fields } = quota;
    validateExactShape(options, ONCE, location);
    validateShape(fields, ['string'], `${location}.same`);
    if (!fields.length || fields.includes('*'))
      throwError(`${location}: expected the names of one or more input fields.`);
    if (context.definition.retryable === true) {
      throwError(
        `${location}: \`retryable: true\` would repeat a call that may have taken effect. Use \`once: { same, retryWithinMs }\`.`,
      );
    }

    const body = compileQuota(context, 'once', quota, getQuotas);
    const retryWithinMs = options.retryWithinMs && Math.min(options.retryWithinMs, Number.MAX_VALUE);
    context.addRule('once', options, {
      ...body,
      shared: { ...(body.shared as SharedLimit), retryWithinMs },
      evaluate(call, history) {
        const missing = call.values && fields.find((field) => (call.values?.[`input.${field}`] ?? 'null') === 'null');
        return missing
          ? { reason: 'once', advice: `its ${missing} must not be missing or null` }
          : body.evaluate(call, history);
      },
    });
  },
};
