import { registerPath } from './conditions.js';
import type { RuleKind } from './rule.js';

export const serial: RuleKind = {
  fields: { 'serial?': 'boolean or string' },

  build({ target, definition: { serial: field }, path, addRule }) {
    if (field === undefined || field === false) return;
    const samePath = field === true ? undefined : registerPath(target, `input.${field}`, `${path}, serial`);
    addRule(
      'serial',
      {},
      {
        text: `one call at a time${samePath ? ` for each ${field}` : ''}`,
        waitsFor: (call, earlier) =>
          earlier.tool === call.tool && (!samePath || earlier.values?.[samePath] === call.values?.[samePath]),
      },
    );
  },
};
