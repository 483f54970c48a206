import type { Condition, Limit, Once, Provenance, Requirement, Rules } from '../rules/definition.js';
import type { Facts } from '../rules/facts.js';
import type { AnyIfUnknown } from './type-utils.js';

/** A subset of a tool's calls. Rules refer to it as `tool.case`. */
interface CaseFields<INPUT, OUTPUT> extends Rules<INPUT, OUTPUT> {
  /** Whether a call of the tool is also a call of this case. */
  readonly when: (input: INPUT) => boolean;
}

export type Cases<INPUT, OUTPUT> = Readonly<Record<string, CaseFields<INPUT, OUTPUT>>>;

/** The rules of one tool. */
export interface ToolRules<INPUT, OUTPUT, NEXT = string> extends Rules<INPUT, OUTPUT> {
  /** The tools that may come next. Empty makes it terminal. To repeat, a tool lists itself. Without it, a tool is `anytime`. */
  readonly nextAllowed?: readonly NEXT[];
  /** May come first. If any tool sets it, only those may. */
  readonly entry?: boolean;
  /** Legal at every position, and never moves it. The default without `nextAllowed`, unless another tool lists this one. */
  readonly anytime?: boolean;
  /** Narrows `nextAllowed` by the result. Write it after `execute`, which gives `output` its type. */
  readonly nextWhen?: ((output: OUTPUT) => readonly NoInfer<NEXT>[]) | undefined;
  /** At most one call in any conversation for each value of these input fields. Write `describeResult` after `execute`. */
  readonly once?: Once<OUTPUT> | undefined;
  /** Whether a call that threw or was aborted is known to have had no effect, as with a read-only tool. */
  readonly retryable?: boolean | ((error: unknown) => boolean) | undefined;
  /** Calls of one step run one at a time: all of them, or those with the same value of this field. */
  readonly serial?: boolean | string | undefined;
  /** Writes the facts that `checks` read, after a success. Keep it synchronous and pure, and after `execute`. */
  readonly remember?: ((output: OUTPUT, facts: Facts, input: INPUT) => unknown) | undefined;
  /** Rules for only some calls of the tool. */
  readonly cases?: Cases<INPUT, OUTPUT> | undefined;
}

/** The forms of `once`, by the names of their input fields. */
export type OnceOf<FIELD, OPTIONS = unknown> =
  FIELD | readonly FIELD[] | (OPTIONS & { readonly same: FIELD | readonly FIELD[] });

/** The types that are inferred from a definition. That of an absent rule is `never`. */
export interface ToolTypes {
  name: string;
  next: string;
  nextAllowed: readonly string[];
  entry: boolean;
  anytime: boolean;
  requires: Condition;
  notAfter: Condition;
  limits: Limit;
  provenance: Provenance;
  required: Requirement;
  once: string;
  serial: boolean | string;
  cases: Cases<AnyIfUnknown<unknown>, AnyIfUnknown<unknown>>;
  input: unknown;
  output: unknown;
  context: unknown;
  execute: unknown;
}

/** A tool with its rules, as `defineTool` returns it. */
export interface ToolRouteDef<TYPES extends ToolTypes = ToolTypes> {
  readonly name: TYPES['name'];
  readonly nextAllowed?: TYPES['nextAllowed'];
  readonly anytime?: TYPES['anytime'];
  readonly requires?: readonly TYPES['requires'][];
  readonly notAfter?: readonly TYPES['notAfter'][];
  readonly limits?: readonly TYPES['limits'][];
  readonly provenance?: readonly TYPES['provenance'][];
  readonly required?: TYPES['required'];
  readonly once?: OnceOf<TYPES['once']>;
  readonly serial?: TYPES['serial'];
  readonly cases?: TYPES['cases'];
  /** Type-only: absent at run time. */
  readonly '~types'?: TYPES;
}

export type TypesOf<DEF extends ToolRouteDef> = NonNullable<DEF['~types']>;
