import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { createResultMessage } from '../stores/chat.js';
import { memoryStore } from '../stores/memory-store.js';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, REFUNDS } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';

const TOOLS = {
  plan: { entry: true, nextAllowed: ['test', 'ask', 'plan'] },
  test: { nextAllowed: ['ship', 'plan'], nextWhen: ({ id }) => (id === 'A' ? ['ship'] : ['plan']) },
  ask: { nextAllowed: ['ship', 'test'], execute: undefined },
  ship: { nextAllowed: [], maxCalls: 1, needsApproval: true },
  lookup: REFUNDS.lookup,
  refund: { ...REFUNDS.refund, requires: [{ tool: 'lookup', same: { orderId: 'output.id' } }] },
  email: { anytime: true, maxCalls: 2 },
};

const id = fc.constantFrom('A', 'A', 'B');
const call = fc.record({
  tool: fc.constantFrom('plan', ...Object.keys(TOOLS)),
  input: fc.record({ orderId: id, output: fc.record({ id }), fail: fc.constantFrom(false, false, false, true) }),
});
const script = fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { maxLength: 4 });
const conversation = fc.array(fc.record({ script, approved: fc.boolean() }), { minLength: 2, maxLength: 5 });

/** Each way to carry a run, as a function that gives the run for the next request. */
const PERSISTENCE_MODES = {
  live(router) {
    const run = router.createRun();
    return () => run;
  },
  state(router) {
    let run = router.createRun();
    return (messages) => {
      run = router.createRun({ state: JSON.parse(JSON.stringify(run.snapshot())), messages });
      return run;
    };
  },
  store(router) {
    const store = memoryStore();
    return (messages) => router.createRun({ id: 'chat', store, messages });
  },
};

/** What the client sends next: the results and approvals that the reply waits for, or else a new message. */
function answer(steps, approved, number) {
  const answers = steps.at(-1).content.flatMap(({ type, toolName, toolCallId, approvalId, invalid }) => {
    if (type === 'tool-approval-request') return [{ type: 'tool-approval-response', approvalId, approved }];
    return type === 'tool-call' && toolName === 'ask' && !invalid ? createResultMessage('ask', toolCallId).content : [];
  });
  return answers.length ? { role: 'tool', content: answers } : createUserMessage(`message ${number}`);
}

async function runScript(carrier, requests, strictMode, guided) {
  const { router, ran, verdicts } = buildRouter(TOOLS, { strictMode });
  const nextRun = carrier(router);
  const trace: any[] = [];
  let messages = [createUserMessage('hello')];
  for (const [number, { script, approved }] of requests.entries()) {
    const run = nextRun(messages);
    const settings = guided ? run.guide() : { tools: run.tools };
    const reply = await loops.generateText({ model: createScriptedModel(script), messages, ...settings });
    messages = [...messages, ...reply.messages, answer(reply.steps, approved, number)];
    trace.push({ ran: ran.splice(0).sort(), verdicts: verdicts().sort() });
  }
  return trace;
}

it('gives a run carried by state or by a store the verdicts of one that stayed in memory', async () => {
  const reasons = new Set();
  const property = fc.asyncProperty(conversation, fc.boolean(), fc.boolean(), async (...settings) => {
    const live = await runScript(PERSISTENCE_MODES.live, ...settings);
    expect({
      state: await runScript(PERSISTENCE_MODES.state, ...settings),
      store: await runScript(PERSISTENCE_MODES.store, ...settings),
    }).toEqual({
      state: live,
      store: live,
    });
    for (const verdict of live.at(-1).verdicts) reasons.add(verdict.split(':')[1]);
  });
  await fc.assert(property, { seed: 4, numRuns: 50 });
  expect(reasons).toEqual(new Set(['order', 'requires', 'notAfter', 'maxCalls', 'parallel']));
});
