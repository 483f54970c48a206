import type { generateText, Tool, ToolSet } from 'ai';

/** The SDK's tool type. Only ai 7 has a type for a tool's context. */
export type ToolOf<INPUT, OUTPUT, CONTEXT> = 'contextSchema' extends keyof Tool
  ? /** @ts-ignore Never reached on ai 5 and 6, where `Tool` takes two arguments. */
    Tool<INPUT, OUTPUT, CONTEXT>
  : Tool<INPUT, OUTPUT>;

/** `Tool` requires an `execute` or an `outputSchema` unless its output is `any`. */
// biome-ignore lint/suspicious/noExplicitAny: see above.
type AnyOutputTool<INPUT, CONTEXT> = ToolOf<INPUT, any, CONTEXT>;

/** A schema that the SDK takes. MCP and provider packages may have created theirs with another copy of its utilities. */
type Schema<VALUE> = AnyOutputTool<VALUE, never>['inputSchema'] | SdkSchema<VALUE> | (() => SdkSchema<VALUE>);
type SdkSchema<VALUE> = { readonly _type: VALUE; readonly jsonSchema: unknown };

/** The fields whose types depend on the tool's. The rest are inherited once, not instantiated for each tool. */
type GenericField =
  | `${'input' | 'output' | 'context'}Schema`
  | `onInput${'Start' | 'Delta' | 'Available'}`
  | 'description'
  | 'inputExamples'
  | 'needsApproval'
  | 'execute'
  | 'toModelOutput';

type ToModelOutput = NonNullable<Tool['toModelOutput']>;

/**
 * The fields of an SDK tool as one flat interface. `Tool` is a union of intersections, which is slow to infer from
 * and gives very long error messages. `EXTRA_OPTIONS` is added to the options of `execute`.
 */
export interface ToolFields<INPUT, OUTPUT, CONTEXT, EXTRA_OPTIONS = unknown> extends Omit<Tool, GenericField> {
  description?: AnyOutputTool<never, NoInfer<CONTEXT>>['description'];
  inputExamples?: AnyOutputTool<NoInfer<INPUT>, never>['inputExamples' & keyof Tool] | undefined;
  needsApproval?: AnyOutputTool<NoInfer<INPUT>, NoInfer<CONTEXT>>['needsApproval' & keyof Tool] | undefined;
  onInputStart?: AnyOutputTool<never, NoInfer<CONTEXT>>['onInputStart'];
  onInputDelta?: AnyOutputTool<never, NoInfer<CONTEXT>>['onInputDelta'];
  onInputAvailable?: AnyOutputTool<NoInfer<INPUT>, NoInfer<CONTEXT>>['onInputAvailable'];
  inputSchema: Schema<INPUT>;
  outputSchema?: Schema<OUTPUT> | undefined;
  contextSchema?: Schema<CONTEXT> | undefined;
  execute?:
    | ((
        input: INPUT,
        options: Parameters<NonNullable<AnyOutputTool<never, NoInfer<CONTEXT>>['execute']>>[1] & NoInfer<EXTRA_OPTIONS>,
      ) => AsyncIterable<OUTPUT> | PromiseLike<OUTPUT> | OUTPUT)
    | undefined;
  toModelOutput?:
    | ((
        // ai 5, which has no approvals, passes the bare output.
        result: NoInfer<
          'needsApproval' extends keyof Tool ? { toolCallId: string; input: INPUT; output: OUTPUT } : OUTPUT
        >,
      ) => ReturnType<ToModelOutput>)
    | undefined;
}

/** The options of `generateText`. Only ai 7 has a runtime context. */
type CallSettings<TOOLS extends ToolSet, CONTEXT extends Record<string, unknown>> = Parameters<
  'contextSchema' extends keyof Tool
    ? /** @ts-ignore Never reached on ai 5 and 6, where the second type parameter is the output. */
      typeof generateText<TOOLS, CONTEXT>
    : typeof generateText<TOOLS>
>[0];

type PickExisting<T, KEY> = Pick<T, KEY & keyof T>;

type ForwardedSetting = 'activeTools' | 'toolChoice' | 'toolApproval' | 'onStepFinish' | 'onStepEnd';
type ComposedSetting = 'stopWhen' | 'experimental_repairToolCall';

/** The options of `guide()`: its own, and the SDK settings that it composes with. */
export type GuideOptions<TOOLS extends ToolSet, UNROUTED extends ToolSet, CONTEXT extends Record<string, unknown>> = {
  /** Tools outside the router. They are always sent to the model. */
  tools?: UNROUTED;
  /**
   * Whether to leave illegal tools out of each request. By default they stay in for Claude and OpenAI's Responses API,
   * and are left out for other models. With `false`, warn mode runs an illegal call.
   */
  hide?: boolean | undefined;
  /** Asks for a tool call while a `required` tool is outstanding and something is legal. */
  force?: boolean | undefined;
  /** Stops the loop after this many steps in a row in which every call was refused. 3 by default. */
  maxViolations?: number | undefined;
  /** How many times to remind the model, and continue the loop, while a `required: { after }` is outstanding. 2 by default. */
  maxReminders?: number | undefined;
} & PickExisting<
  CallSettings<TOOLS & NoInfer<UNROUTED>, CONTEXT>,
  ForwardedSetting | ComposedSetting | 'prepareStep' | 'repairToolCall'
>;

/** A `prepareStep` that leaves the type of the runtime context to be inferred from the settings beside it. */
type WithoutRuntimeContext<PREPARE> = PREPARE extends (options: infer OPTIONS) => infer RESULT
  ? (options: OPTIONS) => Promise<Omit<NonNullable<Awaited<RESULT>>, 'runtimeContext'>>
  : never;

/** Settings to spread into `generateText`, `streamText` or an agent. */
export type Guidance<TOOLS extends ToolSet, CONTEXT extends Record<string, unknown>> = {
  tools: TOOLS;
  prepareStep: WithoutRuntimeContext<CallSettings<TOOLS, CONTEXT>['prepareStep']>;
} & Required<PickExisting<CallSettings<TOOLS, CONTEXT>, ComposedSetting>> &
  PickExisting<CallSettings<TOOLS, CONTEXT>, ForwardedSetting>;

/** The signature of `router.guide` and `run.guide`. */
export type Guide<TOOLS extends ToolSet> = <
  UNROUTED extends ToolSet = Record<never, never>,
  CONTEXT extends Record<string, unknown> = Record<string, unknown>,
>(
  options?: GuideOptions<TOOLS, UNROUTED, CONTEXT>,
) => Guidance<TOOLS & NoInfer<UNROUTED>, NoInfer<CONTEXT>>;
