import type { Target } from './path-errors.js';
import type { Field, Items } from './type-utils.js';

/** The rules of a tool or a case that refer to tools, cases or fields. A list is given by its element type. */
export interface RuleSummary<RULES = never> {
  requires: Items<RULES, 'requires'>;
  notAfter: Items<RULES, 'notAfter'>;
  limits: Items<RULES, 'limits'>;
  provenance: Items<RULES, 'provenance'>;
  required: Field<RULES, 'required'>;
}

export type AnyRuleSummary = Record<keyof RuleSummary, unknown>;

/** What the compile-time checks read from a tool that was not declared with `defineTool`, which gives `ToolTypes`. */
export interface ToolSummary<NAME, RULES, INPUT, OUTPUT> extends RuleSummary<RULES> {
  name: NAME;
  next: Items<RULES, 'nextAllowed'>;
  nextAllowed: Field<RULES, 'nextAllowed'>;
  entry: Field<RULES, 'entry'>;
  anytime: Field<RULES, 'anytime'>;
  once: OnceFields<Field<RULES, 'once'>>;
  serial: Field<RULES, 'serial'>;
  cases: Field<RULES, 'cases'>;
  input: INPUT;
  output: OUTPUT;
}

export type AnyToolSummary = Target & Record<keyof ToolSummary<never, never, never, never>, unknown>;

type OnceFields<ONCE> = ONCE extends string
  ? ONCE
  : ONCE extends { same: infer SAME }
    ? OnceFields<SAME>
    : Field<ONCE, number>;

/** Every tool and case, and the user, by name. A case has the fields of its tool. */
export type TargetsByName<TOOL extends AnyToolSummary> = Materialize<{
  [TARGET in TOOL | UserTarget as TARGET['name'] | `${TARGET['name']}.${CaseNames<TARGET['cases']>}`]: TARGET;
}>;

/** The compiler recomputes remapped keys at each use, and those of a copy only once. */
type Materialize<OBJECT> = { [KEY in keyof OBJECT]: OBJECT[KEY] };

type UserTarget = { name: '<user>'; input: null; output: null; cases: never };

export type CaseNames<CASES> = CASES extends unknown ? keyof CASES & (string | number) : never;
