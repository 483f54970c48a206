// `mode: 'ask'`, as an elicitation. The model writes only a call's arguments, so it can't answer for the person.

import type { Tool } from '../../rules/rule.js';
import type { HostCall } from '../../runtime/call.js';
import type { BodyContext } from '../../runtime/call-types.js';
import type { HostRun } from '../../runtime/host-run.js';
import { toCanonicalJson } from '../../support/json.js';
import { applyDecision, needsApproval } from '../approval-decision.js';
import { readToolResult } from './tools.js';

type Capabilities = { readonly elicitation?: { readonly form?: object; readonly url?: object } } | undefined;

/** The protocol's side of an `McpServer`, of either version. */
export interface Protocol {
  readonly transport?: object | undefined;
  getClientCapabilities(): Capabilities;
  elicitInput(params: object, options: object): Promise<unknown>;
}

/** What a handler is given: by version 1 of the SDK, or with `mcpReq` by version 2. */
export interface Context extends Partial<BodyContext> {
  readonly sessionId?: string;
  readonly requestId?: unknown;
  readonly requestInfo?: unknown;
  readonly signal?: AbortSignal;
  readonly http?: unknown;
  readonly mcpReq?: {
    readonly signal: AbortSignal;
    readonly envelope?: Readonly<Record<string, Capabilities>>;
    readonly inputResponses?: Readonly<Record<string, unknown>>;
  };
}

/** One `tools/call` request for a tool of the policy. */
interface ToolRequest {
  readonly protocol: Protocol;
  readonly context: Context;
  readonly run: HostRun;
  readonly tool: Tool;
  readonly input: unknown;
}

/** Prefixes the id of a call that may wait for approval. That id is also the key of its input request. */
const ID_PREFIX = 'toolroute-';

/** No user message ever clears the calls whose approval is not answered, so the oldest beyond this many are dropped. */
const MAX_WAITING_CALLS = 100;

/** How long version 1 waits for the person. Its own default is a minute. */
const APPROVAL_TIMEOUT_MS = 600_000;

/** Some clients accept a form without showing it if it has no field. */
const FORM = { type: 'object', properties: { approve: { type: 'boolean', title: 'Run it' } }, required: ['approve'] };

function canElicit(protocol: Protocol, { mcpReq }: Context): boolean {
  const declared = mcpReq?.envelope?.['io.modelcontextprotocol/clientCapabilities'] ?? protocol.getClientCapabilities();
  const { elicitation } = declared ?? {};
  return !!elicitation && (!elicitation.url || !!elicitation.form);
}

/** Runs a call, after asking the person if a rule says to. Version 2 asks by a result, and the client calls again. */
export async function runWithApproval(request: ToolRequest, body: (context: BodyContext) => unknown): Promise<unknown> {
  const { protocol, context, run, tool, input } = request;
  const { mcpReq, requestId } = context;
  const { signal } = mcpReq ?? context;
  const step = run.createStep();
  let [id, response] = Object.entries(mcpReq?.inputResponses ?? {}).find(([key]) => key.startsWith(ID_PREFIX)) ?? [];
  let call = id === undefined ? undefined : step.resumeCall(tool, input, id);
  if (!call && id !== undefined && (run.isPersistent || !isApproval(response)))
    call = step.addUnexpectedCall(tool, input, id);
  if (!call) {
    call = addCall(request);
    response = undefined;
    if (canElicit(protocol, context) && (await needsApproval(call))) {
      if (mcpReq) return { resultType: 'input_required', inputRequests: await requestApproval(run, call) };
      const options = { relatedRequestId: requestId, signal, timeout: APPROVAL_TIMEOUT_MS };
      response = await protocol.elicitInput(createForm(call), options).catch(() => {});
    }
  }

  const approved = isApproval(response);
  const denial = response ? await applyDecision(call, { approved }) : undefined;
  if (denial) throw new Error(denial);
  const result = await call.run(body, { approved, signal }, (output) => readToolResult(output));
  if (!approved || Object(result).resultType !== 'input_required') return result;

  // The tool has input requests of its own. The client's next call is a new one, and needs its own approval.
  const nextCall = addCall(request);
  const approvalRequest = (await needsApproval(nextCall)) ? await requestApproval(run, nextCall) : nextCall.drop();
  return { ...Object(result), inputRequests: { ...Object(result).inputRequests, ...Object(approvalRequest) } };
}

const isApproval = (response: unknown): boolean =>
  Object(response).action === 'accept' && Object(response).content?.approve === true;

function addCall({ context, run, tool, input }: ToolRequest): HostCall {
  const canWait = context.mcpReq && tool.rules.some(({ mode }) => mode === 'ask');
  return run.createStep().addCall(tool, input, canWait ? ID_PREFIX + crypto.randomUUID() : undefined);
}

const createForm = ({ tool, input, violation }: HostCall): object => ({
  mode: 'form',
  message: `Run '${tool.name}' with ${toCanonicalJson(input)}?\n${violation}`,
  requestedSchema: FORM,
});

/** Records that `call` waits, and resolves to the `inputRequests` that ask about it. */
async function requestApproval(run: HostRun, call: HostCall): Promise<object> {
  const waitingCalls = run
    .getUnstartedCalls()
    .filter(({ id, status }) => status === 'waiting' && id?.startsWith(ID_PREFIX));
  for (const stale of waitingCalls.slice(0, 1 - MAX_WAITING_CALLS))
    run.settleUnstartedCall(stale, undefined, undefined);
  await call.wait();
  return { [`${call.record.id}`]: { method: 'elicitation/create', params: createForm(call) } };
}
