import { describe, expect, it } from 'vitest';
import { createToolCall, executeStep } from '../support/direct.js';
import { buildRouter } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';
import { announceCall } from './direct-calls.js';

/** Runs one response as a slow stream does: each call has ended before the next is added. */
async function runSequentialStep(run, calls) {
  const messages = [createUserMessage('go')];
  const reasons: string[] = [];
  for (const [index, made] of calls.entries()) {
    const { tool = made, input } = made;
    const execute = await announceCall(run, tool, { input, messages, toolCallId: `call-${index}` });
    reasons.push(await execute());
  }
  return reasons;
}

/** A result with this in it makes `succeeded` throw. */
const UNREADABLE = { output: '{' };
const succeeded = (output) => output !== UNREADABLE.output || JSON.parse(output);

const [a, c] = ['a', 'c'].map((tool) => (id) => createToolCall(tool, { id }));
const sameId = [{ tool: 'a', same: 'id' }];

describe.each([
  ['all at once', executeStep],
  ['one by one', runSequentialStep],
])('the verdicts of a step whose calls come %s', (_, runStep) => {
  it.each([
    ['its own calls use a limit once', { maxCalls: 2 }, [], ['c', 'c', 'c'], 'ok ok parallel'],
    ['so does one with an unreadable result', { maxCalls: 2 }, [], [createToolCall('c', UNREADABLE), 'c'], 'ok ok'],
    ['its own calls meet no requires', { requires: ['a'] }, [], ['a', 'c'], 'ok requires'],
    ['nor a bound one', { requires: sameId }, [], [a(1), c(1)], 'ok requires'],
    ['other tools take no prerequisite away', { requires: ['a'] }, ['a'], ['b', 'c'], 'ok ok'],
    ['nor do other values', { requires: sameId }, [a(1)], [a(2), c(1)], 'ok ok'],
    ['nor does an unreadable result', { requires: ['a'] }, ['a'], [createToolCall('a', UNREADABLE), 'c'], 'ok ok'],
    ['any one notAfter makes a clash', { notAfter: ['a', 'b'] }, [], ['b', 'c'], 'ok parallel'],
    ['so does a bound one', { notAfter: sameId }, [], [a(1), c(1)], 'ok parallel'],
    ['a tool that notAfter leaves out makes none', { notAfter: ['a'] }, [], ['b', 'c'], 'ok ok'],
  ])('%s', async (_, rules, before, calls, reasons) => {
    const free = { succeeded };
    const run = buildRouter({ a: free, b: free, c: { ...free, ...rules } }).router.createRun();
    await executeStep(run, before);
    expect((await runStep(run, calls)).join(' ')).toBe(reasons);
  });
});
