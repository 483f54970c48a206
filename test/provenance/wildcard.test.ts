import { describe, expect, it } from 'vitest';
import { createPolicy } from '../../src/core.js';
import { checkTrajectory } from '../../src/testing.js';
import { isAllowed, recordResult, reloadRun } from './fixture.js';

const createRefundPolicy = (rules) =>
  createPolicy([{ name: 'list' }, { name: 'refund', ...rules }], { strictMode: true, warn() {} });

const LONG_ID = 'x'.repeat(300);
const ORDERS = [{ id: 'A', owner: 'ann' }, { owner: 'cy' }, { id: 'B', owner: 'bob' }, { id: LONG_ID }, { id: 7 }];

describe.each([
  ['requires', true],
  ['notAfter', false],
])('* in %s', (field, isMatchAllowed) => {
  it.each([
    [{ id: 'output.*.id' }, { id: 'A' }, true],
    [{ id: 'output.*.id' }, { id: 'B' }, true],
    [{ id: 'output.*.id' }, { id: LONG_ID }, true],
    [{ id: 'output.*.id' }, { id: 7 }, true],
    [{ id: 'output.*.id' }, { id: '7' }, false],
    [{ id: 'output.*.id' }, { id: 'C' }, false],
    [{ id: 'output.*.id' }, { id: ['A', 'B'] }, false],
    [{ id: 'output.*.id', owner: 'output.*.owner' }, { id: 'B', owner: 'bob' }, true],
    [{ id: 'output.*.id', owner: 'output.*.owner' }, { id: 'B', owner: 'cy' }, false],
    [{ id: 'output.*.id', shop: 'input.shop' }, { id: 'A', shop: 'north' }, true],
    [{ id: 'output.*.id', shop: 'input.shop' }, { id: 'A', shop: 'south' }, false],
  ])('%j matches %j: %s, live, stored and offline', async (same, input, isMatch) => {
    const policy = createRefundPolicy({ [field]: [{ tool: 'list', same }] });
    const run = policy.createRun();
    await recordResult(run, 'list', ORDERS, { shop: 'north' });
    const log = [
      { tool: 'list', input: { shop: 'north' }, output: ORDERS },
      { tool: 'refund', input, output: 'done' },
    ];
    expect([
      await isAllowed(reloadRun(policy, run), input, 'refund'),
      await isAllowed(run, input, 'refund'),
      checkTrajectory(policy, log).ok,
    ]).toEqual(Array(3).fill(isMatch === isMatchAllowed));
  });
});

it('unlocks nothing by an empty list, a missing value or the same step', async () => {
  const run = createRefundPolicy({ requires: [{ tool: 'list', same: { id: 'output.*.id' } }] }).createRun();
  await recordResult(run, 'list', []);
  await recordResult(run, 'list', [{}]);
  expect(await isAllowed(run, {}, 'refund')).toBe(false);
  const step = run.step();
  await step.call('list', {}, () => ORDERS);
  expect(await isAllowed(run, { id: 'A' }, 'refund', step)).toBe(false);
});

it('restricts every value after a call whose output is unknown', async () => {
  const run = createRefundPolicy({ notAfter: [{ tool: 'list', same: { id: 'output.*.id' } }] }).createRun();
  await recordResult(run, 'list', new Error('Timeout'));
  expect(await isAllowed(run, { id: 'C' }, 'refund')).toBe(false);
});

it.each([
  { requires: [{ tool: 'list', same: { id: 'input.ids.*' } }] },
  { requires: [{ tool: 'list', same: { 'ids.*': 'output.id' } }] },
  { requires: [{ tool: 'list', since: [{ tool: 'list', same: { id: 'output.*.id' } }] }] },
  { notAfter: [{ tool: 'list', same: '*' }] },
  { limits: [{ max: 1, same: 'items.*.id' }] },
  { limits: [{ max: 1, sum: 'items.*.price' }] },
  { once: 'items.*' },
  { serial: 'items.*' },
])('rejects * in %j', (rules) => {
  expect(() => createRefundPolicy(rules)).toThrow('may have *');
});

it('rejects paths in different lists', () => {
  const same = { id: 'output.*.id', item: 'output.*.items.*' };
  expect(() => createRefundPolicy({ requires: [{ tool: 'list', same }] })).toThrow('fields of the same elements');
});
