import { createPolicy, defineFacts } from 'toolroute/core';

const status = defineFacts<string>('status');

// Cancel only a pending order, by its latest reading.
export const policy = createPolicy(
  [
    {
      name: 'get_order',
      remember: (order, facts, { id }) =>
        facts(status).set(id, order.status),
    },
    {
      name: 'cancel',
      checks: [
        ({ id }, facts) =>
          facts(status).get(id) === 'pending' ||
          'Only a pending order can be cancelled.',
      ],
    },
  ],
  { strictMode: true },
);

export const calls = [
  {
    label: 'get_order(A): pending',
    tool: 'get_order',
    input: { id: 'A' },
    output: { status: 'pending' },
  },
  {
    label: 'get_order(A): shipped',
    tool: 'get_order',
    input: { id: 'A' },
    output: { status: 'shipped' },
  },
  { tool: 'cancel', input: { id: 'A' } },
];
