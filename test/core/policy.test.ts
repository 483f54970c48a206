import { execFileSync } from 'node:child_process';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { createPolicy, ToolRouteViolation } from '../../src/core.js';
import { PIPELINE } from '../support/routers.js';
import { attemptInStep, createTestPolicy, runSteps } from './support.js';

describe('a step', () => {
  it("gives a body's output, or rejects with a violation and runs nothing", async () => {
    const run = createTestPolicy(PIPELINE).createRun();
    const body = vi.fn(() => 'found');
    expect(await run.step().call('search', {}, body)).toBe('found');
    const error = await run
      .step()
      .call('commit', {}, body, { id: 'call' })
      .catch((thrown) => thrown);
    expect([ToolRouteViolation.isInstance(error), error.toolCallId, body.mock.calls.length]).toEqual([true, 'call', 1]);
  });

  it('evaluates a call against its start, also when an earlier call has ended', async () => {
    const step = createTestPolicy({ a: {}, b: { requires: ['a'] }, c: { maxCalls: 1 } })
      .createRun()
      .step();
    const outcomes: string[] = [];
    for (const tool of ['a', 'b', 'c', 'c']) outcomes.push(await attemptInStep(step, tool));
    expect(outcomes).toEqual(['ok', 'requires', 'ok', 'parallel']);
  });

  it('passes a tool outside the policy through', async () => {
    expect(await runSteps(createTestPolicy(PIPELINE).createRun(), 'search', 'clock', 'review')).toBe('ok ok ok');
  });

  it('starts no body once its signal has fired, and counts nothing', async () => {
    const run = createTestPolicy({ pay: { maxCalls: 1 } }).createRun();
    const body = vi.fn();
    await expect(run.step().call('pay', {}, body, { signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
    expect([body.mock.calls, await runSteps(run, 'pay')]).toEqual([[], 'ok']);
  });

  it('has a split form, whose call is resumed by a later request', async () => {
    const policy = createTestPolicy({ fetch: {}, send: { maxCalls: 1, notAfter: [{ tool: 'fetch', mode: 'ask' }] } });
    const first = policy.createRun();
    await runSteps(first, 'fetch');
    const asked = await first.step().add('send', {}, { id: 'call' });
    await asked.wait();
    expect([asked.mode, asked.status]).toEqual(['ask', 'waiting']);

    const second = policy.createRun({ state: first.snapshot() });
    const call = await second.step().resume('send', {}, { id: 'call' });
    await call.start({ approved: true });
    await call.end('sent');
    expect([call.status, first.violations.length, await runSteps(second, 'send')]).toEqual(['ended', 1, 'maxCalls']);
  });
});

describe('a user message', () => {
  it('reopens the start, once for each id', async () => {
    const run = createTestPolicy({ a: { entry: true, nextAllowed: [] } }).createRun();
    const outcomes: string[] = [];
    for (const id of ['one', 'one', 'two']) outcomes.push(await run.userMessage(id).then(() => runSteps(run, 'a')));
    expect(outcomes).toEqual(['ok', 'order', 'ok']);
  });
});

describe('modes and ids', () => {
  const TOOLS = {
    login: {},
    pay: { mode: 'warn', maxCalls: 1, requires: [{ tool: 'login', mode: 'block', hint: 'Ask who they are.' }] },
  };

  it('lets the strictest rule decide, lists each, and includes its hint', async () => {
    const run = createTestPolicy({
      ...TOOLS,
      pay: { ...TOOLS.pay, checks: [{ id: 'sane', test: () => false }] },
    }).createRun();
    await runSteps(run, 'pay');
    expect(run.violations).toMatchObject([{ blocked: true, message: expect.stringContaining('Ask who they are.') }]);
    expect(run.violations[0]?.rules).toEqual([
      { id: 'pay.requires.login', reason: 'requires', mode: 'block' },
      { id: 'sane', reason: 'check', mode: 'warn' },
    ]);
  });

  it('runs a call that breaks only a rule that warns, and hides no tool for it', async () => {
    const run = createTestPolicy(TOOLS).createRun();
    expect([await runSteps(run, 'login', 'pay', 'pay'), run.legalNext()]).toEqual(['ok ok ok', ['login', 'pay']]);
    expect(run.violations).toMatchObject([{ reason: 'maxCalls', blocked: false }]);
  });

  it('counts a warned call toward a rule that blocks', async () => {
    const run = createTestPolicy({
      login: {},
      pay: { maxCalls: 1, requires: [{ tool: 'login', mode: 'warn' }] },
    }).createRun();
    expect(await runSteps(run, ['pay', 'pay'])).toBe('ok+parallel');
  });

  it('gives one warning for one illegal call in a step', async () => {
    const run = createTestPolicy(PIPELINE, { strictMode: false }).createRun();
    await runSteps(run, 'search', ['commit', 'review']);
    expect(run.violations.map(({ next }) => next)).toEqual(['commit']);
  });

  it('gives a call one reason, whether or not the earlier call of its step has ended', async () => {
    const run = createTestPolicy({ pay: { maxCalls: 1 } }, { strictMode: false }).createRun();
    await runSteps(run, ['pay', 'pay']);
    const warnRun = createTestPolicy({ pay: { maxCalls: 1 } }, { strictMode: false }).createRun();
    const step = warnRun.step();
    for (let index = 0; index < 2; index++) await attemptInStep(step, 'pay');
    expect([run, warnRun].map(({ violations }) => violations.map(({ reason }) => reason))).toEqual([
      ['parallel'],
      ['parallel'],
    ]);
  });

  it.each([
    ['is blocked after an illegal call in its step', 'block', ['tip'], ['tip', 'pay']],
    ['is warned of', 'warn', [], ['pay']],
    ['gets no warning beside an illegal call in its step', 'warn', ['tip'], ['tip']],
  ])('a call whose limit was exhausted while it waited %s', async (_, mode, earlier, reported) => {
    const tools = { pay: { mode, maxCalls: 1 }, tip: { limits: [{ max: 0 }] } };
    const run = createTestPolicy(tools, { strictMode: false }).createRun();
    const step = run.step();
    for (const tool of earlier) await attemptInStep(step, tool);
    const call = await step.add('pay', {});
    await runSteps(run, 'pay');
    await call.start().catch(() => {});
    expect(run.violations.map(({ next }) => next)).toEqual(reported);
  });

  it('blocks a rule that asks, where nobody can be asked', async () => {
    const run = createTestPolicy({ a: { mode: 'ask', maxCalls: 1 } }, { strictMode: false }).createRun();
    expect(await runSteps(run, 'a', 'a')).toBe('ok maxCalls');
  });

  it("gives the default log line the run's id, as text", async () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    await runSteps(createTestPolicy(PIPELINE, { warn: undefined }).createRun({ id: 'chat\n1' }), 'commit');
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/^ToolRouteViolation: .* run="chat\\n1"$/)]]);
  });
});

