import * as fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createPolicy, defineFacts } from '../../src/core.js';
import { memoryStore, withPauses } from '../stores/memory-store.js';
import { DEFAULT_FEATURES } from './host.js';
import { getLeaves } from './model/log-queries.js';
import { getOutcome } from './model/outcome.js';
import { PolicyModel } from './model/policy-model.js';
import { generateScenarios } from './scenarios.js';
import { forAll } from './suite.js';

/**
 * Serves requests concurrently on one stored run, with `scheduler` ordering each read, write, reply and body. Returns
 * the calls that ran, with the logical times at which their run was `opened` and their body `started` and `ended`.
 */
async function runConcurrently(scheduler, policy, requests) {
  const pause = () => scheduler.schedule(Promise.resolve());
  const memory = memoryStore();
  const store = withPauses(memory, pause);
  const writes: unknown[] = [];
  const ran: any[] = [];
  let logicalTime = 0;

  async function runBody(call) {
    ran.push(Object.assign(call, { started: ++logicalTime }));
    await pause();
    call.ended = ++logicalTime;
    if (call.error) throw call.error;
    return call.output;
  }

  async function serveRequest(steps) {
    // A request knows of other requests' calls only as of its first read.
    const opened = ++logicalTime;
    const run = policy.createRun({ id: 'chat', store, waitUntil: (write) => writes.push(write) });
    for (const calls of steps) {
      const step = run.step();
      await Promise.allSettled(
        calls.map((call) => step.call(call.tool, call.input, () => runBody({ ...call, opened }))),
      );
    }
  }

  await scheduler.waitFor(Promise.all(requests.map(serveRequest)).then(() => Promise.all(writes)));
  return { ran, state: (await memory.load('chat'))?.snapshot };
}

/** Each turn of a scenario is a request, and the first is sent twice. */
function getRequests({ turns }) {
  const requests = turns.map(({ steps }) => steps.map(({ calls }) => calls.filter(({ kind }) => kind)));
  return [requests[0], ...requests];
}

function toEntry(policyModel, call) {
  const tool = policyModel.tools[call.tool];
  const outcomes = policyModel
    .getMatchingTargets(call)
    .map(([name, it]) => [name, getOutcome(call, tool, it === tool ? undefined : it)]);
  return { ...call, time: 0, step: 1, outcomes: Object.fromEntries(outcomes) };
}

/** The blocking conditions and limits that a call violated by running, in every possible order of the steps. */
function findViolations(policyModel, call, log) {
  const before = log.filter(({ started }) => started < call.started);
  const unlocking = before
    .filter(({ ended }) => ended < call.started)
    .map((entry) => ({ ...entry, step: entry.ended, stepInSince: entry.opened }));
  const restricting = before.map((entry) => ({ ...entry, step: entry.opened, stepInSince: entry.ended }));
  // A call that a limit with the same id only warns of may be admitted after this one, and still reach its body first.
  const warnsOthers = (id) => {
    const rulesByOwner = Map.groupBy<string, any>(
      policyModel.rules.filter((rule) => id && rule.id === id),
      ({ owner }) => owner,
    );
    return rulesByOwner.values().some((rules) => rules.every(({ mode }) => mode === 'warn'));
  };
  return policyModel
    .getRules(call)
    .filter(
      ({ id, mode, kind }) => mode !== 'warn' && !warnsOthers(id) && !['order', 'check', 'provenance'].includes(kind),
    )
    .filter((rule) => policyModel.isViolated(rule, call, rule.kind === 'requires' ? unlocking : restricting))
    .map(({ owner, kind, id }) => `${call.id} violated ${id ?? `${kind} of ${owner}`}`);
}

/** The rules with an id whose verdict does not depend on the order of calls. */
const isOrderIndependent = ({ id, kind, definition }) =>
  id && ['requires', 'notAfter', 'limit'].includes(kind) && !getLeaves(definition).some((it) => it.since || it.latest);

const getIds = (rules) => new Set(rules.map(({ id }) => id));

