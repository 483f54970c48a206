import { describe, expect, it } from 'vitest';
import { createTestPolicy, runSteps } from './support.js';

/** The last violation of some calls of `pay`, which has these rules. */
async function getLastViolation(pay, ...steps) {
  const run = createTestPolicy({ read: {}, sign: {}, pay }).createRun();
  await runSteps(run, ...steps);
  return run.violations.at(-1);
}

const createPayCall = (amount) => ({ tool: 'pay', amount });

describe('a refusal tells the model', () => {
  it.each([
    [{ limits: [{ max: 1 }] }, 'its limit of 1 is used up, so do not retry'],
    [{ limits: [{ max: 1, same: 'amount' }] }, 'its limit of 1 for each amount is used up, so do not retry'],
    [
      { limits: [{ max: 1, withinMs: 60_000 }] },
      'its limit of 1 within 60 s is used up, so do not retry yet; it can run again in 60 s',
    ],
    [
      { limits: [{ max: 1, withinMs: 86_400_000 }] },
      'its limit of 1 within 24 h is used up, so do not retry yet; it can run again in 24 h',
    ],
    [
      { notAfter: [{ tool: 'pay', withinMs: 5_401_500 }] },
      "it is not allowed after 'pay' within 1 h 30 min 1.5 s, so do not retry yet",
    ],
    [
      { limits: [{ max: 1, since: ['read', '<user>'] }] },
      "its limit of 1 since 'read' or a user message is used up, so do not retry yet",
    ],
    [{ limits: [{ max: 9, sum: 'amount' }] }, 'it would go over its limit of 9 in total amount'],
    [{ limits: [{ max: 9, sum: 'price' }] }, 'its price must be a number, 0 or more'],
    [{ notAfter: ['pay'] }, "it is not allowed after 'pay', so do not retry"],
    [
      { notAfter: [{ tool: 'pay', since: ['read'] }] },
      "it is not allowed after 'pay' since 'read', so do not retry yet",
    ],
    [
      { notAfter: [{ anyOf: ['read', { tool: 'pay', withinMs: 60_000 }] }] },
      "it is not allowed after 'read' or 'pay' within 60 s, so do not retry yet",
    ],
    [
      { requires: [{ allOf: ['<user>', { anyOf: ['read', 'sign'] }] }] },
      "it needs a user message and ('read' or 'sign') first, so ask the user and wait for the answer",
    ],
    [{ checks: [() => 1] }, 'one of its checks did not pass'],
    [{ checks: [{ test: () => 'Too much.', hint: 'Ask.' }] }, 'Too much.; Ask.'],
    [{ checks: [() => JSON.parse('{')] }, 'one of its checks threw: SyntaxError'],
  ])('%j', async (rules, message) => {
    expect((await getLastViolation(rules, createPayCall(5), createPayCall(5))).message).toContain(
      `'pay' was refused; ${message} (toolroute@`,
    );
  });

  it('whether the call in doubt is a prerequisite or an earlier attempt', async () => {
    const output = { error: 'not found' };
    const unmet = await getLastViolation({ requires: ['read'] }, { tool: 'read', output }, 'pay');
    expect(unmet.message).toContain("'pay' was refused; its prerequisite is in doubt; it needs a success of 'read'");
    const repeated = await getLastViolation({ maxCalls: 1 }, { tool: 'pay', output }, 'pay');
    expect(repeated.message).toContain("'pay' was refused; an earlier call is in doubt: it may or may not have taken");
  });

  it('each tool that is legal instead', async () => {
    const run = createTestPolicy({ read: {}, pay: { nextAllowed: ['ship'] }, ship: { nextAllowed: [] } }).createRun();
    await runSteps(run, 'ship');
    expect(run.violations[0]?.message).toContain('legal next: [pay, read]');
  });
});

describe('the rules of a violation', () => {
  const getRuleIds = async (...args) => (await getLastViolation(...args)).rules.map(({ id }) => id);

  it('have ids derived from their definitions, numbered where those would repeat', async () => {
    const rules = { checks: [() => false, () => false], limits: [{ max: 1, sum: 'amount', since: ['read'] }] };
    expect(await getRuleIds(rules, createPayCall(5))).toEqual(['pay.limit.amount.read', 'pay.check', 'pay.check.2']);
  });

  it('come in a fixed order of reasons', async () => {
    const rules = { checks: [() => false], limits: [{ max: 0 }], notAfter: ['sign'], requires: ['read'] };
    expect(await getRuleIds(rules, 'sign', 'pay')).toEqual([
      'pay.requires.read',
      'pay.notAfter.sign',
      'pay.limit',
      'pay.check',
    ]);
  });

  it('list a rule once, though it is broken when the call is made and when it starts', async () => {
    expect(await getRuleIds({ mode: 'warn', maxCalls: 1 }, 'pay', 'pay')).toEqual(['pay.maxCalls']);
  });

  it("take a case's mode, or else its tool's", async () => {
    const broken = { when: () => true, requires: ['read'] };
    const { rules } = await getLastViolation(
      { mode: 'warn', cases: { a: { ...broken, mode: 'ask' }, b: broken } },
      'pay',
    );
    expect(rules.map(({ mode }) => mode)).toEqual(['ask', 'warn']);
  });

  it('name a required tool that only failed', async () => {
    const run = createTestPolicy({ pay: { required: true } }).createRun();
    await runSteps(run, { tool: 'pay', output: { isError: true } });
    expect(run.finish()).toMatchObject([{ rules: [{ id: 'pay.required', reason: 'incomplete', mode: 'warn' }] }]);
  });
});
