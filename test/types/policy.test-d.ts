import { createPolicy, defineFacts, type Policy, type PolicyTool, type Run } from 'toolroute/core';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const policy = createPolicy(
  [
    { name: 'search', nextAllowed: ['review'] },
    { name: 'review', nextAllowed: ['commit', 'search'], nextWhen: (output) => (output.ok ? ['commit'] : ['search']) },
    { name: 'commit', nextAllowed: [], requires: [{ tool: 'review', same: 'id', since: ['<user>'] }] },
  ],
  { strictMode: true },
);
expectTypeOf(policy).toEqualTypeOf<Policy<'search' | 'review' | 'commit'>>();

policy satisfies Policy;

const run = policy.createRun();
run satisfies Run;
expectTypeOf(run.prev).toEqualTypeOf<'search' | 'review' | 'commit' | null>();
// A tool outside the policy passes through.
expectTypeOf(await run.step().call('other', {}, async () => 1)).toEqualTypeOf<number>();

const orders = defineFacts<{ status: string }>('orders');

// Functions take their types from the schemas. Without one, they take any annotation, or none.
const shop = createPolicy([
  {
    name: 'get_order',
    anytime: true,
    inputSchema: z.object({ id: z.string() }),
    outputSchema: z.object({ status: z.string() }),
    remember(output, facts, input) {
      expectTypeOf(output).toEqualTypeOf<{ status: string }>();
      expectTypeOf(input).toEqualTypeOf<{ id: string }>();
      facts(orders).set(input.id, output);
    },
  },
  {
    name: 'cancel',
    anytime: true,
    inputSchema: { type: 'object', properties: { id: { type: 'string' } } },
    serial: 'id',
    checks: [
      (input, facts) => facts(orders).get(input.id)?.status === 'pending' || 'Only a pending order.',
      { id: 'named', test: ({ id }: { id: string }) => id !== '' },
    ],
    succeeded: (output: { ok: boolean }) => output.ok,
    retryable: (error) => expectTypeOf(error).toBeUnknown(),
  },
  {
    name: 'shell',
    anytime: true,
    inputSchema: z.object({ command: z.string() }),
    cases: {
      test: {
        when: ({ command }) => expectTypeOf(command).toEqualTypeOf<string>(),
        succeeded: ({ exitCode }) => exitCode === 0,
      },
      commit: { when: ({ command }) => command.includes('commit'), requires: ['shell.test'] },
    },
  },
]);
expectTypeOf(shop).toEqualTypeOf<Policy<'get_order' | 'cancel' | 'shell'>>();

// Other ways to hold the array.
const held = [
  { name: 'a', nextAllowed: ['b'] },
  { name: 'b', nextAllowed: [] },
] as const;
expectTypeOf(createPolicy(held)).toEqualTypeOf<Policy<'a' | 'b'>>();
expectTypeOf(createPolicy([...held, { name: 'c', anytime: true }])).toEqualTypeOf<Policy<'a' | 'b' | 'c'>>();
const widened = [
  { name: 'a', nextAllowed: ['b'] },
  { name: 'b', anytime: true, requires: [{ tool: 'a', same: 'id' }] },
];
expectTypeOf(createPolicy(widened)).toEqualTypeOf<Policy<string>>();
const listed: PolicyTool[] = [{ name: 'a', anytime: true, checks: [(input) => input.id !== ''] }];
expectTypeOf(createPolicy(listed)).toEqualTypeOf<Policy<string>>();
createPolicy([...listed, { name: 'b', nextAllowed: ['a'], checks: [(input) => input.id !== ''] }]);
createPolicy(['a', 'b'].map((name) => ({ name, anytime: true, maxCalls: 1 })));
createPolicy(JSON.parse('[]'));

// A tool with no nextAllowed is anytime.
createPolicy([
  { name: 'find', outputSchema: z.array(z.object({ id: z.string() })) },
  {
    name: 'refund',
    inputSchema: z.object({ id: z.string() }),
    outputSchema: z.object({ receipt: z.string() }),
    once: { same: 'id', describeResult: ({ receipt }) => receipt satisfies string },
    limits: [{ id: 'daily', max: 1, per: 'customer', attempts: 'failed' }],
    requires: [{ tool: 'find', same: { id: 'output.*.id' }, latest: true }],
    provenance: [{ fields: ['id'], from: ['<user>', orders], normalize: (value) => value.trim() }],
    required: { after: ['find'] },
  },
]);
