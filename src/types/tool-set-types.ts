import type { InferToolInput, InferToolOutput, Tool, ToolSet } from 'ai';
import type { ToolFields, ToolOf } from '../adapters/ai-sdk/types.js';
import type { OrderErrors, ToolErrors } from './rule-errors.js';
import type { AnyToolSummary, TargetsByName, ToolSummary } from './tool-summary.js';
import type { ToolRouteDef, ToolRules, ToolTypes } from './tool-types.js';
import type { AnyIfUnknown, Capture, Field, Items, ValidOrError } from './type-utils.js';

/** Wider than `ToolSet`, which rejects tools that were created with another copy of the SDK's utilities, as MCP tools may be. */
export type ToolRecord = Readonly<Record<string, { readonly inputSchema: unknown }>>;

/** `TOOLS`, with each tool from another copy of the SDK's utilities typed as a tool of the installed SDK. */
export type ToSdkToolSet<TOOLS> = TOOLS extends ToolSet
  ? TOOLS
  : { [NAME in keyof TOOLS]: ToSdkTool<TOOLS[NAME]> } extends infer CONVERTED extends ToolSet
    ? CONVERTED
    : ToolSet;

type ToSdkTool<TOOL> = [TOOL] extends [ToolSet[string]]
  ? TOOL
  : [TOOL] extends [ToolFields<infer INPUT, infer OUTPUT, infer CONTEXT>]
    ? ToolOf<INPUT, OUTPUT, CONTEXT>
    : Tool;

/** The rules that `createRouterFromToolSet` takes. They are inferred as `RULES`, after their callbacks are typed. */
export type ToolSetRules<TOOLS extends ToolSet, RULES> = Capture<
  RULES,
  NoInfer<
    unknown extends RULES
      ? // Until `RULES` is inferred, the names in this union keep those that `nextWhen` returns from being widened.
        { readonly [NAME in keyof TOOLS]?: RulesFor<TOOLS[NAME], keyof TOOLS | (string & {})> }
      : CheckedRules<TOOLS, RULES, SummaryOf<TOOLS, RULES> | SummaryOf<TOOLS, RULES, keyof TOOLS>>
  >
>;

/** The order rules of each tool, which `nextTools` reads. The type is inline, so a user's declaration file can print it. */
export type ToolSetDefs<TOOLS, RULES, NAME = NamesOf<TOOLS, RULES>> = NAME extends string
  ? ToolRouteDef<
      Omit<ToolTypes, 'next' | 'nextAllowed' | 'entry' | 'anytime'> & {
        name: NAME;
        next: Items<Field<RULES, NAME>, 'nextAllowed'> & string;
        nextAllowed: Field<Field<RULES, NAME>, 'nextAllowed'> & readonly string[];
        entry: Field<Field<RULES, NAME>, 'entry'> & boolean;
        anytime: Field<Field<RULES, NAME>, 'anytime'> & boolean;
      }
    >
  : never;

/** The tools' names. Of a record with an index signature, such as an MCP client's, only those in `RULES` are known. */
type NamesOf<TOOLS, RULES> = string extends keyof TOOLS ? keyof RULES : keyof TOOLS;

// The SDK's types infer from each member of the `Tool` union. Reading `execute`, where there is one, is faster.
type InputOf<TOOL extends ToolSet[string]> = TOOL['execute'] extends (input: infer INPUT, options: never) => unknown
  ? INPUT
  : InferToolInput<TOOL>;

type OutputOf<TOOL extends ToolSet[string]> = TOOL['execute'] extends (...args: never) => infer RESULT
  ? RESULT extends AsyncIterable<infer OUTPUT>
    ? OUTPUT
    : Awaited<RESULT>
  : InferToolOutput<TOOL>;

type RulesFor<TOOL extends ToolSet[string], NEXT> =
  ToolRules<AnyIfUnknown<InputOf<TOOL>>, AnyIfUnknown<OutputOf<TOOL>>, NEXT> | undefined;

type SummaryOf<TOOLS extends ToolSet, RULES, NAME = NamesOf<TOOLS, RULES>> = NAME extends keyof TOOLS & string
  ? ToolSummary<NAME, Field<RULES, NAME>, InputOf<TOOLS[NAME]>, OutputOf<TOOLS[NAME]>>
  : never;

type CheckedRules<TOOLS extends ToolSet, RULES, ALL extends AnyToolSummary> = {
  readonly [NAME in keyof RULES]: NAME extends keyof TOOLS & string
    ? ValidOrError<
        RulesFor<TOOLS[NAME], Items<RULES[NAME], 'nextAllowed'>>,
        ToolErrors<SummaryOf<TOOLS, RULES, NAME>, ALL['name'], TargetsByName<ALL>> | OrderErrors<NAME, RULES[NAME]>
      >
    : string extends NAME
      ? RulesFor<ToolSet[string], string>
      : ValidOrError<never, `The tool set has no tool '${NAME & string}'.`>;
};
