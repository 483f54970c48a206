import { expect, it, onTestFinished, vi } from 'vitest';
import { GATED } from '../support/conversation.js';
import { executeStep } from '../support/direct.js';
import { buildRouter, sleep } from '../support/routers.js';

it('has methods that can be taken from it', () => {
  const { guide, legalNext, snapshot, finish } = buildRouter(GATED).router.createRun();
  expect([Object.keys(guide().tools), legalNext(), snapshot().version, finish()]).toEqual([
    Object.keys(GATED),
    ['search'],
    3,
    [],
  ]);
});

it('has tools of its own, whatever is done to router.tools', async () => {
  const { router } = buildRouter(GATED);
  Object.freeze(router.tools);
  expect(await executeStep(router.createRun(), 'search')).toEqual(['ok']);
});

it('tells apart user messages that differ only in their beginning', async () => {
  const run = buildRouter(GATED).router.createRun();
  for (const ticket of [1, 2]) {
    expect(
      await executeStep(run, 'search', { userTexts: [`Ticket ${ticket}. ${'The same footer. '.repeat(50)}`] }),
    ).toEqual(['ok']);
  }
});

it('times out a hung call after leaseMs, with no store', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const run = buildRouter({
    ...GATED,
    search: { ...GATED.search, execute: () => new Promise(() => {}) },
  }).router.createRun({
    leaseMs: 100,
  });
  run.tools.search.execute({});
  expect(run.legalNext()).toEqual([]);
  vi.advanceTimersByTime(100);
  expect(run.legalNext()).toEqual(['search']);
});

it.each(['succeeded', 'nextWhen'])('leaves no rejection of an async %s unhandled', async (rule) => {
  const run = buildRouter({
    ...GATED,
    search: { ...GATED.search, [rule]: () => Promise.reject(new Error('late')) },
  }).router.createRun();
  await executeStep(run, 'search');
  // Vitest fails the file for an unhandled rejection.
  await sleep();
  expect(run.prev).toBeNull();
});
