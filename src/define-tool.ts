import type { ToolFields, ToolOf } from './adapters/ai-sdk/types.js';
import type { Condition, Limit, OnceOptions, Provenance, Requirement } from './rules/definition.js';
import { throwError } from './support/errors.js';
import type { Cases, OnceOf, ToolRouteDef, ToolRules, TypesOf } from './types/tool-types.js';
import type { AnyIfUnknown, Capture } from './types/type-utils.js';

/** The rules, with a type parameter for each field that refers to a tool, a case or a field. */
interface InferredRules<
  NAME extends string,
  NEXT,
  ENTRY extends boolean,
  ANYTIME extends boolean,
  REQUIRES extends Condition,
  NOT_AFTER extends Condition,
  LIMITS extends Limit,
  PROVENANCE extends Provenance,
  REQUIRED extends Requirement,
  ONCE extends string,
  SERIAL extends boolean | string,
  CASES extends Cases<INPUT, OUTPUT>,
  INPUT,
  OUTPUT,
> extends ToolRules<INPUT, OUTPUT, NEXT> {
  /** The name that the model calls it by, and that rules refer to. */
  readonly name: NAME;
  readonly entry?: ENTRY;
  readonly anytime?: ANYTIME;
  readonly requires?: readonly Capture<REQUIRES, Condition>[] | undefined;
  readonly notAfter?: readonly Capture<NOT_AFTER, Condition>[] | undefined;
  readonly limits?: readonly Capture<LIMITS, Limit>[] | undefined;
  readonly provenance?: readonly Capture<PROVENANCE, Provenance>[] | undefined;
  readonly required?: Capture<REQUIRED, Requirement> | undefined;
  // Only the field names are inferred: `execute` needs `ONCE` before `describeResult` can be typed.
  readonly once?: OnceOf<ONCE, OnceOptions<OUTPUT>> | undefined;
  readonly serial?: SERIAL | undefined;
  // Inside `Capture`, the cases would be typed before `OUTPUT` is inferred from `execute`.
  readonly cases?: Cases<INPUT, OUTPUT> | Capture<CASES, never> | undefined;
}

/** The default of `NEXT`, which distinguishes an absent `nextAllowed` from an empty one. It appears in a `nextWhen` error. */
type NoNextAllowed = 'This tool has no nextAllowed.';

type IfNextAllowed<NEXT, PRESENT, ABSENT> = [NEXT, NoNextAllowed] extends [NoNextAllowed, NEXT] ? ABSENT : PRESENT;

/**
 * `anytime` excludes the other order fields, and `entry` needs `nextAllowed`. That is not given a second array type:
 * the compiler would merge every method of the two, for every tool.
 */
type OrderConstraint<ANYTIME, ENTRY> = [ANYTIME] extends [true]
  ? { readonly nextAllowed?: 'An anytime tool has no nextAllowed.'; readonly entry?: false; readonly nextWhen?: never }
  : [ENTRY] extends [true]
    ? { readonly nextAllowed: NonNullable<unknown> }
    : unknown;

/** What the guard adds to the options of `execute`. */
type GuardOptions<ONCE> = [ONCE] extends [never]
  ? { readonly idempotencyKey?: string | undefined }
  : { readonly idempotencyKey: string };

/** The SDK tool that the router creates from a definition. */
export type SDKToolFor<DEF extends ToolRouteDef> = WithExecute<
  ToolOf<TypesOf<DEF>['input'], TypesOf<DEF>['output'], TypesOf<DEF>['context']>,
  TypesOf<DEF>['execute']
>;

type WithExecute<TOOL extends { execute?: unknown }, EXECUTE> = undefined extends EXECUTE
  ? TOOL
  : TOOL & { execute: NonNullable<TOOL['execute']> };

/** `T`, but not widened by inference from the return type when the definition is written inside an array. */
type Exact<T> = T extends infer SAME extends T ? SAME : never;

/**
 * Declares an AI SDK tool and the rules for calling it. It takes every field of the SDK's `tool()`.
 *
 * @example
 * const review = defineTool({ name: 'review', nextAllowed: ['commit'], inputSchema, execute });
 * const search = defineTool({ ...mcpTools.search, name: 'search', nextAllowed: ['review'] });
 */
export function defineTool<
  const NAME extends string,
  INPUT,
  OUTPUT,
  CONTEXT extends Record<string, unknown>,
  EXECUTE,
  const NEXT extends string = NoNextAllowed,
  const ENTRY extends boolean = false,
  const ANYTIME extends boolean = false,
  const REQUIRES extends Condition = never,
  const NOT_AFTER extends Condition = never,
  const LIMITS extends Limit = never,
  const PROVENANCE extends Provenance = never,
  const REQUIRED extends Requirement = never,
  const ONCE extends string = never,
  const SERIAL extends boolean | string = never,
  const CASES extends Cases<AnyIfUnknown<INPUT>, OUTPUT> = never,
>(
  definition: ToolFields<INPUT, OUTPUT, CONTEXT, GuardOptions<ONCE>> &
    InferredRules<
      NAME,
      NEXT,
      ENTRY,
      ANYTIME,
      REQUIRES,
      NOT_AFTER,
      LIMITS,
      PROVENANCE,
      REQUIRED,
      ONCE,
      SERIAL,
      CASES,
      AnyIfUnknown<INPUT>,
      OUTPUT
    > &
    OrderConstraint<ANYTIME, ENTRY> & { execute?: EXECUTE },
): ToolRouteDef<{
  name: NAME;
  next: IfNextAllowed<NEXT, Exact<NEXT>, never>;
  nextAllowed: IfNextAllowed<NEXT, readonly Exact<NEXT>[], never>;
  entry: Exact<ENTRY>;
  anytime: Exact<ANYTIME>;
  requires: Exact<REQUIRES>;
  notAfter: Exact<NOT_AFTER>;
  limits: Exact<LIMITS>;
  provenance: Exact<PROVENANCE>;
  required: Exact<REQUIRED>;
  once: Exact<ONCE>;
  serial: Exact<SERIAL>;
  cases: Exact<CASES>;
  input: INPUT;
  output: OUTPUT;
  context: CONTEXT;
  execute: EXECUTE;
}> &
  ToolFields<INPUT, OUTPUT, CONTEXT, GuardOptions<ONCE>> {
  if (!definition.inputSchema) {
    throwError(
      `Tool '${definition.name}' has no inputSchema. If its definition spreads another tool, such as an MCP tool, that tool is undefined.`,
    );
  }
  return definition as never;
}
