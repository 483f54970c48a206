import { z } from 'zod';

export const LONG_ORDER_ID = `long-${'0123456789'.repeat(40)}`;

/**
 * The policy under which 0.2 wrote the fixtures of format 2. Its rules must not change.
 * @param toolroute The package's root entry.
 * @param execute The body of every tool.
 */
export function createFixtureRouter({ createRouterFromTools, defineFacts, defineTool }: any, execute, options = {}) {
  const orders = defineFacts('orders');
  const hideOutput = () => ({ type: 'text', value: 'Done.' });
  const rules = {
    search: { nextAllowed: ['review'] },
    review: { nextAllowed: ['commit'] },
    commit: { nextAllowed: [] },
    lookup: { remember: ({ orderId, status }, facts) => facts(orders).set(orderId, { status }) },
    cancel: { checks: [({ orderId }, facts) => facts(orders).get(orderId)?.status === 'pending' || 'Not pending.'] },
    refund: { requires: [{ tool: 'lookup', same: 'orderId' }], notAfter: [{ tool: 'refund', same: 'orderId' }] },
    receipt: { requires: [{ tool: 'refund', same: 'orderId' }] },
    draft: {},
    publish: { requires: [{ tool: 'draft', same: { draftId: 'output.id' } }] },
    credit: { limits: [{ max: 100, sum: 'amount' }] },
    email: { limits: [{ max: 2, withinMs: 3_600_000 }] },
    comment: { limits: [{ max: 1, since: ['<user>'] }] },
    transfer: { limits: [{ max: 50, sum: 'amount', mode: 'ask' }] },
    confirmTransfer: { requires: [{ tool: 'transfer', same: 'amount' }] },
    runTests: { succeeded: ({ exitCode }) => exitCode === 0, toModelOutput: hideOutput },
    deploy: { requires: [{ tool: 'runTests', same: 'suite' }] },
    charge: { limits: [{ max: 1, same: 'orderId' }], toModelOutput: hideOutput },
    ship: { requires: [{ tool: 'charge', same: 'orderId' }] },
    recheck: {
      remember: ({ orderId, status }, facts) => facts(orders).set(orderId, { status }),
      toModelOutput: hideOutput,
    },
  };
  const tools = Object.entries(rules).map(([name, fields]) =>
    defineTool({
      name,
      inputSchema: z.looseObject({}),
      execute: (input) => execute(name, input),
      ...(!('nextAllowed' in fields) && { anytime: true }),
      ...fields,
    }),
  );
  return createRouterFromTools(tools, { strictMode: true, warn() {}, ...options });
}
