import { asSchema } from 'ai';
import type { ModelOutput } from '../../history/model-messages.js';
import { RULE_FIELDS } from '../../policy/validate.js';
import type { Tool } from '../../rules/rule.js';
import { canAsk, guardApproval, registerCall } from './approval.js';
import { guardExecute } from './execute.js';
import { addNote, toDefaultModelOutput } from './model-output.js';
import type { Route } from './resolve-caller.js';
import { getCurrentScope } from './scope.js';
import {
  type CallOptions,
  getSdkTool,
  isClientSide,
  isProviderTool,
  SDK_MAJOR,
  type SdkTool,
  type SdkTools,
} from './sdk-tool.js';

/** ai 5 gives `toModelOutput` the bare output, and does not await it. */
const IS_SDK_5 = SDK_MAJOR === 5;

/** Read only by a copy of a whole tool set, such as a spread. */
const COPIED = Symbol('toolroute.copied');

/** The `providerOptions` of guarded tools. No other field of a tool reaches the model's request by identity. */
export const guardedToolOptions = new WeakSet<object>();

const sdkFields = new WeakMap<Tool, SdkTool>();

/** A definition's fields, less the rules. A provider's tool has a `name` of its own on ai 5. */
function getSdkFields(source: SdkTool): SdkTool {
  const isRule = (key: PropertyKey): boolean =>
    RULE_FIELDS.includes(key as string) && (key !== 'name' || source.type !== 'provider-defined');
  const keys = Reflect.ownKeys(source).filter((key) => !isRule(key));
  const fields: SdkTool = Object.fromEntries(keys.map((key) => [key, source[key as keyof SdkTool]]));
  fields.providerOptions = { ...source.providerOptions };
  guardedToolOptions.add(fields.providerOptions);
  // The SDK would convert a zod schema to JSON Schema at each step. `asSchema` caches the conversion.
  return '~standard' in Object(source.inputSchema)
    ? { ...fields, inputSchema: asSchema(source.inputSchema as never) }
    : fields;
}

/** The SDK tool for a definition: its fields, with the guard in its callbacks. */
function wrapTool(route: Route, tool: Tool): SdkTool {
  const source = getSdkTool(tool);
  const { execute, onInputAvailable, needsApproval, toModelOutput } = source;
  const wrapped = { ...sdkFields.getOrInsertComputed(tool, () => getSdkFields(source)) };

  wrapped.onInputAvailable = async (options) => {
    await registerCall(route, 'input', tool, options.input, options);
    await onInputAvailable?.call(source, options);
  };
  if (execute) wrapped.execute = guardExecute(route, tool, execute);
  if (needsApproval || canAsk(tool)) wrapped.needsApproval = guardApproval(route, tool);

  if (isClientSide(tool) && !toModelOutput && !tool.definition.succeeded) return wrapped;
  wrapped.toModelOutput = (result) => {
    const { toolCallId, input, output } = (IS_SDK_5 ? { output: result } : result) as CallOptions &
      Record<string, unknown>;
    if (isProviderTool(tool)) recordProviderResult(route, tool, toolCallId, output);
    const modelOutput = toModelOutput ? toModelOutput.call(source, result) : toDefaultModelOutput(output);
    const note = (resolved: ModelOutput): ModelOutput => addNote(tool, input, output, resolved);
    return 'then' in modelOutput ? modelOutput.then(note) : note(modelOutput);
  };
  return wrapped;
}

/** A provider's result may be in the loop's last response, which the run never ingests. */
function recordProviderResult(route: Route, tool: Tool, id: string | undefined, output: unknown): void {
  const session = route.session ?? route.scopeSession ?? getCurrentScope(route.dispatcher).session;
  // ai 5 does not say whose result it is, so it may be that of a call that has ended.
  const [call, other] =
    session?.latest?.step.calls.filter(
      ({ status, record }) =>
        record.tool === tool.name && (id === undefined || (status === 'waiting' && record.id === id)),
    ) ?? [];
  if (call?.status === 'waiting' && !other) session?.run.runInBackground(() => call.end(output));
}

/** The SDK tools of the named definitions, or of all. */
export function wrapTools(route: Route, names?: readonly string[]): SdkTools {
  const { tools } = route.dispatcher.context.policy;
  const entries = (names ?? [...tools.keys()]).map((name) => [name, wrapTool(route, tools.get(name) as Tool)]);
  return detectCopies(route, Object.fromEntries(entries));
}

/** Flags the session when `tools` is copied, since the copy may be merged with unguarded tools. */
export function detectCopies(route: Route, tools: SdkTools): SdkTools {
  const session = route.session ?? route.scopeSession;
  const noteCopy = (): void => {
    if (session) session.hasUnguardedSiblings = route.isCopied = true;
  };
  return Object.defineProperty(tools, COPIED, { get: noteCopy, enumerable: !!session });
}
