import { createPolicy } from 'toolroute/core';

// Book only once the user has answered the latest quote.
export const policy = createPolicy(
  [
    { name: 'quote' },
    {
      name: 'book',
      requires: [
        'quote',
        { tool: '<user>', since: ['quote'] },
      ],
    },
  ],
  { strictMode: true },
);

export const calls = [
  { tool: 'quote', output: { usd: 420 } },
];
