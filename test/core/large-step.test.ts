import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { memoryStore } from '../stores/memory-store.js';
import { attemptInStep, createTestPolicy, runSteps } from './support.js';

const ALL = Array.from({ length: 200 }, (_, n) => n);
const account = defineFacts<number>('account');

describe.each([
  ['in memory', () => ({})],
  ['in a store', () => ({ id: 'chat', store: memoryStore() })],
])('a step of 200 calls, %s', (_, createOptions) => {
  /** Makes the calls. Their bodies take different times, and `events` has their starts and ends. */
  async function runLargeStep(tools, createCall) {
    const run = createTestPolicy(tools).createRun(createOptions());
    const step = run.step();
    const events: string[] = [];
    const createBody = (n) => async () => {
      events.push(`start ${n}`);
      for (let index = n % 3; index < 3; index++) await tick();
      events.push(`end ${n}`);
    };
    const verdicts = await Promise.all(
      ALL.map((n) => attemptInStep(step, ...(createCall(n) as [string, object]), createBody(n))),
    );
    return { run, verdicts, events };
  }
  const listSequentialEvents = (numbers) => numbers.flatMap((n) => [`start ${n}`, `end ${n}`]);

  it('runs tools with different successors in order, and ends at the last', async () => {
    const tools = {
      edit: { nextAllowed: ['edit', 'test'], entry: true },
      test: { nextAllowed: ['edit', 'test', 'commit'], entry: true },
      commit: { nextAllowed: [] },
    };
    const { run, verdicts, events } = await runLargeStep(tools, (n) => [n % 2 ? 'test' : 'edit', {}]);
    expect(verdicts).toEqual(ALL.map(() => 'ok'));
    expect(events).toEqual(listSequentialEvents(ALL));
    expect(await runSteps(run, 'commit')).toBe('ok');
  });

  it('keeps a queue for each value of a serial tool', async () => {
    const { verdicts, events } = await runLargeStep({ edit: { serial: 'path' } }, (n) => ['edit', { path: n % 4 }]);
    expect(verdicts).toEqual(ALL.map(() => 'ok'));
    for (const path of [0, 1, 2, 3]) {
      const ofPath = events.filter((event) => Number(event.split(' ')[1]) % 4 === path);
      expect(ofPath).toEqual(listSequentialEvents(ALL.filter((n) => n % 4 === path)));
    }
    expect(events.slice(0, 4)).toEqual(['start 0', 'start 1', 'start 2', 'start 3']);
  });

  it('checks each call by what the earlier ones remembered', async () => {
    const getSpentTotal = (facts) => facts(account).get('spent') ?? 0;
    const pay = {
      checks: [({ amount }, facts) => getSpentTotal(facts) + amount <= 151],
      remember: (_output, facts, { amount }) => facts(account).set('spent', getSpentTotal(facts) + amount),
    };
    const { verdicts, events } = await runLargeStep({ pay }, (n) => ['pay', { amount: n < 190 ? 2 : 1 }]);
    const paid = [...ALL.slice(0, 75), 190];
    expect(verdicts).toEqual(ALL.map((n) => (paid.includes(n) ? 'ok' : 'check')));
    expect(events).toEqual(listSequentialEvents(paid));
  });

  it('runs the first that fit a limit, concurrently', async () => {
    const { verdicts, events } = await runLargeStep({ search: { maxCalls: 150 } }, (n) => ['search', { n }]);
    expect(verdicts).toEqual(ALL.map((n) => (n < 150 ? 'ok' : 'parallel')));
    expect(events.slice(0, 150)).toEqual(ALL.slice(0, 150).map((n) => `start ${n}`));
  });
});