it('concurrent requests violate no condition or limit, and the store records every call', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  let bodyCount = 0;

  async function test([scenario, scheduler]) {
    const { tools, options } = scenario;
    const policyModel = new PolicyModel(tools, options);
    const definitions = Object.entries<any>(tools).map(([name, { kind, ...rules }]) => ({ name, ...rules }));
    const policy = createPolicy(definitions as any, { ...options, warn() {} });
    const { ran, state } = await runConcurrently(scheduler, policy, getRequests(scenario));
    const log = ran.map((call) => toEntry(policyModel, call));
    bodyCount += ran.length;
    expect(log.flatMap((call) => findViolations(policyModel, call, log))).toEqual([]);

    for (const call of log) {
      const run = policy.createRun({ state });
      await Promise.allSettled([run.step().call(call.tool, call.input, () => call.output)]);
      const rules = policyModel.getRules(call).filter(isOrderIndependent);
      const reported = rules.filter(({ id }) => run.violations[0]?.rules.some((rule) => rule.id === id));
      const violated = rules.filter((rule) => policyModel.isViolated(rule, call, log));
      expect(getIds(reported), `${call.id}, repeated`).toEqual(getIds(violated));
    }
  }

  const features = { ...DEFAULT_FEATURES, userMessages: false, width: 3 };
  // `slowCalls` selects policies in which most calls interact. Here the scheduler decides when a body ends.
  const generated = fc.tuple(
    fc.oneof(generateScenarios(features), generateScenarios({ ...features, slowCalls: true })),
    fc.scheduler(),
  );
  await forAll(generated, test, 100);
  expect(bodyCount).toBeGreaterThan(300);
});

it('concurrent requests never overdraw a balance in the facts, or overlap in a serial tool', async () => {
  const account = defineFacts<number>('account');
  const add =
    (sign) =>
    (_output, facts, { amount }) =>
      facts(account).set('balance', (facts(account).get('balance') ?? 0) + sign * amount);
  const isCovered = ({ amount }, facts) => (facts(account).get('balance') ?? 0) >= amount;
  const policy = createPolicy(
    [
      { name: 'deposit', anytime: true, remember: add(1) },
      { name: 'withdraw', anytime: true, remember: add(-1), checks: [isCovered] },
      { name: 'edit', anytime: true, serial: 'amount' },
    ] as any,
    { strictMode: true, warn() {} },
  );
  const call = fc.record({
    tool: fc.constantFrom('deposit', 'withdraw', 'withdraw', 'edit'),
    input: fc.record({ amount: fc.constantFrom(1, 2) }),
  });
  const shortArray = (item) => fc.array(item, { minLength: 2, maxLength: 3 });
  const sumAmounts = (calls, tool) => calls.reduce((sum, it) => sum + (it.tool === tool ? it.input.amount : 0), 0);
  let withdrawnTotal = 0;

  async function test([requests, scheduler]) {
    const { ran, state } = await runConcurrently(scheduler, policy, requests);
    for (const { tool, input, started } of ran) {
      const startedCalls = ran.filter((other) => other.started <= started);
      const endedCalls = startedCalls.filter(({ ended }) => ended < started);
      expect(sumAmounts(startedCalls, 'withdraw')).toBeLessThanOrEqual(sumAmounts(endedCalls, 'deposit'));
      const edits = startedCalls.filter(
        (it) => !endedCalls.includes(it) && it.tool === 'edit' && it.input.amount === input.amount,
      );
      if (tool === 'edit') expect(edits).toHaveLength(1);
    }
    withdrawnTotal += sumAmounts(ran, 'withdraw');

    const balance = sumAmounts(ran, 'deposit') - sumAmounts(ran, 'withdraw');
    const withdraw = (amount) => (policy.createRun({ state }).step() as any).call('withdraw', { amount }, () => 'paid');
    expect(await withdraw(balance)).toBe('paid');
    await expect(withdraw(balance + 1)).rejects.toMatchObject({ reason: 'check' });
  }

  await forAll(fc.tuple(shortArray(shortArray(shortArray(call))), fc.scheduler()), test, 60);
  expect(withdrawnTotal).toBeGreaterThan(30);
});