describe('a bad rule is an error that names its cause', () => {
  const inputSchema = z.object({ orderId: z.string() });
  it.each([
    [{ inputSchema, notAfter: [{ tool: 'a', same: 'order_id' }] }, "unknown field 'input.order_id' of tool 'a'"],
    [{ inputSchema: { type: 'object', properties: { id: {} } }, serial: 'path' }, "unknown field 'input.path'"],
    [{ inputSchema, limits: [{ max: 1, sum: 'amount' }] }, "unknown field 'input.amount'"],
    [{ limits: [{ max: 1.5 }] }, 'whole number'],
    [{ limits: [{ max: 1, sine: [] }] }, 'sine is unknown'],
    [{ limits: [{ max: 1, since: ['gone'] }] }, "unknown tool 'gone'"],
    [{ notAfter: [{ tool: 'b', mode: 'strict' }] }, 'expected block, ask, warn'],
    [{ checks: ['sane'] }, 'checks.0: expected function or object'],
    [{ limits: [{ id: 'shared', max: 1, same: 'orderId' }] }, "shares the limit 'shared'"],
    [{ limit: [] }, 'Did you mean limits?'],
    [{ mode: 'strict' }, 'expected block, ask, warn'],
    [{ notAfter: [{ allOf: [] }] }, 'allOf is empty'],
    [{ notAfter: ['a.gone'] }, "unknown tool 'a.gone'"],
    [{ notAfter: [{ tool: '<user>', same: 'id' }] }, 'same'],
    [{ requires: [{ tool: 'b', attempts: true }] }, 'only a success unlocks'],
    [{ checks: [{ id: 'x' }] }, 'test: expected function'],
    [{ cases: { x: { when: () => true, nextAllowed: [] } } }, 'nextAllowed is unknown'],
    [{ limits: [{ id: 'shared', max: 1, sum: 'amount' }] }, "shares the limit 'shared'"],
  ])('%j', (rules, message) => {
    expect(() => createTestPolicy({ a: rules, b: { limits: [{ id: 'shared', max: 1 }] } })).toThrow(message);
  });
});

