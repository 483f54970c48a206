import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { createPolicy } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';
import { oneOf, record } from './arbitraries.js';
import { forAll } from './suite.js';

const command = record({
  type: oneOf('wait', 'wait', 'approve', 'approve', 'approve concurrently', 'deny', 'userMessage'),
  // How many calls before the latest one that waited. -1 is a call that the run never saw.
  offset: oneOf(0, 0, 0, 1, 2, -1),
  amount: oneOf(60, 60, 60, 900),
});

const TOOLS = {
  'no rule': { name: 'pay' },
  'a check that asks': { name: 'pay', checks: [() => false], mode: 'ask' },
  'a limit': { name: 'pay', limits: [{ max: 100_000, sum: 'amount' }] },
};

/** Returns a function that runs a request on a run of its own, which continues the previous request's. */
function createRequestRunner(policy, persistence) {
  const store = memoryStore();
  let state;
  return async (handleRequest) => {
    const run = policy.createRun(persistence === 'store' ? { id: 'chat', store } : { state });
    const result = await handleRequest(run);
    state = JSON.parse(JSON.stringify(run.snapshot()));
    return result;
  };
}

it.each(['state', 'store'])(
  'an approval is valid once, for a waiting call with its input, by %s',
  async (persistence) => {
    const coverage = new Set();

    async function test([toolKey, commands]) {
      const policy = createPolicy([TOOLS[toolKey]], { strictMode: true, warn() {} });
      const runRequest = createRequestRunner(policy, persistence);
      // The reference model: the amount of each waiting call, by id.
      const waitingAmounts = new Map();
      let callCount = 0;

      for (const { type, offset, amount } of commands) {
        if (type === 'wait') callCount++;
        const id = `call-${type === 'wait' ? callCount : callCount - offset}`;
        const resume = (run) => run.step().resume('pay', { amount }, { id });
        const approve = async (run) =>
          (await resume(run)).run(() => 'ran', { approved: true }).catch(({ reason }) => reason);
        const isValid = waitingAmounts.get(id) === amount;

        if (type === 'wait') {
          await runRequest(async (run) => (await run.step().add('pay', { amount }, { id })).wait());
          waitingAmounts.set(id, amount);
        } else if (type === 'userMessage') {
          await runRequest((run) => run.userMessage());
          waitingAmounts.clear();
        } else if (type === 'deny') {
          await runRequest(async (run) => (await resume(run)).deny());
        } else {
          const requestCount = type === 'approve' || persistence === 'state' ? 1 : 2;
          const results = await Promise.all(Array.from({ length: requestCount }, () => runRequest(approve)));
          const expected = ['approval', isValid ? 'ran' : 'approval'].slice(-requestCount);
          expect(results.sort(), `${type} ${id}`).toEqual(expected);
          coverage.add(expected.at(-1));
        }
        // An answer with another input ends the waiting call too.
        if (type !== 'wait') waitingAmounts.delete(id);
      }
    }

    await forAll(fc.tuple(oneOf(...Object.keys(TOOLS)), fc.array(command, { maxLength: 12, size: 'max' })), test, 30);
    expect(coverage).toEqual(new Set(['ran', 'approval']));
  },
);
