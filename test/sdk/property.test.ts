import { describe, it } from 'vitest';
import { aiSdk } from '../conformance/hosts/ai-sdk.js';
import { checkConformance } from '../conformance/suite.js';

const REUSED = { callIds: 'reused in each step' } as const;

describe('random policies and conversations get the verdicts of the reference model', () => {
  it.each([
    ['one live run', 'generateText', { callIds: 'all the same' }],
    ['one live run', 'streamText', REUSED],
    ['one live run', 'streamText', { width: 12 }],
    ['guide() of a live run', 'ToolLoopAgent', {}],
    // It still hides a tool that the guard can't stop.
    ['guide() that hides nothing', 'generateText', { kinds: ['streaming', 'terse'] }],
    ['state', 'generateText', REUSED],
    ['guide() with state', 'streamText', {}],
    ['a store', 'streamText', REUSED],
    ['guide() with a store', 'generateText', {}],
    ['guide() with a store', 'useChat', { oddOutputs: false }],
    ['history alone', 'generateText', REUSED],
    ['history alone', 'streamText', {}],
    ['history alone', 'useChat', { oddOutputs: false }],
    ['a scope for each request', 'ToolLoopAgent', REUSED],
    ['guide() of the router', 'generateText', {}],
  ] as const)('%s, through %s, with %j', (bindingMode, loop, features) =>
    checkConformance(aiSdk(bindingMode, loop, features), 40),
  );
});
