import { createPolicy } from 'toolroute/core';

// After an edit, the agent may finish only if the latest
// test run came later and passed. In an app, guide()
// reminds the model and continues the loop.
export const policy = createPolicy(
  [
    { name: 'read' },
    { name: 'edit' },
    {
      name: 'test',
      succeeded: ({ exitCode }) => exitCode === 0,
      required: { after: ['edit'] },
    },
  ],
  { strictMode: true },
);

export const calls = [
  {
    label: 'test: pass',
    tool: 'test',
    output: { exitCode: 0 },
  },
  {
    label: 'test: fail',
    tool: 'test',
    output: { exitCode: 1 },
  },
];
