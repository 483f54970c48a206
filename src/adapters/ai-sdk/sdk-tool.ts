import sdk from 'ai/package.json' with { type: 'json' };
import type { Message, ModelOutput, ProviderOptions } from '../../history/model-messages.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import type { Tool } from '../../rules/rule.js';
import { throwError } from '../../support/errors.js';

export const SDK_VERSION: string = sdk.version;
export const SDK_MAJOR: number = Number.parseInt(SDK_VERSION, 10);

/** The options that the SDK passes to a tool's callbacks. A direct call may omit them. */
export interface CallOptions {
  readonly toolCallId?: string;
  readonly messages?: readonly Message[];
  readonly abortSignal?: AbortSignal;
  /** Added by the guard, for a tool with `once`. */
  readonly idempotencyKey?: string;
}

export type Execute = (input: unknown, options?: CallOptions) => unknown;

/** The fields of an SDK tool that the guard reads or wraps. The rest pass through. */
export interface SdkTool {
  readonly type?: string;
  /** Since ai 7. Earlier majors don't distinguish provider-executed from provider-defined tools. */
  readonly isProviderExecuted?: boolean;
  readonly description?: string | ((options: unknown) => string | undefined) | undefined;
  readonly inputSchema?: unknown;
  providerOptions?: ProviderOptions | undefined;
  execute?: Execute;
  onInputAvailable?: (options: CallOptions & { input: unknown }) => unknown;
  needsApproval?: boolean | ((input: unknown, options: CallOptions) => unknown);
  toModelOutput?: (result: unknown) => ModelOutput | PromiseLike<ModelOutput>;
}

export type SdkTools = Readonly<Record<string, SdkTool>>;

export const getSdkTool = ({ definition }: Tool): SdkTool => definition as SdkTool;

/** Calls a body as the SDK would. A durable workflow's step is given no `this`, which it would have to serialize. */
export const callExecute = (tool: SdkTool, execute: Execute, input: unknown, options?: CallOptions): unknown =>
  execute.call('stepId' in execute ? undefined : tool, input, options);

/** Whether the guard runs the tool's body, and so can stop it. It can't stop client-side and provider tools. */
export const isGuardExecuted = (tool: Tool): boolean => !!getSdkTool(tool).execute;

/** Throws if a tool that the guard can't stop has a shared rule, since nothing could be reserved before it runs. */
export function validateSharedRules({ tools }: CompiledPolicy): void {
  for (const tool of tools.values()) {
    const rule = !isGuardExecuted(tool) && tool.rules.find(({ shared }) => shared);
    if (!rule) continue;
    const problem = `has no \`execute\`, so the guard can't reserve for its shared rule '${rule.id}'`;
    throwError(`Tool '${tool.name}' ${problem}. Give it an \`execute\`, or remove \`once\` and \`per\`.`);
  }
}

export const isProviderTool = (tool: Tool): boolean =>
  !isGuardExecuted(tool) && !!getSdkTool(tool).type?.startsWith('provider');

export const isClientSide = (tool: Tool): boolean => !isGuardExecuted(tool) && !isProviderTool(tool);

/** Code mode numbers the calls that its program makes after its own. */
export const isFromCodeMode = (toolCallId: string | undefined): boolean => /:tool-\d+$/.test(`${toolCallId}`);
