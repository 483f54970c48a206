import { setImmediate as tick } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { memoryStore } from '../../src/testing.js';
import type { Fixture } from './host.js';

/** How long a body waits for the calls that should run concurrently with it. It elapses only in a failing test. */
const SIBLING_TIMEOUT_MS = 200;

/** A scenario's policy, with bodies that follow its script and record when they start and end. */
export function createFixture({ tools, options: { facts, ...options } }) {
  const violations: any[] = [];
  const faults: string[] = [];
  const timeline: { call: any; event: 'start' | 'end' }[] = [];
  const slowCalls = new Map<unknown, { started: PromiseWithResolvers<void>; released: PromiseWithResolvers<void> }>();
  let expected: any[] = [];
  const getSlowCall = (script) =>
    slowCalls.getOrInsertComputed(script, () => ({
      started: Promise.withResolvers(),
      released: Promise.withResolvers(),
    }));
  const findEventIndex = (call, event) => timeline.findIndex((entry) => entry.call === call && entry.event === event);

  /** Resolves once each call of the step of `call` that has no dependency has started. */
  async function waitForSiblings(call) {
    const others = expected.filter(({ step, paused, waitsFor }) => step === call.step && !paused && !waitsFor.length);
    const deadline = performance.now() + SIBLING_TIMEOUT_MS;
    while (others.some((other) => findEventIndex(other, 'start') < 0)) {
      if (performance.now() > deadline) return faults.push(`${call.script.id} ran without the others of its step`);
      await tick();
    }
  }

  async function execute(tool, input) {
    if (tool === 'unrouted') return 'done';
    // Not every host tells a body the id of its call, so identical calls are matched to scripts in order.
    const call = expected.find(
      (it) => it.tool === tool && isDeepStrictEqual(it.input, input) && findEventIndex(it, 'start') < 0,
    );
    if (!call) {
      faults.push(`${tool}(${JSON.stringify(input)}) ran, and should not have`);
      return { next: [], contacts: [] };
    }
    const { delayTicks, duration, error, output } = call.script;
    timeline.push({ call, event: 'start' });
    if (duration) {
      getSlowCall(call.script).started.resolve();
      await getSlowCall(call.script).released.promise;
    } else if (delayTicks === 'until siblings start') await waitForSiblings(call);
    else for (let index = 0; index < delayTicks; index++) await tick();
    timeline.push({ call, event: 'end' });
    if (error) throw error;
    return output;
  }

  const entries = Object.entries<any>(tools);
  const fixture: Fixture = {
    definitions: entries.map(([name, { kind, ...rules }]) => ({ name, ...rules })),
    options: {
      ...options,
      onViolation: (violation) => violations.push(violation),
      warn: (line) =>
        line.startsWith('[ToolRoute]') && !line.includes('could not read the result') && faults.push(line),
    },
    kinds: Object.fromEntries(entries.map(([name, { kind }]) => [name, kind])),
    facts,
    sharedStore: memoryStore(),
    execute,
    waitForStart: (call) => getSlowCall(call).started.promise,
    release: (call) => getSlowCall(call).released.resolve(),
  };

  /** Runs a turn, and returns the violations that were reported and the differences from `verdicts` in what ran. */
  async function observeTurn(verdicts, runTurn) {
    expected = verdicts
      .filter(({ ran, isExternal }) => ran && !isExternal)
      .sort((a, b) => a.step - b.step || a.paused - b.paused);
    await runTurn();
    for (const call of expected) {
      if (findEventIndex(call, 'start') < 0) faults.push(`${call.script.id} did not run`);
      else if (call.waitsFor.some((other) => findEventIndex(other, 'end') > findEventIndex(call, 'start'))) {
        faults.push(`${call.script.id} did not wait`);
      }
    }
    return { violations: violations.splice(0), faults: faults.splice(0) };
  }

  return { fixture, observeTurn, takeViolations: () => violations.splice(0) };
}
