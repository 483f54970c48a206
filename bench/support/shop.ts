// The agent that most groups measure: a shop's support desk with 15 tools.
import { z } from 'zod';
import {
  createPolicy,
  defineFacts,
  type Facts,
  type Policy,
  type PolicyTool,
  type ReadonlyFacts,
} from '../../dist/core.js';

export interface Input {
  readonly orderId: string;
  readonly amount: number;
}

export interface Call {
  readonly name: string;
  readonly input: Input;
}

export interface OrderRule {
  readonly name: string;
  readonly entry?: true;
  readonly anytime?: true;
  readonly nextAllowed?: string[];
}

export const range = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));

export const ORDER_RULES: OrderRule[] = [
  { name: 'find_user', entry: true, nextAllowed: ['get_order', 'list_orders'] },
  { name: 'list_orders', nextAllowed: ['get_order'] },
  { name: 'get_order', nextAllowed: ['find_user', 'quote_refund', 'quote_exchange', 'cancel', 'change_address'] },
  { name: 'quote_refund', nextAllowed: ['refund', 'get_order'] },
  { name: 'refund', nextAllowed: ['find_user', 'get_order', 'send_receipt'] },
  { name: 'quote_exchange', nextAllowed: ['exchange', 'get_order'] },
  { name: 'exchange', nextAllowed: ['get_order', 'send_receipt'] },
  { name: 'cancel', nextAllowed: ['get_order', 'send_receipt'] },
  { name: 'change_address', nextAllowed: ['get_order', 'send_receipt'] },
  { name: 'send_receipt', nextAllowed: [] },
  ...['get_product', 'search_help', 'track_parcel', 'add_note', 'hand_over'].map(
    (name): OrderRule => ({ name, anytime: true }),
  ),
];

export const createOutput = ({ orderId }: Input) => ({
  orderId,
  status: 'delivered',
  items: range(3, (index) => ({
    id: `item-${index}`,
    name: 'Desk lamp',
    price: 20 + index,
    options: { color: 'red' },
  })),
});

type Output = ReturnType<typeof createOutput>;

const statuses = defineFacts<string>('statuses');
const sameOrderLookup = { tool: 'get_order', same: 'orderId' };
const isDelivered = ({ orderId }: Input, facts: ReadonlyFacts) =>
  facts(statuses).get(orderId) === 'delivered' || 'It has not been delivered.';

/** `withinMs` is left out, since a run that is read from messages has no times. */
const EXTRA_RULES: Record<string, object> = {
  find_user: { retryable: true, limits: [{ max: 50, since: ['<user>'] }] },
  get_order: {
    requires: ['find_user'],
    remember: ({ orderId, status }: Output, facts: Facts) => facts(statuses).set(orderId, status),
  },
  quote_refund: { requires: [sameOrderLookup], limits: [{ max: 3, same: '*', attempts: true }] },
  refund: {
    requires: [sameOrderLookup, { tool: 'quote_refund', same: 'orderId', since: ['exchange'] }],
    notAfter: [{ anyOf: ['refund', 'cancel'].map((tool) => ({ tool, same: 'orderId' })) }],
    limits: [{ id: 'budget', max: 100_000, sum: 'amount' }],
    checks: [isDelivered],
    cases: { large: { when: ({ amount }: Input) => amount > 500, requires: ['hand_over'] } },
    serial: 'orderId',
  },
  exchange: {
    requires: [sameOrderLookup],
    limits: [{ id: 'budget', max: 100_000, sum: 'amount' }],
    checks: [isDelivered],
  },
  cancel: { requires: [sameOrderLookup], notAfter: [{ tool: 'refund', same: 'orderId' }] },
  track_parcel: { notAfter: [{ tool: 'track_parcel', same: 'orderId' }] },
  hand_over: { maxCalls: 1 },
};

export const RULES = { order: ORDER_RULES, every: ORDER_RULES.map((tool) => ({ ...tool, ...EXTRA_RULES[tool.name] })) };
export type Rules = keyof typeof RULES;

export const describeRules = (rules: Rules): string => (rules === 'order' ? 'order' : 'every kind');

export const OPTIONS = { strictMode: true, warn() {} };

export const createShopPolicy = (rules: Rules): Policy => createPolicy(RULES[rules] as PolicyTool[], OPTIONS);

let bodyCount = 0;

export const getBodyCount = (): number => bodyCount;

export async function execute(input: Input): Promise<Output> {
  bodyCount++;
  return createOutput(input);
}

/** What a tool has besides its name and rules. */
export const getToolFields = (name: string) => ({
  description: `Use ${name} for the customer's order, and tell them what came of it.`,
  inputSchema: z.object({
    orderId: z.string().describe('The id of the order.'),
    amount: z.number().describe('In euros.'),
    reason: z.enum(['damaged', 'late', 'other']).optional(),
  }),
  execute,
});

const REFUND = ['find_user', 'get_order', 'quote_refund', 'refund'];

/** A legal conversation, which refunds one order after another. */
export const createCalls = (firstOrder: number, count: number): Call[] =>
  range(count, (index) => ({
    name: REFUND[index % REFUND.length] as string,
    input: { orderId: `order-${firstOrder + Math.floor(index / REFUND.length)}`, amount: 20 },
  }));

/** One request's calls, for an order that no earlier turn has. */
export const LEGAL_CALLS: Call[] = createCalls(1_000_000, REFUND.length);

/** Its last call is a refund with no quote. */
export const OUT_OF_ORDER_CALLS: Call[] = LEGAL_CALLS.filter(({ name }) => name !== 'quote_refund');
