import { getParts, type Message } from '../../history/model-messages.js';
import type { Tool } from '../../rules/rule.js';
import type { HostCall } from '../../runtime/call.js';
import type { Route } from './resolve-caller.js';
import { MissingScopeError } from './scope-fallback.js';
import { type CallOptions, getSdkTool, isGuardExecuted, SDK_MAJOR, type SdkTool } from './sdk-tool.js';
import { getCallRegistry, type Hook, type StepCallRegistry } from './step-call-registry.js';

/** A registered call, and the registry of its response. */
export interface RegisteredCall {
  readonly call: HostCall;
  readonly response: StepCallRegistry;
}

/**
 * Evaluates a call at its first hook. If that fails, `execute` gives the model the error, since
 * a throw here would end the request.
 */
export async function registerCall(
  route: Route,
  hook: Hook,
  tool: Tool,
  input: unknown,
  options: CallOptions,
): Promise<RegisteredCall | undefined> {
  try {
    const response = getCallRegistry(route, options.messages);
    if (response.ready) await response.ready;
    const call = response.registerCall(hook, tool, input, options.toolCallId);
    if (!isGuardExecuted(tool)) await response.wait(call);
    else if (hook === 'input' && SDK_MAJOR >= 7 && call.mode !== 'block') response.saveIfUnstarted(call);
    return { call, response };
  } catch (error) {
    if (error instanceof MissingScopeError) throw error;
    if (!isGuardExecuted(tool)) route.dispatcher.own.run.warn((error as Error).message);
    return undefined;
  }
}

/** Whether the messages end with answers to approvals. The SDK then asks about each approved call once more. */
export function isResumingApproval(messages: readonly Message[] = [], id: string | undefined): boolean {
  if (messages.at(-1)?.role !== 'tool') return false;
  const types = messages.flatMap(getParts).flatMap(({ toolCallId, type }) => (toolCallId === id ? type : []));
  // A provider's call has its result before the request, and a new call may have its id.
  const sinceCall = types.slice(types.lastIndexOf('tool-call'));
  return sinceCall.includes('tool-approval-request') && !sinceCall.includes('tool-result');
}

/** Whether a rule may send its calls to a person. One that the provider runs has run by then. */
export const canAsk = (tool: Tool): boolean =>
  !getSdkTool(tool).isProviderExecuted && tool.rules.some(({ mode }) => mode === 'ask');

/** Whether only its shared records can tell if a person must be asked. */
export const hasSharedAskRule = ({ rules }: Tool): boolean =>
  rules.some(({ shared, mode }) => shared && mode === 'ask');

/** Makes a call wait for a person. Returns `false` if its shared records block it, so that nobody should be asked. */
export async function requestApproval({ call, response }: RegisteredCall): Promise<boolean> {
  if (!hasSharedAskRule(call.tool)) await call.readSharedRules();
  if (isGuardExecuted(call.tool) && call.confirmBlocked()) return false;
  await response.wait(call);
  return true;
}

/** The tool's `needsApproval`, never asked about a call that will be blocked, and true for one that a rule asks about. */
export const guardApproval =
  (route: Route, tool: Tool): SdkTool['needsApproval'] =>
  async (input, options) => {
    const source = getSdkTool(tool);
    const { needsApproval } = source;
    const isNeeded = (): unknown =>
      typeof needsApproval === 'function' ? needsApproval.call(source, input, options) : !!needsApproval;
    if (isResumingApproval(options.messages, options.toolCallId)) return canAsk(tool) || isNeeded();

    const registered = await registerCall(route, 'approval', tool, input, options);
    if (hasSharedAskRule(tool)) await registered?.call.readSharedRules();
    // Skipping the approval of a tool that the guard can't stop would let it run unasked.
    if (isGuardExecuted(tool) && registered?.call.confirmBlocked()) return false;
    const needed = (registered?.call.mode === 'ask' && canAsk(tool)) || (await isNeeded());
    if (needed && registered && !(await requestApproval(registered))) return false;
    return needed;
  };
