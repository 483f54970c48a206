import { createPolicy } from 'toolroute/core';

// A charge that threw or timed out may have gone through.
// Until a person resolves it, it counts toward the limit
// and unlocks nothing.
export const policy = createPolicy(
  [
    {
      name: 'charge',
      maxCalls: 1,
      // A declined charge is known to have had no effect.
      succeeded: ({ paid }) => paid,
    },
    { name: 'ship', requires: ['charge'] },
    // This one only reads, so it is never in doubt.
    { name: 'track', retryable: true },
  ],
  { strictMode: true },
);

export const calls = [
  { tool: 'charge', output: { paid: true } },
  {
    label: 'charge: declined',
    tool: 'charge',
    output: { paid: false },
  },
];
