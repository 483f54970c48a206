import { describe, expect, it } from 'vitest';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';

const createMessageTexts = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `message ${from + index}`);

/** Whether a stored run that has committed after the messages `before` is reopened by `after`. */
async function isReopened(before, after) {
  const { router } = buildRouter(PIPELINE);
  const run = router.createRun({ state: router.createRun().snapshot(), messages: before.map(createUserMessage) });
  for (const name of Object.keys(PIPELINE)) await run.tools[name].execute({});
  expect(run.legalNext()).toEqual([]);
  return router.createRun({ state: run.snapshot(), messages: after.map(createUserMessage) }).legalNext().length > 0;
}

describe.each([3, 9, 200])('after %i user messages', (last) => {
  const all = createMessageTexts(1, last);

  it.each([
    ['the same request', all],
    ['the request before it', createMessageTexts(1, last - 1)],
    ['the first request', createMessageTexts(1, 1)],
    ['the latest two alone', createMessageTexts(last - 1, last)],
    ['all but one', all.toSpliced(last - 2, 1)],
  ])('%s reopens nothing', async (_, after) => {
    expect(await isReopened(all, after)).toBe(false);
  });

  it.each([
    ['one more', [...all, 'more']],
    ['the latest said again', [...all, all.at(-1)]],
    ['the first said again', [...all, all[0]]],
    ['an edit of the latest', [...createMessageTexts(1, last - 1), 'edited']],
    ['an edit of the first', ['edited']],
    ['one more, with the oldest pruned', [...createMessageTexts(2, last), 'more']],
  ])('%s reopens the start', async (_, after) => {
    expect(await isReopened(all, after)).toBe(true);
  });
});

it.each([
  ['an older window', createMessageTexts(1, 5)],
  ['the whole history', createMessageTexts(1, 6)],
])('after a window on the latest messages, %s reopens nothing', async (_, after) => {
  expect(await isReopened(createMessageTexts(2, 6), after)).toBe(false);
});

it.each([
  ['repeats the one that has just left the window', ['yes', 'two', 'three'], ['two', 'three', 'yes']],
  ["comes before the app's standing reminder", ['one', 'Be brief.'], ['two', 'Be brief.']],
])('a message that %s reopens the start', async (_, before, after) => {
  expect(await isReopened(before, after)).toBe(true);
});
