import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { checkTrajectory } from '../../src/testing.js';
import { createFixture } from './fixture.js';
import { DEFAULT_FEATURES } from './host.js';
import { aiSdk, createRouter } from './hosts/ai-sdk.js';
import { formatObligations } from './obligations.js';
import { generateScenarios } from './scenarios.js';
import { forAll, runScenario } from './suite.js';
import { formatViolations, getExpectedViolations } from './violations.js';

// A log does not say which tools the client ran. It reads their calls as the server's, which wait and are evaluated again.

const isClientCall = ({ script }) => script.kind === 'client';

/** Whether a call's verdict may depend on that, given the calls of its step. */
function dependsOnClient(call, calls) {
  const others = calls.filter((other) => other !== call && other.ended);
  if (isClientCall(call)) return call.asked ? call.ran && others.length : call.follows.length;
  const clients = others.filter(isClientCall);
  if (call.asked) return call.failedOnStart && clients.some(({ asked }) => asked);
  return call.follows.length && clients.some(({ asked }) => !asked);
}

/** Whether a client's result was remembered at another point than a server's would have been. */
function hidesOrderOfFacts(calls, tools) {
  const writers = calls.filter(({ ran, tool }) => ran && tools[tool].remember).sort((a, b) => a.asked - b.asked);
  return (
    writers.some(isClientCall) && writers.some(({ bodyIndex }, index) => bodyIndex < writers[index - 1]?.bodyIndex)
  );
}

/** A log has no error objects, which a run that lasts for a whole request passes to `retryable`. */
const hasRetryableError = ({ steps }) =>
  steps.some(({ verdicts }) => verdicts.some(({ ran, script }) => ran && script.error?.isRetryable));

it.each([
  ['model messages', aiSdk('history alone', 'generateText')],
  ['UI messages', aiSdk('history alone', 'useChat', { oddOutputs: false })],
  ['the messages of a run with shared rules', aiSdk('a scope for each request', 'generateText')],
])('checkTrajectory finds in %s what was reported live', (_, host) => {
  const features = { ...DEFAULT_FEATURES, ...host.features };

  async function test(scenario) {
    fc.pre(features.readsMessages === 'at each step' || !scenario.turns.some(hasRetryableError));
    const conversation = await runScenario(host, features, scenario);
    // The server gave no notes, which a log can't tell where no tool writes them.
    const facts = (open) => open({ name: 'notes' });
    const router = createRouter(createFixture(scenario).fixture);
    const { violations, unchecked } = checkTrajectory(router, conversation.messages(), { facts });
    const steps = scenario.turns.flatMap(({ steps }) => steps).map((step) => step.verdicts);
    const verdicts = steps.flat();
    fc.pre(!steps.some((calls) => hidesOrderOfFacts(calls, scenario.tools)));
    // In a log, the client's error for an illegal call reads as the guard's refusal.
    fc.pre(!verdicts.some(({ isExternal, mode, script }) => isExternal && script.error && mode && mode !== 'warn'));
    // A check of a log blocks nothing, and gives a call one violation, with what was found after an approval too.
    const expected = verdicts.flatMap((verdict) => {
      const [report] = getExpectedViolations([verdict]);
      const { failures: rules } = verdict;
      return report ? { ...report, reason: rules[0].reason, inDoubt: rules[0].inDoubt, rules, blocked: false } : [];
    });
    const unspecified = steps.flatMap((calls) => calls.filter((call) => dependsOnClient(call, calls)));
    const isSpecified = ({ toolCallId }) => !unspecified.some(({ script }) => script.id === toolCallId);
    const format = (list) => formatViolations(list.filter(isSpecified), verdicts, scenario, features);
    const callViolations = violations.filter(({ reason }) => reason !== 'incomplete');

    expect(format(callViolations)).toEqual(format(expected));
    expect(unchecked).toBeUndefined();
    // `required: { after }` is reported at the end of each turn, and `required: true` at the end of the last.
    const obligations = scenario.turns.flatMap((turn) =>
      turn.obligations.filter(({ definition }) => definition.after || turn === scenario.turns.at(-1)),
    );
    const incomplete = violations.filter(({ reason }) => reason === 'incomplete');
    expect(formatObligations(incomplete, scenario)).toEqual(formatObligations(obligations, scenario));
  }

  return forAll(generateScenarios(features), test, 20);
});
