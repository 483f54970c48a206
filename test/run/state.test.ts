import { expect, it } from 'vitest';
import V1 from '../stores/fixtures/snapshot-v1.json' with { type: 'json' };
import { createToolCall, executeStep } from '../support/direct.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';

it.each([
  ['position.prev', { position: { ...V1.position, prev: 1 } }],
  ['position.next.0', { position: { ...V1.position, next: [1] } }],
  ['turn.0', { turn: ['1'] }],
  ['open.0.refusal.reason', { open: [{ ...V1.open[0], refusal: {} }] }],
])('a snapshot with a damaged %s is refused', (path, damage) => {
  const state = { ...V1, ...damage };
  expect(() => buildRouter(PIPELINE).router.createRun({ state })).toThrow(`Damaged snapshot.${path}: expected`);
});

// Stored runs hold these keys, so another encoding would lose their counts.
it('a snapshot encodes a bound object with its fields in ascending order', async () => {
  const run = buildRouter(REFUNDS).router.createRun();
  await executeStep(run, createToolCall('lookup', { orderId: { b: 1, a: 2 } }));
  expect(run.snapshot().tallies.map(([key]) => key)).toContain('["lookup","input.orderId"]{"a":2,"b":1}');
});

it('a reset clears the calls, but neither the user message nor the logical clock', async () => {
  const { router } = buildRouter(PIPELINE);
  await router.run(async (run) => {
    await executeStep(run, 'search');
    const { turn, clock } = run.snapshot();
    router.reset();
    expect(run.snapshot()).toEqual({
      ...router.createRun().snapshot(),
      turn,
      clock,
      isNew: undefined,
      epoch: expect.any(String),
    });
  });
});
