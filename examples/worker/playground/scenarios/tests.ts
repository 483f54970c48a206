import { createPolicy } from 'toolroute/core';

// Commit only if the latest tests passed, after any edit.
// Cases tell the commands of one shell tool apart.
export const policy = createPolicy(
  [
    { name: 'edit' },
    {
      name: 'shell',
      cases: {
        test: {
          when: ({ cmd }) => cmd === 'npm test',
          succeeded: ({ exitCode }) => exitCode === 0,
        },
        commit: {
          when: ({ cmd }) => cmd.includes('git commit'),
          requires: [
            {
              tool: 'shell.test',
              since: ['edit'],
              latest: true,
            },
          ],
        },
      },
    },
  ],
  { strictMode: true },
);

export const calls = [
  {
    label: 'shell(npm test): pass',
    tool: 'shell',
    input: { cmd: 'npm test' },
    output: { exitCode: 0 },
  },
  {
    label: 'shell(npm test): fail',
    tool: 'shell',
    input: { cmd: 'npm test' },
    output: { exitCode: 1 },
  },
  { tool: 'shell', input: { cmd: 'git commit' } },
];
