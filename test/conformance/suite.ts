import * as fc from 'fast-check';
import { expect, vi } from 'vitest';
import { createFixture } from './fixture.js';
import { DEFAULT_FEATURES, type Features, type Host } from './host.js';
import { createObligationChecker } from './obligations.js';
import { generateScenarios } from './scenarios.js';
import { recordTelemetry } from './telemetry.js';
import { formatViolations, getExpectedViolations } from './violations.js';

const EPOCH = Date.UTC(2026, 0);

/** `PROPERTY_SEED=7 PROPERTY_RUNS=2000 vitest run test/conformance` tries other scenarios, and more. */
const getSampling = (runs: number) => ({
  seed: Number(process.env.PROPERTY_SEED ?? 1),
  numRuns: Number(process.env.PROPERTY_RUNS ?? runs),
});

export const forAll = (arbitrary, test, runs) => fc.assert(fc.asyncProperty(arbitrary, test), getSampling(runs));

/**
 * Runs random policies and conversations through a host. It must run the bodies that the reference model runs, each
 * after its dependencies, and give the same violations, obligations, span events and counts.
 *
 * @example
 * it('conforms', () => conformance(host));
 */
export function checkConformance(host: Host, runs = 40) {
  const features = { ...DEFAULT_FEATURES, ...host.features };
  return forAll(
    generateScenarios(features),
    async (scenario) => void (await runScenario(host, features, scenario)),
    runs,
  );
}

/** Runs one scenario, and returns the conversation that the host opened for it. */
export async function runScenario(host: Host, features: Features, scenario) {
  const { fixture, observeTurn, takeViolations } = createFixture(scenario);
  const telemetry = recordTelemetry();
  const reported: any[] = [];
  const expectObligations = createObligationChecker(scenario, features, takeViolations);
  vi.useFakeTimers({ toFake: ['Date'], now: EPOCH });
  let conversation;
  try {
    conversation = await host.open(fixture);
    for (const [index, turn] of scenario.turns.entries()) {
      const { time, message, steps, operation } = turn;
      vi.setSystemTime(EPOCH + time);
      const verdicts = steps.flatMap((step) => step.verdicts);
      const responses = steps.map(({ calls }) => calls);
      const { violations, faults } = await observeTurn(verdicts, () => conversation.turn(responses, message.text));
      const format = (list) => formatViolations(list, verdicts, scenario, features);
      const callViolations = violations.filter(({ reason }) => reason !== 'incomplete');
      expect({ violations: format(callViolations), faults }, `Turn ${index}`).toEqual({
        violations: format(getExpectedViolations(verdicts)),
        faults: [],
      });
      reported.push(...violations);

      if (operation) await applyOperation(await conversation.run(), operation);
      const run = await conversation.run?.();
      if (!run || turn.hasRunningCalls) continue;
      expect(
        { prev: run.prev, legalNext: run.legalNext().toSorted(), inDoubt: run.inDoubt.map(({ tool }) => tool).sort() },
        `After turn ${index}`,
      ).toEqual({ prev: turn.prev, legalNext: turn.legalNext, inDoubt: turn.inDoubt.toSorted() });
      reported.push(...expectObligations(run, turn, violations));
    }
    expectTelemetry(await telemetry.read(), reported, scenario);
    return conversation;
  } finally {
    await conversation?.close?.();
    vi.useRealTimers();
    telemetry.stop();
  }
}

async function applyOperation(run, { action, id }) {
  if (action === 'reset') return run.reset();
  const call = run.inDoubt.find(({ toolCallId }) => toolCallId === id);
  if (id) await run.resolve(call, action);
}

function expectTelemetry({ events, violations, calls }, reported, { turns }) {
  const labels = ['prev', 'next', 'reason', 'blocked', 'rule'];
  const read = (attributes) => labels.map((label) => attributes[`toolroute.${label}`]).join(' ');
  const expected = reported.map((it) =>
    [it.prev ?? '<start>', it.next, it.reason, it.blocked, it.rules[0].id].join(' '),
  );
  // A legal call is counted when it runs, so a denied one never is.
  const verdicts = turns.flatMap(({ steps }) => steps).flatMap((step) => step.verdicts);
  const evaluatedTools = verdicts
    .filter(({ ran, reports, isExternal }) => ran || reports.length || isExternal)
    .map(({ tool }) => tool);

  expect(events.map(read), 'Span events').toEqual(expected);
  expect(violations.map(read).sort(), 'toolroute.violations').toEqual(expected.toSorted());
  expect(calls.map((attributes) => attributes['toolroute.next']).sort(), 'toolroute.calls').toEqual(
    evaluatedTools.sort(),
  );
}
