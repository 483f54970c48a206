// What the recipes take from the reader's app. It is compiled with them, so it has to pass a strict check.

import type { MCPClient } from '@ai-sdk/mcp';
import { type LanguageModel, tool } from 'ai';
import type Stripe from 'stripe';
import type { RunStore } from 'toolroute';
import { z } from 'zod';

export let model: LanguageModel;
export let store: RunStore;
export let mcpClient: MCPClient;
export let stripe: Stripe;

export interface User {
  id: string;
  tenantId: string;
}

export const loadSettings = async (tenantId: string) => ({
  dailyMax: tenantId === 'large' ? 1000 : 100,
  approveAbove: 80,
});

/** Each call whose body ran, as its tool and the values of its input. */
export let ran: string[];
/** Runs inside each body. What it returns replaces the usual result. */
let onCall: ((call: string) => unknown) | undefined;

export function reset(dependencies: {
  store: RunStore;
  mcpClient: MCPClient;
  stripe: Stripe;
  onCall?: typeof onCall;
}): void {
  ({ store, mcpClient, stripe, onCall } = dependencies);
  ran = [];
}

export function setModel(next: LanguageModel): void {
  model = next;
}

const createTool = <INPUT extends object, OUTPUT>(
  name: string,
  inputSchema: z.ZodType<INPUT>,
  result: (input: INPUT) => OUTPUT,
) => ({
  inputSchema,
  async execute(input: INPUT): Promise<OUTPUT> {
    const call = [name, ...Object.values(input)].join(' ');
    ran.push(call);
    return ((await onCall?.(call)) as OUTPUT) ?? result(input);
  },
});

const text = z.string();
const amount = z.number();
const emptySchema = z.object({});
const returnDone = () => 'done';
const returnExitCodeZero = () => ({ exitCode: 0 });

export const createTools = (user: User) => ({
  refund: tool(createTool(`refund for ${user.id}`, z.object({ orderId: text, amount }), returnDone)),
});

export const tools = {
  getOrder: tool(
    createTool('getOrder', z.object({ orderId: text }), ({ orderId }) => ({ id: orderId, status: 'pending' })),
  ),
  refund: tool(createTool('refund', z.object({ orderId: text, amount }), returnDone)),
  cancel: tool(createTool('cancel', z.object({ orderId: text }), returnDone)),
  giveCredit: tool(createTool('giveCredit', z.object({ amount }), returnDone)),
  getProfile: tool(
    createTool('getProfile', z.object({ userId: text }), ({ userId }) => ({ userId, cardIds: [`card-${userId}`] })),
  ),
  pay: tool(createTool('pay', z.object({ userId: text, cardId: text }), returnDone)),
  quote: tool(createTool('quote', z.object({ to: text }), ({ to }) => ({ id: `quote-${to}` }))),
  book: tool(createTool('book', z.object({ quoteId: text }), returnDone)),
  read: tool(
    createTool('read', z.object({ paths: z.array(text) }), ({ paths }) => paths.map((path) => ({ path, text: '' }))),
  ),
  create: tool(createTool('create', z.object({ path: text }), returnDone)),
  edit: tool(createTool('edit', z.object({ path: text }), returnDone)),
  runTests: tool(createTool('runTests', emptySchema, returnExitCodeZero)),
  commit: tool(createTool('commit', emptySchema, returnDone)),
  shell: tool(createTool('shell', z.object({ command: text }), returnExitCodeZero)),
  search: tool(createTool('search', z.object({ query: text }), returnDone)),
  checkPin: tool(createTool('checkPin', z.object({ pin: text }), ({ pin }) => ({ correct: pin === '1234' }))),
  getBalance: tool(createTool('getBalance', emptySchema, returnDone)),
  searchContacts: tool(createTool('searchContacts', emptySchema, () => [{ email: 'contact@example.com' }])),
  readInbox: tool(createTool('readInbox', emptySchema, returnDone)),
  fetchUrl: tool(createTool('fetchUrl', z.object({ url: text }), returnDone)),
  sendEmail: tool(createTool('sendEmail', z.object({ to: text }), returnDone)),
};
