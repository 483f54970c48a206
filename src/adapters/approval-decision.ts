import type { HostCall } from '../runtime/call.js';

/** A person's decision on a call that failed an `ask` rule. */
export interface ApprovalDecision {
  readonly approved: boolean;
  readonly reason?: string | undefined;
}

/** Reports the call's violation. For a denial, it records that and resolves to the error text for the model. */
export async function applyDecision(call: HostCall, decision: ApprovalDecision): Promise<string | undefined> {
  if (call.mode === 'ask') call.report(false);
  if (decision.approved) return undefined;
  await call.deny();
  return `Tool execution denied.${decision.reason ? ` Reason: ${decision.reason}` : ''}`;
}

/** Whether a person must approve the call. It reads the shared records first if any rule of its tool can ask. */
export async function needsApproval(call: HostCall): Promise<boolean> {
  if (call.tool.rules.some(({ mode }) => mode === 'ask')) await call.readSharedRules();
  return call.mode === 'ask';
}
