import type { OrderErrors, ToolErrors } from './rule-errors.js';
import type { AnyToolSummary, TargetsByName, ToolSummary } from './tool-summary.js';
import type { ToolRouteDef, ToolRules, TypesOf } from './tool-types.js';
import type { AnyIfUnknown, Capture, Items, ValidOrError } from './type-utils.js';

/** A tool of a policy: its rules, and the schemas that type its callbacks and that its field names are checked against. */
export interface PolicyTool<INPUT = unknown, OUTPUT = unknown, NEXT = string>
  extends Named,
    ToolRules<AnyIfUnknown<INPUT>, AnyIfUnknown<OUTPUT>, NEXT> {
  readonly inputSchema?: unknown;
  readonly outputSchema?: unknown;
}

/**
 * The array that `createPolicy` takes. It is inferred twice: as `PARTIAL`, with the schemas but without the callbacks
 * that take their types from them, and in full as `DEFS`.
 */
export type PolicyTools<DEFS extends readonly Named[], PARTIAL> = Capture<
  DEFS & { [INDEX in keyof PARTIAL]: { [KEY in keyof PARTIAL[INDEX]]: PARTIAL[INDEX][KEY] } },
  NoInfer<DEFS extends CheckedPolicy<DEFS> ? ExpectedTools<PARTIAL> : CheckedPolicy<DEFS>>
>;

export interface Named {
  /** The name that the model calls it by, and that rules refer to. */
  readonly name: string;
}

type ExpectedTools<PARTIAL> = {
  readonly [INDEX in keyof PARTIAL]: PolicyTool<
    SchemaType<PARTIAL[INDEX], 'input'>,
    SchemaType<PARTIAL[INDEX], 'output'>,
    Items<PARTIAL[INDEX], 'nextAllowed'>
  >;
};

type CheckedPolicy<DEFS extends readonly Named[], ALL extends AnyToolSummary = SummaryOf<DEFS[number]>> = {
  readonly [INDEX in keyof DEFS]: CheckedTool<DEFS[INDEX], ALL['name'], TargetsByName<ALL>>;
};

type CheckedTool<DEF, NAMES, TARGETS> = DEF extends Named
  ? ValidOrError<DEF, ToolErrors<SummaryOf<DEF>, NAMES, TARGETS> | OrderErrors<DEF['name'], DEF>>
  : never;

type SummaryOf<DEF> = DEF extends Named
  ? ToolSummary<DEF['name'], DEF, SchemaType<DEF, 'input'>, SchemaType<DEF, 'output'>>
  : never;

/** The type of a tool's input or output, from `defineTool` or from a schema. */
type SchemaType<DEF, SIDE extends 'input' | 'output'> = '~types' extends keyof DEF
  ? TypesOf<DEF & ToolRouteDef>[SIDE]
  : DEF extends Record<`${SIDE}Schema`, { '~standard': { types?: { output: infer VALUE } | undefined } }>
    ? VALUE
    : DEF extends Record<`${SIDE}Schema`, { _type: infer VALUE }>
      ? VALUE
      : unknown;
