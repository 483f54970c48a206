// Each of these is a difference between the engine and the reference model that a random scenario once showed.

import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createPolicy, defineFacts } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';
import { aiSdk } from './hosts/ai-sdk.js';

const notes = defineFacts('notes');
const remember = (output, facts) => facts(notes).set('latest', output);

const resolveAfter = (ticks, output) => async () => {
  for (let index = 0; index < ticks; index++) await tick();
  return output;
};

const fail = () => Promise.reject(new Error('failed'));

/** A strict run of tools that are `anytime` unless they have successors. `step` returns each call's reason, or `ran`. */
function createStrictRun(tools) {
  const definitions = Object.entries<any>(tools).map(([name, it]) => ({ name, anytime: !it.nextAllowed, ...it }));
  const run: any = createPolicy(definitions as any, { strictMode: true, warn() {} }).createRun();
  async function step(...calls) {
    const current = run.step();
    const results = calls.map(([tool, input = {}, body = () => 'done']) => current.call(tool, input, body));
    return (await Promise.allSettled(results)).map((result: any) => result.reason?.reason ?? 'ran');
  }
  return { run, step };
}

it('counts a call once in a limit that its tool and its cases share', async () => {
  const limits = [{ id: 'budget', max: 2 }];
  const cases = { commit: { when: () => true, limits }, push: { when: () => true, limits } };
  for (const shell of [{ cases }, { cases, limits }]) {
    const { step } = createStrictRun({ shell });
    expect([await step(['shell']), await step(['shell'], ['shell'])]).toEqual([['ran'], ['ran', 'parallel']]);
  }
});

it.each(['warn', 'ask'])('keeps a tool in legalNext() out of order if its mode is %s', (mode) => {
  const { run } = createStrictRun({ search: { nextAllowed: ['commit'] }, commit: { nextAllowed: [], mode } });
  expect(run.legalNext()).toEqual(['search', 'commit']);
});

it('runs a call that has waited, though a later call of its step is still running', async () => {
  const { step } = createStrictRun({ read: { remember }, cancel: { checks: [() => true] } });
  expect(await step(['read'], ['cancel'], ['read', {}, resolveAfter(5, 'done')])).toEqual(['ran', 'ran', 'ran']);
});

it.each([
  ['pending', 'shipped', 'ran'],
  ['shipped', 'pending', 'check'],
])('checks a call by what came before it (%s), though a later call (%s) ended first', async (first, last, verdict) => {
  const isPending = (_input, facts) => facts(notes).get('latest') !== 'shipped';
  const { step } = createStrictRun({ read: { remember }, cancel: { checks: [isPending] } });
  expect((await step(['read', {}, resolveAfter(5, first)], ['cancel'], ['read', {}, () => last]))[1]).toBe(verdict);
  expect(await step(['cancel'])).toEqual([last === 'pending' ? 'ran' : 'check']);
});

it.each([0, 9])('lets no call of its own step unlock a call that waits, if that takes %i ticks', async (ticks) => {
  const requires = [{ anyOf: ['sign', { tool: 'test', since: ['edit'] }] }];
  const { step } = createStrictRun({ edit: {}, test: {}, sign: {}, commit: { requires } });
  await step(['test']);
  const sign = ['sign', {}, resolveAfter(ticks, 'done')];
  expect(await step(sign, ['edit', {}, resolveAfter(5, 'done')], ['commit'], sign)).toEqual([
    'ran',
    'ran',
    'requires',
    'ran',
  ]);
  expect(await step(['commit'])).toEqual(['ran']);
});

it.each([0, 9])(
  'keeps the capacity of a call that waits from a later, warned one that takes %i ticks',
  async (ticks) => {
    const limits = [{ id: 'budget', max: 1 }];
    const { step } = createStrictRun({
      quote: { nextAllowed: ['pay'], entry: true },
      pay: { nextAllowed: [], entry: true, limits },
      tip: { limits, mode: 'warn' },
    });
    expect(
      await step(['quote', {}, resolveAfter(5, 'done')], ['pay'], ['tip', {}, resolveAfter(ticks, 'done')]),
    ).toEqual(['ran', 'ran', 'ran']);
  },
);

it('leaves a budget that is exactly spent open to an amount of 0', async () => {
  const { step } = createStrictRun({ top_up: {}, pay: { limits: [{ max: 0.3, sum: 'amount', since: ['top_up'] }] } });
  const pay = (amount) => ['pay', { amount }];
  for (const call of [pay(0.1), ['top_up'], pay(0.2), pay(0.1)]) await step(call);
  expect(await step(pay(0), pay(0.1))).toEqual(['ran', 'limit']);
});

it('lets no missing value clear a restriction', async () => {
  const { step } = createStrictRun({
    unlock: {},
    pay: { limits: [{ max: 1, since: [{ tool: 'unlock', same: 'card' }] }] },
  });
  for (const tool of ['pay', 'unlock']) await step([tool]);
  expect(await step(['pay'])).toEqual(['limit']);
});

it('matches on the input of an attempt that has no output', async () => {
  const same = { user: 'input.user', draft: 'output.id' };
  const { step } = createStrictRun({
    save: { retryable: true },
    send: { notAfter: [{ tool: 'save', same, attempts: true }] },
  });
  await step(['save', { user: 'A' }, fail]);
  expect(await step(['send', { user: 'A' }], ['send', { user: 'B' }])).toEqual(['notAfter', 'ran']);
});