describe('a bad argument is an error that names its cause', () => {
  const policy = createTestPolicy({ a: {} });
  it.each([
    ['Router options.name', () => createTestPolicy({ a: {} }, { name: 1 })],
    ['Router options.reopen', () => createTestPolicy({ a: {} }, { reopen: 'no' })],
    ['Pass a store, such as', () => policy.createRun({ id: 'chat', store: { query() {} } })],
    ["A user message's id", () => policy.createRun().userMessage(1)],
    [
      'Call options.abortSignal is unknown',
      () => policy.createRun().step().call('a', {}, vi.fn(), { abortSignal: {} }),
    ],
  ])('%s', (message, action) => expect(async () => action()).rejects.toThrow(message));
});

describe('a run starts', () => {
  it('at a tool that no other lists, wherever it is declared', () => {
    const tools = { review: { nextAllowed: ['review'] }, search: { nextAllowed: ['search', 'review'] } };
    expect(createTestPolicy(tools).createRun().legalNext()).toEqual(['search']);
  });

  it('at a tool that requires only a user message', async () => {
    expect(await runSteps(createTestPolicy({ a: { requires: ['<user>'] } }).createRun(), 'a', '<user>', 'a')).toBe(
      'requires ok',
    );
  });

  it('again for a user message that arrived while a call was running', async () => {
    const run = createTestPolicy(PIPELINE).createRun();
    const call = await run.step().add('search', {});
    await call.start();
    await run.userMessage();
    await call.end('found');
    expect(run.legalNext()).toEqual(['review', 'search']);
  });

  it('only once with reopen off', async () => {
    const run = createTestPolicy(PIPELINE, { reopen: false }).createRun();
    expect([await runSteps(run, 'search', '<user>', 'search'), run.legalNext()]).toEqual(['ok order', ['review']]);
  });
});

describe('violations', () => {
  it('are kept by a run up to a bound', async () => {
    const run = createPolicy([{ name: 'a', anytime: true, maxCalls: 1 }], { warn() {} }).createRun();
    for (let index = 0; index < 1100; index++) await run.step().call('a', {}, () => {}, { id: `${index}` });
    expect([run.violations.length, run.violations.at(-1)?.toolCallId]).toEqual([1000, '1099']);
  });

  it('do not keep their request in memory', () => {
    const program = `
      import { createPolicy } from './dist/core.js';
      const retained = [];
      const policy = createPolicy([{ name: 'a', anytime: true, checks: [() => false] }], { warn() {}, onViolation: (v) => retained.push(v) });
      async function request() {
        const input = { big: [] };
        await policy.createRun().step().call('a', input, () => input);
        return new WeakRef(input);
      }
      const input = await request();
      await new Promise((resolve) => setTimeout(resolve));
      gc();
      console.log(retained.length, input.deref());`;
    const printed = execFileSync(process.execPath, ['--expose-gc', '--input-type=module', '-e', program]);
    expect(`${printed}`).toBe('1 undefined\n');
  });
});
