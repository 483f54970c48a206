import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { BUDGET, LEASE_MS, ReferenceModel } from './reference-model.js';
import { BODY_BEHAVIORS, Simulation } from './simulation.js';

const SETTINGS = { seed: 20, numRuns: 200 };
const MINUTE_MS = 60_000;

beforeAll(() => void vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] }));
afterAll(() => void vi.useRealTimers());

const index = fc.nat(20);
const orderId = fc.constantFrom('A', 'B', 'C');
const customer = fc.constantFrom('ada', 'ada', 'bob');
const getItem = (items, position) => items[position % items.length];

/** Sequences of actions, each type with its weight and its fields. */
function generateActions(types: Record<string, [number, object]>) {
  const choices = Object.entries(types).map(([type, [weight, fields]]) => ({
    weight,
    arbitrary: fc.record<any>({ type: fc.constant(type), ...fields }),
  }));
  return fc.array(fc.oneof(...choices), { maxLength: 80, size: 'max' });
}

it('gives the verdicts, idempotency keys and calls in doubt of the reference model', async () => {
  const fault = fc.constantFrom('none', 'resent');
  const actions = generateActions({
    start: [4, { orderId, customer, amount: fc.constantFrom(20, 40, 60), fault }],
    finish: [3, { index, behavior: fc.constantFrom(...BODY_BEHAVIORS), fault }],
    wait: [1, { minutes: fc.constantFrom(1, 2, 5, 16) }],
    resolve: [1, { index, outcome: fc.constantFrom('failed', 'failed', 'succeeded') }],
  });

  async function checkActions(sequence) {
    const [simulation, model] = [new Simulation(), new ReferenceModel()];
    const keysByRefund = new Map();
    const handlers = {
      async start(action) {
        const request = simulation.start(action);
        await simulation.deliverAll(action.fault);
        request.refund = model.start(action, Date.now());
        expect(!!request.idempotencyKey).toBe(!!request.refund);
        if (!request.refund) return;
        expect(request.idempotencyKey).toBe(keysByRefund.getOrInsert(request.refund, request.idempotencyKey));
        expect(new Set(keysByRefund.values()).size).toBe(keysByRefund.size);
      },
      async finish({ index, behavior, fault }) {
        const request = getItem(simulation.runningRequests, index);
        request?.finish(behavior);
        await simulation.deliverAll(fault);
        if (request) model.finish(request.refund, behavior, Date.now());
      },
      async wait({ minutes }) {
        await vi.advanceTimersByTimeAsync(minutes * MINUTE_MS);
        model.expireLeases(Date.now());
        for (const request of simulation.runningRequests) request.isKilled = request.refund.status !== 'running';
      },
      async resolve({ index, outcome }) {
        const calls = (await simulation.listInDoubt()).sort((a, b) => a.runId.localeCompare(b.runId));
        const call = getItem(calls, index);
        if (!call) return;
        await simulation.resolve(call, outcome);
        model.resolve(model.refunds.find((refund) => keysByRefund.get(refund) === call.idempotencyKey) as any, outcome);
      },
    };
    for (const action of sequence) {
      await handlers[action.type](action);
      const expectedKeys = model.refunds.filter(({ status }) => status === 'doubt').map((it) => keysByRefund.get(it));
      const listedKeys = (await simulation.listInDoubt()).map(({ idempotencyKey }) => idempotencyKey);
      expect(listedKeys.sort()).toEqual(expectedKeys.sort());
    }
  }
  await fc.assert(fc.asyncProperty(actions, checkActions), SETTINGS);
});

it('pays each order once within the budget under any interleaving, and ends with exact records', async () => {
  const AMOUNTS = { A: 30, B: 40, C: 50 };
  const actions = generateActions({
    start: [4, { orderId, customer, runId: fc.constantFrom('first', 'second', undefined) }],
    deliver: [10, { index, fault: fc.constantFrom('none', 'none', 'none', 'none', 'lost', 'resent', 'dropped') }],
    deliverAll: [4, {}],
    finish: [3, { index, behavior: fc.constantFrom(...BODY_BEHAVIORS) }],
    kill: [1, { index }],
    wait: [2, { delayMs: fc.constantFrom(100, 6000, LEASE_MS) }],
  });

  async function checkActions(sequence) {
    const simulation = new Simulation({ budgetWithinMs: 1e12 });
    const findPayments = (field, value) => [...simulation.payments.values()].filter((paid) => paid[field] === value);
    const sumPayments = (name) => findPayments('customer', name).reduce((sum, { amount }) => sum + amount, 0);
    const handlers = {
      start: (action) => simulation.start({ ...action, amount: AMOUNTS[action.orderId] }, action.runId),
      deliver: ({ index, fault }) => simulation.deliver(index, fault),
      deliverAll: () => simulation.deliverAll(),
      finish: ({ index, behavior }) => getItem(simulation.runningRequests, index)?.finish(behavior),
      kill: ({ index }) => Object.assign(getItem(simulation.requests, index) ?? {}, { isKilled: true }),
      wait: ({ delayMs }) => vi.advanceTimersByTimeAsync(delayMs),
    };
    for (const action of sequence) await handlers[action.type](action);

    for (const request of simulation.requests) request.isKilled = true;
    await simulation.deliverAll();
    await vi.advanceTimersByTimeAsync(LEASE_MS);
    const callsInDoubt = await simulation.listInDoubt();
    for (const call of callsInDoubt) {
      await simulation.resolve(call, simulation.payments.has(call.idempotencyKey) ? 'succeeded' : 'failed');
    }
    expect(await simulation.listInDoubt()).toEqual([]);

    // A retry that is reserved while a success has reached only the budget's record is counted there again.
    const hasUnstartedRetry = ({ idempotencyKey, values }) =>
      simulation.requests.some((it) => it.idempotencyKey === idempotencyKey && it.behavior === 'succeeds') &&
      simulation.requests.some((it) => !it.idempotencyKey && it.orderId === values['input.orderId']);
    const mayCountTwice = simulation.requests.some((it) => it.repeatsSuccess) || callsInDoubt.some(hasUnstartedRetry);

    async function isAdmitted(orderId, customer, amount) {
      const request = simulation.start({ orderId, customer, amount });
      await simulation.deliverAll();
      return !!request.idempotencyKey;
    }
    for (const order of Object.keys(AMOUNTS)) {
      expect(findPayments('orderId', order).length).toBe((await isAdmitted(order, 'new', 0)) ? 0 : 1);
    }
    for (const name of ['ada', 'bob']) {
      const remaining = BUDGET - sumPayments(name);
      expect(remaining).toBeGreaterThanOrEqual(0);
      expect(await isAdmitted(name, name, remaining + 1)).toBe(false);
      if (!mayCountTwice) expect(await isAdmitted(name, name, remaining)).toBe(true);
    }
  }
  await fc.assert(fc.asyncProperty(actions, checkActions), SETTINGS);
});
