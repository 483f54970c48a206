import { describe, expect, it } from 'vitest';
import { memoryStore } from '../../src/testing.js';
import { createTestPolicy } from './support.js';

const INPUT = { amount: 60, note: 'late delivery' };

describe.each([
  ['an ask rule', { limits: [{ max: 50, sum: 'amount', mode: 'ask' }] }],
  ['no rule', {}],
])('an approval of a stored call with %s', (_, rules) => {
  async function createFixture(requested = INPUT) {
    const [policy, store] = [createTestPolicy({ pay: rules }), memoryStore()];
    const resume = (input = INPUT, id = 'c1') =>
      policy.createRun({ id: 'chat', store }).step().resume('pay', input, { id });
    const approve = async (input?, id?) =>
      (await resume(input, id)).run(() => 'paid', { approved: true }).catch(({ reason }) => reason);
    await (await policy.createRun({ id: 'chat', store }).step().add('pay', requested, { id: 'c1' })).wait();
    return { store, resume, approve };
  }

  it('is valid once', async () => {
    const { approve } = await createFixture();
    expect([await approve({ note: INPUT.note, amount: 60 }), await approve()]).toEqual(['paid', 'approval']);
  });

  it('is valid for one of two concurrent requests', async () => {
    const { approve } = await createFixture();
    expect((await Promise.all([approve(), approve()])).sort()).toEqual(['approval', 'paid']);
  });

  it.each([
    ['another amount', { ...INPUT, amount: 900 }, 'c1'],
    ['another value in a field that no rule reads', { ...INPUT, note: 'gift' }, 'c1'],
    ['a call that the run never saw', INPUT, 'c2'],
  ])('is refused for %s', async (_name, input, id) => {
    expect(await (await createFixture()).approve(input, id)).toBe('approval');
  });

  it('is refused for another amount beside a field that is too deep to hash', async () => {
    const note = JSON.parse('['.repeat(101) + ']'.repeat(101));
    expect(await (await createFixture({ amount: 60, note })).approve({ amount: 900, note })).toBe('approval');
  });

  it('is refused after a denial', async () => {
    const { resume, approve } = await createFixture();
    await (await resume()).deny();
    expect(await approve()).toBe('approval');
  });
});

it('a run in memory refuses an approval for another input than the one that waited', async () => {
  const run = createTestPolicy({ pay: { limits: [{ max: 50, sum: 'amount', mode: 'ask' }] } }).createRun();
  await (await run.step().add('pay', INPUT, { id: 'c1' })).wait();
  const resumed = await run.step().resume('pay', { ...INPUT, amount: 900 }, { id: 'c1' });
  await expect(resumed.start({ approved: true })).rejects.toMatchObject({ reason: 'approval' });
});
