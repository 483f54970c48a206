import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { attemptInStep, createTestPolicy, runSteps } from './support.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => void vi.useRealTimers());

const notes = defineFacts('notes');
const HIGH_LIMIT = 1e6;

const RULES = {
  nextAllowed: { nextAllowed: ['edit'] },
  requires: { requires: [{ tool: 'read', same: 'path' }] },
  'requires with since': { requires: [{ tool: 'read', same: 'path', since: [{ tool: 'edit', same: 'path' }] }] },
  'requires with withinMs': { requires: [{ anyOf: [{ tool: 'read', withinMs: 250 }, '<user>'] }] },
  notAfter: { notAfter: [{ allOf: ['never', { tool: 'edit', same: 'path', attempts: true }] }] },
  'notAfter with since': { notAfter: [{ tool: 'edit', same: 'path', since: ['read'], withinMs: 250 }] },
  maxCalls: { maxCalls: HIGH_LIMIT },
  'a sum': { limits: [{ max: HIGH_LIMIT, sum: 'amount', same: 'path' }] },
  'a limit on identical calls': { limits: [{ max: HIGH_LIMIT, same: '*', attempts: true }] },
  'a limit with since': { limits: [{ max: HIGH_LIMIT, since: ['<user>', 'read'], attempts: true }] },
  // Any value may have been cleared at any time, so up to `max` calls are stored separately.
  'a limit with a bound since': { limits: [{ max: 3, same: 'path', since: [{ tool: 'read', same: 'path' }] }] },
  'a limit with withinMs': { limits: [{ max: HIGH_LIMIT, withinMs: 250, attempts: true }] },
  checks: { checks: [() => true], remember: (_output, facts, { path }) => facts(notes).set(path, true) },
  cases: { cases: { first: { when: ({ path }) => path === 'a', limits: [{ max: HIGH_LIMIT, since: ['<user>'] }] } } },
  serial: { serial: 'path' },
};

const BODIES = {
  succeed: () => 'done',
  fail: () => ({ isError: true }),
  throw: () => Promise.reject(new Error('failed')),
  'are aborted': () => Promise.reject(new DOMException('stopped', 'AbortError')),
};

describe.each(Object.entries(BODIES))('a snapshot does not grow with the number of calls that %s', (_, body) => {
  it.each(Object.entries(RULES))('under %s', async (_, edit) => {
    const run = createTestPolicy({ read: {}, never: {}, edit }).createRun();
    const restricts = ['notAfter', 'maxCalls', 'limits', 'cases'].some((field) => field in edit);
    let bodies = 0;
    const runCountedBody = () => ++bodies && body();

    async function measureSnapshot(rounds) {
      for (let index = 0; index < rounds; index++) {
        for (const path of ['a', 'b']) {
          vi.advanceTimersByTime(100);
          await runSteps(run, '<user>', { tool: 'read', path });
          await attemptInStep(run.step(), 'edit', { path, amount: 1 }, runCountedBody);
        }
      }
      // A call in doubt that restricts is kept until a person settles it.
      if (restricts) for (const call of run.inDoubt) await run.resolve(call, 'succeeded');
      return JSON.stringify(run.snapshot()).replace(/\d+/g, '0').length;
    }

    expect(await measureSnapshot(10)).toBe(await measureSnapshot(40));
    expect(bodies).toBe(100);
  });
});
