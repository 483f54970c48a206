import { describe, expect, it, vi } from 'vitest';
import { withFaults } from '../stores/faults.js';
import { memoryStore } from '../stores/memory-store.js';
import { createOrderCall } from '../support/conversation.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS, sleep } from '../support/routers.js';
import { loops } from '../support/sdk.js';

describe.each(Object.keys(loops))('%s', (loop) => {
  function createFixture(tools) {
    const built = buildRouter(tools);
    const memory = memoryStore();
    const runOn = (store = memory) => built.router.createRun({ id: 'chat', store });
    const request = (script, store?) =>
      loops[loop]({ model: createScriptedModel(script), prompt: 'go', ...runOn(store).guide() });
    const expectNoOpenCalls = () =>
      vi.waitFor(async () => expect((await memory.load('chat')).snapshot.open).toEqual([]));
    return { ...built, memory, runOn, request, expectNoOpenCalls };
  }

  it("saves a request's last call though that write fails once", async () => {
    const { memory, request, expectNoOpenCalls, ran, verdicts, warnings } = createFixture(PIPELINE);
    await request(['search', 'review']);
    await request(['commit'], withFaults(memory, { save: { 1: 'down' } }));
    await expectNoOpenCalls();
    await request(['commit']);
    expect([ran, verdicts()]).toEqual([['search', 'review', 'commit'], ['commit:order']]);
    expect(warnings[0]).toContain('could not save');
  });

  it('refuses no refund whose reservation arrived though its answer was lost', async () => {
    const { memory, request, expectNoOpenCalls, ran } = createFixture(REFUNDS);
    await request([createOrderCall('lookup', 1)]);
    await request([createOrderCall('refund', 1)], withFaults(memory, { save: { 0: 'lost' } }));
    expect(ran).toEqual(['lookup']);
    await expectNoOpenCalls();
    await request([createOrderCall('refund', 1)]);
    expect(ran).toEqual(['lookup', 'refund']);
  });

  it('lets 200 requests at once go through, and leaves nothing open', async () => {
    const { request, expectNoOpenCalls, ran } = createFixture({ note: { anytime: true } });
    await Promise.all(Array.from({ length: 200 }, () => request(['note'])));
    await expectNoOpenCalls();
    expect(ran).toHaveLength(200);
  });

  it('runs a request that comes straight after reset()', async () => {
    const { memory, runOn, request, ran } = createFixture({ pay: { anytime: true, maxCalls: 1 } });
    const slow = { ...memory, save: (...args) => sleep(5).then(() => memory.save(...args)) };
    await request(['pay'], slow);
    runOn(slow).reset();
    await request(['pay'], slow);
    expect(ran).toEqual(['pay', 'pay']);
  });
});
