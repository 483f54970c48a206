// Each `…Errors` type is a union of error messages, or `never`. `TOOL` is the tool that declares the rule, and
// `TARGETS` is the policy's `TargetsByName`. path-errors.ts describes `OWNER` and `RULE`.

import type { InputErrors, PathErrors, Target } from './path-errors.js';
import type { AnyRuleSummary, AnyToolSummary, CaseNames, RuleSummary, TargetsByName } from './tool-summary.js';
import type { ToolRouteDef, TypesOf } from './tool-types.js';
import type { Field, Items, ValidOrError } from './type-utils.js';

/** The definitions, with each invalid one replaced by an error type, so that the compiler reports that element. */
export type Checked<DEFS extends readonly ToolRouteDef[], ALL extends AnyToolSummary = TypesOf<DEFS[number]>> = {
  readonly [INDEX in keyof DEFS]: DEFS[INDEX] extends infer DEF
    ? DEF extends ToolRouteDef
      ? ValidOrError<DEF, ToolErrors<TypesOf<DEF>, ALL['name'], TargetsByName<ALL>>>
      : never
    : never;
};

export type ToolErrors<TOOL extends AnyToolSummary, NAMES, TARGETS, OWNER extends string = `Tool '${TOOL['name']}'`> =
  | SuccessorErrors<TOOL['next'], NAMES, TARGETS, OWNER>
  | InputErrors<TOOL['serial'], TOOL, OWNER, 'serial'>
  | InputErrors<TOOL['once'], TOOL, OWNER, 'once'>
  | RuleErrors<TOOL, TOOL, TARGETS, OWNER>
  | CaseErrors<TOOL['cases'], TOOL, TARGETS>;

/** Conflicts between the order fields in `RULES`. `defineTool` reports these on its own argument. */
export type OrderErrors<NAME extends string, RULES> = RULES extends { anytime: true; nextAllowed: object }
  ? `Tool '${NAME}' is anytime, so it has no nextAllowed.`
  : [RULES, Field<RULES, 'nextAllowed'>] extends [{ entry: true }, never]
    ? `Tool '${NAME}' is an entry, so it needs nextAllowed.`
    : never;

/** A listed tool must not be `anytime` by default, which would make it legal at every position. */
type SuccessorErrors<NEXT, NAMES, TARGETS, OWNER extends string> = NEXT extends NAMES & keyof TARGETS
  ? string extends NEXT
    ? never
    : [Field<TARGETS[NEXT], 'nextAllowed'> | Exclude<Field<TARGETS[NEXT], 'anytime'>, false>] extends [never]
      ? `${OWNER} lists '${NEXT & string}' in nextAllowed, so '${NEXT & string}' needs its own nextAllowed, or anytime: true.`
      : never
  : NameErrors<NEXT, NAMES, OWNER, 'nextAllowed', never>;

type CaseErrors<CASES, TOOL extends Target, TARGETS, NAME = CaseNames<CASES>> = NAME extends keyof CASES &
  (string | number)
  ? RuleErrors<RuleSummary<CASES[NAME]>, TOOL, TARGETS, `Case '${TOOL['name']}.${NAME}'`>
  : never;

type RuleErrors<RULES extends AnyRuleSummary, TOOL, TARGETS, OWNER extends string> =
  | ConditionErrors<RULES['requires'], TOOL, TARGETS, OWNER, 'requires'>
  | ConditionErrors<RULES['notAfter'], TOOL, TARGETS, OWNER, 'notAfter'>
  | LimitErrors<RULES['limits'], TOOL, TARGETS, OWNER>
  | ProvenanceErrors<RULES['provenance'], TOOL, TARGETS, OWNER>
  | RequirementErrors<RULES['required'], TARGETS, OWNER>;

type RequirementErrors<REQUIREMENT, TARGETS, OWNER extends string> = REQUIREMENT extends object
  ? NameErrors<Items<REQUIREMENT, 'after'>, keyof TARGETS, OWNER, 'required.after'>
  : never;

type LimitErrors<LIMIT, TOOL, TARGETS, OWNER extends string> = LIMIT extends unknown
  ?
      | InputErrors<Field<LIMIT, 'sum'> | Exclude<Field<LIMIT, 'same'>, '*'>, TOOL, OWNER, 'limits'>
      | ConditionErrors<Items<LIMIT, 'since'>, TOOL, TARGETS, OWNER, 'since'>
      | SharedLimitErrors<LIMIT, OWNER>
  : never;

type SharedLimitErrors<LIMIT, OWNER extends string> = LIMIT extends { per: string | object }
  ? [Field<LIMIT, 'id'>] extends [never]
    ? `${OWNER} has a limit with per, which needs an id.`
    : LIMIT extends { since: object }
      ? `${OWNER} has a limit with per, which takes no since. Use withinMs.`
      : never
  : never;

type ProvenanceErrors<PROVENANCE, TOOL, TARGETS, OWNER extends string> = PROVENANCE extends unknown
  ?
      | InputErrors<Items<PROVENANCE, 'fields'>, TOOL, OWNER, 'provenance'>
      | SourceErrors<Items<PROVENANCE, 'from'>, TARGETS, OWNER>
  : never;

type SourceErrors<SOURCE, TARGETS, OWNER extends string> = SOURCE extends { tool: infer NAME; path: infer PATH }
  ?
      | NameErrors<NAME, keyof TARGETS, OWNER, 'provenance'>
      | PathErrors<PATH, Field<TARGETS, NAME>, OWNER, 'provenance', 'input' | 'output'>
  : never;

type ConditionErrors<CONDITION, TOOL, TARGETS, OWNER extends string, RULE extends string> = CONDITION extends string
  ? NameErrors<CONDITION, keyof TARGETS, OWNER, RULE>
  : CONDITION extends { tool: infer NAME }
    ?
        | NameErrors<NAME, keyof TARGETS, OWNER, RULE>
        | SameErrors<Field<CONDITION, 'same'>, TOOL, Field<TARGETS, NAME>, OWNER, RULE>
        | ConditionErrors<Items<CONDITION, 'since'>, TOOL, TARGETS, OWNER, 'since'>
        | FilterErrors<CONDITION, OWNER, RULE>
    : string extends Items<CONDITION, 'anyOf' | 'allOf'>
      ? never
      : ConditionErrors<Items<CONDITION, 'anyOf' | 'allOf'>, TOOL, TARGETS, OWNER, RULE>;

type FilterErrors<CONDITION, OWNER extends string, RULE extends string> = RULE extends 'requires'
  ? CONDITION extends { attempts: true | 'failed' }
    ? `${OWNER} has attempts in requires. Only notAfter and limits take it.`
    : never
  : CONDITION extends { latest: boolean }
    ? `${OWNER} has latest in ${RULE}. Only requires takes it.`
    : never;

/** A `NAME` whose type is `string` is left to the check at run time. */
type NameErrors<NAME, VALID, OWNER extends string, RULE extends string, CASE_OWNER = VALID> = NAME extends VALID
  ? never
  : string extends NAME
    ? never
    : `${OWNER} references unknown ${NAME extends `${CASE_OWNER & string}.${string}` ? 'case' : 'tool'} '${NAME & string}' in ${RULE}.`;

type SameErrors<SAME, TOOL, OTHER, OWNER extends string, RULE extends string> = SAME extends string
  ? InputErrors<SAME, TOOL | OTHER, OWNER, RULE>
  :
      | InputErrors<keyof SAME, TOOL, OWNER, RULE>
      | PathErrors<SAME[keyof SAME], OTHER, OWNER, RULE, RULE extends 'since' ? never : 'output'>;
