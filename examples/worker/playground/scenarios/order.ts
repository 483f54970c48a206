import { createPolicy } from 'toolroute/core';

// Each tool says what may follow it. Edit the rules, and
// your calls so far are evaluated again.
export const policy = createPolicy(
  [
    { name: 'search', nextAllowed: ['review'] },
    { name: 'review', nextAllowed: ['commit'] },
    { name: 'commit', nextAllowed: [] },
    { name: 'think' },
  ],
  { strictMode: true },
);

// The buttons: each call's input, and what it returns.
// A tool that is not listed gets sample values.
export const calls = [
  {
    tool: 'search',
    input: { query: 'typo' },
    output: ['greet.ts'],
  },
];
