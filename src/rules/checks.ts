import { summarizeError } from '../support/errors.js';
import { invokeSync } from '../support/invoke-sync.js';
import { validateExactShape } from '../support/shape.js';
import type { CheckOptions } from './definition.js';
import type { ReadonlyFacts } from './facts.js';
import { type CallView, type MissingData, RULE_OPTIONS, type RuleBuildContext, type RuleKind } from './rule.js';

export const DEFAULT_CHECK_ADVICE = 'one of its checks did not pass';

export const checks: RuleKind = {
  fields: { 'checks?': ['function or object'] },
  inCases: true,

  build(context) {
    const { definition, path, addRule } = context;
    for (const source of definition.checks ?? []) {
      const check: CheckOptions<never> = typeof source === 'function' ? { test: source } : source;
      validateExactShape(check, { test: 'function', 'description?': 'string', ...RULE_OPTIONS }, `${path}, checks`);

      addRule('check', check, {
        text: check.description ?? (check.id ? `must pass the check '${check.id}'` : 'must pass a check'),
        readsValues: true,
        evaluate({ values }, { input, facts, getMissingData }) {
          if (!values) return undefined;
          let lacks: MissingData | undefined;
          let result: unknown;
          const openTable: ReadonlyFacts = (table) => {
            const opened = facts(table);
            lacks ??= getMissingData(table.name);
            return opened;
          };
          try {
            result = invokeSync(check.test, input, openTable);
          } catch (error) {
            result = `one of its checks threw: ${summarizeError(error)}`;
          }
          if (result === true && !lacks) return undefined;
          return { reason: 'check', advice: (typeof result === 'string' && result) || DEFAULT_CHECK_ADVICE, lacks };
        },
        waitsFor: waitsForFacts(context),
      });
    }
  },
};

/** The `waitsFor` of a rule that reads facts. */
export const waitsForFacts =
  ({ targets }: RuleBuildContext) =>
  (call: CallView, earlier: CallView): boolean => {
    const tool = targets.get(earlier.tool)?.tool;
    if (!tool?.definition.remember) return false;
    // A lookup of another step reads no facts and has no effect, so it can be ordered after this call.
    const isLookup = tool.definition.retryable === true && !tool.targets.some(({ definition }) => definition.checks);
    return earlier.step === call.step || !isLookup;
  };
