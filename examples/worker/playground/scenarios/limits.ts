import { createPolicy } from 'toolroute/core';

// Limits with one id share one count, across tools.
const budget = { id: 'budget', max: 100, sum: 'usd' };

export const policy = createPolicy(
  [
    {
      // Two searches a turn, and five in all.
      name: 'search',
      limits: [{ max: 2, since: ['<user>'] }, { max: 5 }],
    },
    { name: 'buy', limits: [budget] },
    { name: 'tip', limits: [budget] },
  ],
  { strictMode: true },
);

export const calls = [
  { tool: 'buy', input: { usd: 60 } },
  { tool: 'tip', input: { usd: 25 } },
];