it('gives the first reason that applies, though it was found after a wait', async () => {
  const commit = { requires: [{ tool: 'test', since: ['edit'] }], maxCalls: 1, mode: 'warn' };
  const { run, step } = createStrictRun({ edit: {}, test: {}, commit });
  for (const tool of ['test', 'commit']) await step([tool]);
  await step(['edit'], ['commit']);
  expect(run.violations[0].rules.map(({ reason }) => reason)).toEqual(['requires', 'maxCalls']);
});

it('stays reopened when a call from before the user message is settled as a success', async () => {
  const { run, step } = createStrictRun({
    search: { nextAllowed: ['commit'] },
    commit: { nextAllowed: [], maxCalls: 2 },
  });
  await step(['search']);
  await step(['commit', {}, fail]);
  run.userMessage();
  await run.resolve(run.inDoubt[0], 'succeeded');
  expect([run.prev, run.legalNext()]).toEqual(['commit', ['search']]);
});

it.each(['succeeded', 'failed'])('makes nothing stale when an earlier call is settled as %s', async (outcome) => {
  const { run, step } = createStrictRun({
    edit: { maxCalls: 2 },
    test: {},
    commit: { requires: [{ tool: 'test', since: ['edit'] }] },
  });
  await step(['edit', {}, fail]);
  await step(['test']);
  await run.resolve(run.inDoubt[0], outcome);
  expect(await step(['commit'])).toEqual(['ran']);
});

it('blocks a call that cannot wait if any rule that has it wait blocks', async () => {
  const checks = [{ test: () => true, mode: 'warn' }, () => true];
  const step = createStrictRun({ read: { remember }, cancel: { checks } }).run.step();
  await (await step.add('read', {})).wait();
  await expect(step.call('cancel', {}, () => 'done')).rejects.toMatchObject({ reason: 'parallel', blocked: true });
});

describe('with retryWithinMs', () => {
  /** A stored run with a budget of 100. `startRefund` resolves to the call, or to the reason of its refusal. */
  function createRefundRun() {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const once = { same: 'orderId', retryWithinMs: 60_000 };
    const policy: any = createPolicy([{ name: 'refund', once, limits: [{ max: 100, sum: 'amount' }] }] as any, {
      strictMode: true,
      warn() {},
    });
    const store = memoryStore();
    const run = policy.createRun({ id: 'chat', store, leaseMs: 1000 });
    async function startRefund(orderId, amount) {
      const call = await run.step().add('refund', { orderId, amount });
      return call.start().then(
        () => call,
        ({ reason }) => reason,
      );
    }
    return { run, startRefund, listInDoubt: async () => (await policy.listInDoubt({ store })).calls };
  }

  it.each([
    ['is running', 0, 'parallel'],
    ['has outlived its lease', 2000, 'limit'],
  ])('counts a call once with a retry that %s, at the larger amount', async (_, elapsedMs, reason) => {
    const { startRefund } = createRefundRun();
    await (await startRefund('A', 60)).fail(new Error('timeout'));
    await startRefund('A', 50);
    vi.setSystemTime(Date.now() + elapsedMs);
    expect(await startRefund('B', 41)).toBe(reason);
    expect(await startRefund('B', 40)).toMatchObject({ status: 'running' });
  });

  it('settles the run when a retried call of listInDoubt is resolved', async () => {
    const { run, startRefund, listInDoubt } = createRefundRun();
    for (let attempt = 0; attempt < 2; attempt++) await (await startRefund('A', 60)).fail(new Error('timeout'));
    await run.resolve((await listInDoubt())[0], 'failed');
    expect([run.inDoubt, await listInDoubt()]).toEqual([[], []]);
  });
});

describe('a run that is read from messages', () => {
  /** Makes one call of each tool in one step. Every call is approved. Returns the tools that ran. */
  async function getExecutedTools(bindingMode, tools, strictMode) {
    const ran: string[] = [];
    const entries = Object.entries<any>(tools);
    const conversation = await aiSdk(bindingMode, 'generateText').open({
      definitions: entries.map(([name, { kind, ...rules }]) => ({ name, anytime: true, ...rules })),
      options: { strictMode, warn() {} },
      kinds: Object.fromEntries(entries.map(([name, { kind = 'plain' }]) => [name, kind])),
      execute: async (tool) => ran.push(tool),
    });
    const call = { input: {}, approved: true, invalid: false, output: {} };
    await conversation.turn([entries.map(([tool, { kind }]) => ({ ...call, id: tool, tool, kind }))]);
    return ran;
  }

  it('runs an approved call beside an illegal call of the client', async () => {
    const confirm = { kind: 'client', checks: [() => false], notAfter: ['pay'] };
    expect(await getExecutedTools('history alone', { confirm, pay: { kind: 'asking' } }, true)).toEqual(['pay']);
  });

  it('runs an approved call beside one that warn mode blocked because its tool was hidden', async () => {
    const confirm = { requires: ['pay'], notAfter: [{ tool: 'pay', mode: 'block' }] };
    expect(await getExecutedTools('guide() of the router', { confirm, pay: { kind: 'asking' } }, false)).toEqual([
      'pay',
    ]);
  });

  it('runs only the approved calls that a warned one has left capacity for', async () => {
    const limits = [{ id: 'budget', max: 2 }];
    const asking = { kind: 'asking', limits };
    const tools = { pay: asking, repay: asking, tip: { limits, mode: 'warn' } };
    expect(await getExecutedTools('history alone', tools, true)).toEqual(['tip', 'pay']);
  });

  it('takes an approval for no rule that was violated after it was requested', async () => {
    const book = { mode: 'ask', checks: [() => false], requires: [{ tool: '<user>', since: ['quote'] }] };
    expect(await getExecutedTools('history alone', { quote: {}, book }, true)).toEqual(['quote']);
  });
});
