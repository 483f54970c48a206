import { expect, it } from 'vitest';
import { createPolicy, defineFacts } from '../../src/core.js';
import { checkTrajectory } from '../../src/testing.js';
import { FORMATS } from './formats.js';

const [session, orders] = [defineFacts<any>('session'), defineFacts<any>('orders')];
const rememberOrder = (order, facts) => facts(orders).set(order.id, order);
const rememberIfPaid = (order, facts) => order.isPaid === true && facts(orders).set(order.id, order);
const isOwn = ({ id }, facts) => facts(orders).get(id)?.owner === facts(session).get('userId');

const LOG = FORMATS.model([
  { tool: 'lookup', output: { id: 'A', owner: 'ann', isPaid: true } },
  { tool: 'refund', input: { id: 'A' } },
  { tool: 'refund', input: { id: 'B' } },
]);

function getVerdicts(remember, test, options = {}) {
  const checks = [{ id: 'rule', test }];
  const policy = createPolicy([
    { name: 'lookup', remember },
    { name: 'refund', checks },
  ]);
  const { violations, unchecked } = checkTrajectory(policy, LOG, options);
  return { broken: violations.map(({ index }) => index), unchecked };
}

const UNCHECKED = { broken: [], unchecked: [{ id: 'rule', lacks: 'facts' }] };

it.each<any>([
  ['by a fixed key', rememberOrder, isOwn],
  ['by a key from the input', rememberOrder, ({ id }, facts) => facts(session).has(id)],
  ['beside a remember that has a condition', rememberIfPaid, isOwn],
  ['and would pass without them', rememberOrder, (_input, facts) => !facts(session).get('isBanned')],
  [
    'through a remember',
    ({ id, owner }, facts) => facts(orders).set(id, owner === facts(session).get('userId')),
    ({ id }, facts) => facts(orders).get(id) === true,
  ],
])("leaves a check undecided that reads the server's facts %s", (_how, remember, test) => {
  expect(getVerdicts(remember, test)).toEqual(UNCHECKED);
});

it("still evaluates a call for which the check did not read the server's facts", () => {
  const test = (input, facts) => input.id === 'A' && isOwn(input, facts);
  expect(getVerdicts(rememberOrder, test)).toEqual({ ...UNCHECKED, broken: [2] });
});

it.each<any>([
  ['a key from the result', rememberIfPaid, ({ id }, facts) => facts(orders).has(id)],
  [
    'a fixed key',
    (order, facts) => order.isPaid === true && facts(orders).set('last', order.id),
    ({ id }, facts) => facts(orders).get('last') === id,
  ],
])('evaluates by a table that is written behind a condition, under %s', (_key, remember, test) => {
  expect(getVerdicts(remember, test)).toEqual({ broken: [2] });
});

it('takes the name of a table that it could not find', () => {
  expect(getVerdicts(rememberIfPaid, ({ id }, facts) => facts(session).has(id), { given: ['session'] })).toEqual(
    UNCHECKED,
  );
});

it.each([
  ['ann', [2]],
  ['bob', [1, 2]],
])("decides with the run's facts option, for %s", (user, broken) => {
  expect(getVerdicts(rememberOrder, isOwn, { facts: (facts) => facts(session).set('userId', user) })).toEqual({
    broken,
  });
});
