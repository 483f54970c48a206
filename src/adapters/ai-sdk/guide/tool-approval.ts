import type { Message } from '../../../history/model-messages.js';
import { canAsk, hasSharedAskRule, isResumingApproval, registerCall, requestApproval } from '../approval.js';
import type { Route } from '../resolve-caller.js';
import { type CallOptions, getSdkTool, isGuardExecuted } from '../sdk-tool.js';

type ApprovalOfAny = (options: {
  toolCall: { toolName: string; toolCallId: string; input: unknown };
  messages: readonly Message[];
}) => unknown;

export type ToolApproval = ApprovalOfAny | Readonly<Record<string, unknown>>;

/** The user's `toolApproval`, never asked about a call that will be blocked. A rule that says `ask` asks a person. */
export function guardToolApproval(route: Route, approval: ToolApproval): ToolApproval {
  async function decide(name: string, input: unknown, options: CallOptions, ask: () => unknown): Promise<unknown> {
    const tool = route.dispatcher.context.policy.tools.get(name);
    if (!tool || isResumingApproval(options.messages, options.toolCallId)) return ask();
    const registered = await registerCall(route, 'approval', tool, input, options);
    if (!registered) return ask();
    const { call } = registered;
    if (hasSharedAskRule(tool)) await call.readSharedRules();
    if (call.confirmBlocked()) {
      // `execute` blocks a call that needs no approval, and a provider's has run. Only a denial stops the client's.
      if (isGuardExecuted(tool) || getSdkTool(tool).isProviderExecuted) return 'not-applicable';
      call.drop();
      return { type: 'denied', reason: call.violation?.message };
    }
    const status = await ask();
    const type = Object(status).type ?? status;
    const asks = call.mode === 'ask' && canAsk(tool);
    if (type === 'denied') await call.deny();
    else if ((type === 'user-approval' || asks) && !(await requestApproval(registered))) return 'not-applicable';
    return asks && type !== 'denied' && type !== 'user-approval' ? 'user-approval' : status;
  }

  if (typeof approval === 'function') {
    return (options) => {
      const { toolName, toolCallId, input } = options.toolCall;
      return decide(toolName, input, { toolCallId, messages: options.messages }, () => approval(options));
    };
  }
  const wrapStatus = (tool: string, status: unknown) => (input: unknown, options: CallOptions) =>
    decide(tool, input, options, () => (typeof status === 'function' ? status(input, options) : status));
  return Object.fromEntries(
    Object.entries(approval).map(([tool, status]) => [tool, status && wrapStatus(tool, status)]),
  );
}
