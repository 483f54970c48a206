import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, REFUNDS } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { getOutcomeCounts } from './chat.js';
import { withFaults } from './faults.js';
import { memoryStore, withPauses } from './memory-store.js';

const ORDER = { edit: ['test'], test: ['edit', 'ship'], ship: [] };
const TOOLS = {
  edit: { nextAllowed: ORDER.edit, entry: true },
  test: { nextAllowed: ORDER.test },
  ship: { nextAllowed: ORDER.ship },
  ...REFUNDS,
  email: { maxCalls: 2, notAfter: ['mute'] },
  mute: { notAfter: ['email'] },
};

const generateCall = (tool: fc.Arbitrary<string>) =>
  fc.record({
    tool,
    input: fc.record({ orderId: fc.constantFrom('A', 'A', 'B'), fail: fc.constantFrom(false, false, false, true) }),
  });
const extraCalls = fc.array(generateCall(fc.constantFrom(...Object.keys(TOOLS))), { maxLength: 2 });
/** Only requests with the same plan conflict. Each step has other calls mixed in. */
const plan = fc
  .constantFrom(['edit', 'test', 'ship'], ['edit', 'test', 'edit'], ['lookup', 'refund'], ['email', 'email'], ['mute'])
  .chain((tools) => fc.tuple(...tools.map((tool) => fc.tuple(generateCall(fc.constant(tool)), extraCalls))))
  .map((steps) => steps.map((step) => step.flat()));
const generateRequests = (fault) =>
  fc.array(fc.record({ script: plan, guided: fc.boolean(), faults: fc.array(fault, { maxLength: 6, size: 'max' }) }), {
    minLength: 2,
    maxLength: 5,
  });

/** Serves the requests concurrently, with the scheduler choosing when each read, write, reply and body proceeds. */
async function interleave(scheduler, requests) {
  const pause = () => scheduler.schedule(Promise.resolve());
  const memory = memoryStore();

  const successes: { tool: string; orderId: string; before: any[] }[] = [];
  const createBody = (tool) => async (input) => {
    const before = [...successes];
    await pause();
    if (input.fail) throw new Error('failed');
    successes.push({ tool, orderId: input.orderId, before });
  };
  const tools = Object.entries(TOOLS).map(([name, rules]) => [name, { ...rules, execute: createBody(name) }]);
  const { router } = buildRouter(Object.fromEntries(tools));

  const serve = ({ script, guided, faults }) => {
    const store = withFaults(withPauses(memory, pause), { save: faults });
    const run = router.createRun({ id: 'chat', store });
    const settings = guided ? run.guide() : { tools: run.tools };
    return loops.generateText({ model: createScriptedModel(script), prompt: 'go', ...settings });
  };
  await scheduler.waitFor(Promise.all(requests.map(serve)));
  return { successes, stored: (await memory.load('chat'))?.snapshot };
}

/** Checks the rules against what the bodies saw, with no help from the engine. */
function expectNoViolations(successes) {
  const filterByTool = (...tools) => successes.filter(({ tool }) => tools.includes(tool));
  const path = filterByTool(...Object.keys(ORDER));
  for (const [index, { tool, before }] of path.entries()) {
    expect(index ? ORDER[path[index - 1].tool] : ['edit']).toContain(tool);
    if (index) expect(before).toContain(path[index - 1]);
  }
  for (const { orderId, before } of filterByTool('refund')) {
    expect(before).toContainEqual(expect.objectContaining({ tool: 'lookup', orderId }));
    expect(filterByTool('refund').filter((other) => other.orderId === orderId)).toHaveLength(1);
  }
  expect(filterByTool('email').length).toBeLessThanOrEqual(filterByTool('mute').length ? 0 : 2);
}

async function forAllInterleavings(fault, check) {
  const succeeded = new Set();
  const property = fc.asyncProperty(fc.scheduler(), generateRequests(fault), async (scheduler, requests) => {
    const result = await interleave(scheduler, requests);
    for (const { tool } of result.successes) succeeded.add(tool);
    check(result);
  });
  await fc.assert(property, { seed: 4, numRuns: 60 });
  expect(succeeded).toEqual(new Set(Object.keys(TOOLS)));
}

it('breaks no limit, takes no step twice and loses no call, however requests interleave', () =>
  forAllInterleavings(fc.constant(undefined), ({ successes, stored = { tallies: [], open: [], position: {} } }) => {
    expectNoViolations(successes);
    for (const name of Object.keys(TOOLS)) {
      const count = successes.filter(({ tool }) => tool === name).length;
      expect([name, getOutcomeCounts(stored, name).succeeded ?? 0]).toEqual([name, count]);
    }
    expect(stored.position.prev ?? undefined).toBe(successes.findLast(({ tool }) => tool in ORDER)?.tool);
    expect(stored.open.filter(({ until }) => until)).toEqual([]);
  }));

it('breaks no limit and takes no step twice when writes also fail, lose their reply or are sent twice', () =>
  forAllInterleavings(fc.constantFrom(undefined, undefined, 'down', 'lost', 'resent', 'conflict'), ({ successes }) =>
    expectNoViolations(successes),
  ));
