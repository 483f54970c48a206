// The headline job: an agent with three tools in no rule, a lookup and a refund.
import { generateText, stepCountIs, type ToolSet, tool, zodSchema } from 'ai';
import { createRouterFromToolSet, type RunStore } from '../../dist/index.js';
import { createScriptedModel } from './model.ts';
import { type Call, getBodyCount, getToolFields, type Input, OPTIONS } from './shop.ts';

export const BUDGET = 200;
export const DAY_MS = 86_400_000;
export const UNRULED_TOOLS = ['search_help', 'get_product', 'track_parcel'];

const MODEL_LATENCY_MS = 50;

export interface Conversation {
  readonly id: string;
  readonly customer: string;
}

/** Returns the `generateText` settings for one request. */
export type Guard = (conversation: Conversation) => { tools: ToolSet };

/** Runs `pay` unless the order is already refunded or the amount exceeds the customer's budget. */
export type RefundGuard = (input: Input, customer: string, pay: () => Promise<unknown>) => Promise<unknown>;

function createTool(name: string) {
  const fields = getToolFields(name);
  return tool({ ...fields, inputSchema: zodSchema(fields.inputSchema) });
}

const TOOLS = {
  ...Object.fromEntries(UNRULED_TOOLS.map((name) => [name, createTool(name)])),
  lookup: createTool('lookup'),
  refund: createTool('refund'),
};

const router = createRouterFromToolSet(
  TOOLS,
  {
    refund: {
      requires: [{ tool: 'lookup', same: 'orderId' }],
      once: 'orderId',
      limits: [{ id: 'daily-refunds', max: BUDGET, sum: 'amount', withinMs: DAY_MS, per: 'customer' }],
    },
  },
  OPTIONS,
);

export const noGuard: Guard = () => ({ tools: TOOLS });

export const createToolRouteGuard =
  (store: RunStore, options?: { hide: false }): Guard =>
  ({ id, customer }) =>
    router.createRun({ id, store, keys: { customer } }).guide(options);

/** Adds the lookup requirement to `guardRefund`. It is tracked in memory, so it costs a peer no round trip. */
export const createPeerGuard =
  (guardRefund: RefundGuard): Guard =>
  ({ customer }) => {
    const { execute } = getToolFields('refund');
    const orderIds = new Set<string>();
    function lookup(input: Input): Promise<unknown> {
      orderIds.add(input.orderId);
      return execute(input);
    }
    function refund(input: Input): Promise<unknown> {
      if (!orderIds.has(input.orderId)) throw new Error(`Look up the order '${input.orderId}' first.`);
      return guardRefund(input, customer, () => execute(input));
    }
    const guarded = { lookup: { ...TOOLS.lookup, execute: lookup }, refund: { ...TOOLS.refund, execute: refund } };
    return { tools: { ...TOOLS, ...guarded } as ToolSet };
  };

export const createConversation = (): Conversation => ({ id: crypto.randomUUID(), customer: crypto.randomUUID() });

export const createOrder = (amount = 20): Input => ({ orderId: crypto.randomUUID(), amount });

/** One request, with a step for each of `toolNames` and a last one with no call. */
export function sendRequest(guard: Guard, conversation: Conversation, toolNames: string[], input: Input) {
  const steps = toolNames.map((name): Call[] => [{ name, input }]);
  const model = createScriptedModel(steps, MODEL_LATENCY_MS);
  return generateText({ model, prompt: 'Please refund my order.', stopWhen: stepCountIs(20), ...guard(conversation) });
}

/** Throws unless `expectedCount` tool bodies run in the request. */
export async function sendVerifiedRequest(
  expectedCount: number,
  ...request: Parameters<typeof sendRequest>
): Promise<void> {
  const before = getBodyCount();
  await sendRequest(...request);
  const count = getBodyCount() - before;
  if (count !== expectedCount) throw new Error(`Calls [${request[2]}] ran ${count} bodies; expected ${expectedCount}.`);
}

/** Throws unless `guard` pays a legal refund, and refuses one that breaks each of the three rules. */
export async function verifyGuard(name: string, guard: Guard): Promise<void> {
  const [conversation, order, both] = [createConversation(), createOrder(BUDGET - 10), ['lookup', 'refund']];
  try {
    await sendVerifiedRequest(0, guard, createConversation(), ['refund'], createOrder());
    await sendVerifiedRequest(2, guard, conversation, both, order);
    await sendVerifiedRequest(1, guard, createConversation(), both, order);
    await sendVerifiedRequest(1, guard, { ...conversation, id: crypto.randomUUID() }, both, createOrder());
  } catch (cause) {
    throw new Error(`The variant '${name}' does not enforce the refund rules.`, { cause });
  }
}
