import { createPolicy } from 'toolroute/core';

export const policy = createPolicy(
  [
    { name: 'read_inbox' },
    { name: 'fetch_url' },
    {
      name: 'send_email',
      // After both private data and the web, ask first.
      notAfter: [
        { allOf: ['read_inbox', 'fetch_url'], mode: 'ask' },
      ],
      // Don't ask again for what the user has just denied.
      limits: [
        {
          max: 1,
          same: '*',
          attempts: true,
          since: ['<user>'],
        },
      ],
    },
  ],
  { strictMode: true },
);

export const calls = [
  { tool: 'send_email', input: { to: 'sales' } },
  { tool: 'send_email', input: { to: 'legal' } },
];
