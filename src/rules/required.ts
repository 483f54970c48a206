import { throwError } from '../support/errors.js';
import { validateExactShape } from '../support/shape.js';
import { compileMatch } from './conditions.js';
import { findEndedCalls, findFreshCalls } from './match.js';
import { type CallView, type Match, RULE_OPTIONS, type RuleKind } from './rule.js';

export const required: RuleKind = {
  fields: { 'required?': 'boolean or object' },
  inCases: true,

  build(context) {
    const { target, definition, path } = context;
    if (!definition.required) return;
    const options = definition.required === true ? undefined : definition.required;
    if (options) validateExactShape(options, { after: ['string'], ...RULE_OPTIONS }, `${path}, required`);
    if (options?.after.length === 0) throwError(`${path}, required.after is empty.`);
    if (options?.after.some((name) => name === target.name || name === target.tool.name)) {
      throwError(`${path}, required.after names its own tool, so no call could meet it.`);
    }

    const after = options?.after.map((name) => compileMatch(context, 'required.after', name)) ?? [];
    const match: Match = { ...compileMatch(context, 'required', target.name), since: after, latest: !!options };
    for (const { tool } of options ? [target, ...after.map((event) => event.target)] : []) tool.isDurable = true;
    const call: CallView = { tool: target.tool.name, targets: [target.name], step: '', index: 0, at: 0 };

    // `required: true` is only ever reported, so it has no mode to choose.
    context.addRule('required', options ?? { mode: 'warn' }, {
      text: options ? `required after ${after.map(({ text }) => text).join(' or ')}` : 'required',
      obligation: {
        after,
        isOutstanding(history) {
          const hasRun = (event: Match): boolean =>
            findEndedCalls(event, call, history).some(({ status }) => status !== 'denied');
          if (options && !after.some(hasRun)) return false;
          return !findFreshCalls(match, call, history).some(({ status }) => status === 'succeeded');
        },
      },
    });
  },
};
