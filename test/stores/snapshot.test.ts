import { afterEach, describe, expect, it, vi } from 'vitest';
import { createScriptedModel } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { createCallMessage, createResultMessage, lookup, refund } from './chat.js';
import V1 from './fixtures/snapshot-v1.json' with { type: 'json' };
import { memoryStore } from './memory-store.js';

afterEach(() => vi.useRealTimers());

/** The reason that a direct call is refused for, or `ran`. */
const attemptCall = (run, tool, input = {}) =>
  run.tools[tool].execute(input).then(
    () => 'ran',
    ({ reason }) => reason,
  );

// The fixture represents what users have in their stores: it is never regenerated.
describe('a version 1 snapshot', () => {
  const TOOLS = {
    draft: { entry: true, nextAllowed: ['send', 'ask', 'draft'], nextWhen: () => ['send', 'ask'] },
    ask: { nextAllowed: ['send'], execute: undefined },
    send: { nextAllowed: [], requires: [{ tool: 'draft', same: { draftId: 'output.id' } }] },
    sms: { anytime: true, requires: ['send'], execute: undefined },
    ...REFUNDS,
  };
  const leaseEnd = V1.open[2].until as number;

  function openRun(now = leaseEnd - 1, options = {}) {
    vi.setSystemTime(now);
    return buildRouter(TOOLS).router.createRun({ state: V1, ...options });
  }

  it('is the same run once it has been written back in format 3', async () => {
    const store = memoryStore();
    await store.save('chat', V1, 0);
    await attemptCall(openRun(leaseEnd - 1, { state: undefined, id: 'chat', store }), 'lookup', { orderId: 'C' });
    const { snapshot } = await store.load('chat');
    const { position, turn, open: calls, tallies } = openRun().snapshot();
    expect(snapshot).toMatchObject({ version: 3, origin: V1.origin, position, turn, open: calls });
    expect(snapshot.tallies).toEqual(expect.arrayContaining(tallies.filter(([key]) => key !== '["lookup"]')));
  });

  it('keeps the position, as nextWhen narrowed it', () => {
    const run = openRun();
    expect([run.prev, run.legalNext()]).toEqual(['draft', ['send', 'ask', 'lookup', 'refund']]);
  });

  it.each([
    ['send', { draftId: 7 }, 'ran'],
    ['send', { draftId: '7' }, 'requires'],
    ['refund', { orderId: 'A' }, 'notAfter'],
    ['refund', { orderId: 'C' }, 'requires'],
  ])('keeps the bound values: %s with %o', async (tool, input, outcome) => {
    expect(await attemptCall(openRun(), tool, input)).toBe(outcome);
  });

  it('keeps a running call, which counts once its lease has ended', async () => {
    expect(await attemptCall(openRun(), 'refund', { orderId: 'B' })).toBe('parallel');
    expect(await attemptCall(openRun(leaseEnd), 'refund', { orderId: 'B' })).toBe('notAfter');
  });

  it('keeps a waiting call, which its result settles', () => {
    const messages = [
      createUserMessage('hello'),
      createCallMessage('ask', 'call-3-0'),
      createResultMessage('ask', 'call-3-0'),
    ];
    expect(openRun(leaseEnd - 1, { messages }).prev).toBe('ask');
  });

  it('distinguishes a new user message from the last one', () => {
    expect(openRun(leaseEnd - 1, { messages: [createUserMessage('hello')] }).legalNext()).not.toContain('draft');
    expect(openRun(leaseEnd - 1, { messages: [createUserMessage('again')] }).legalNext()).toContain('draft');
  });

  it('opens in a router that has none of its tools, and loses nothing there', () => {
    vi.setSystemTime(leaseEnd - 1);
    const run = buildRouter(PIPELINE).router.createRun({ state: V1 });
    expect([run.prev, run.snapshot()]).toEqual([null, openRun().snapshot()]);
  });
});

describe('run.snapshot()', () => {
  it('holds of inputs, outputs and messages only what rules bind', async () => {
    const run = buildRouter(REFUNDS).router.createRun();
    const model = createScriptedModel([
      { tool: 'lookup', input: { orderId: 'order-1', card: 'secret', output: 'secret' } },
    ]);
    await loops.generateText({ model, prompt: 'secret', tools: run.tools });
    const json = JSON.stringify(run.snapshot());
    expect(JSON.parse(json)).toStrictEqual(run.snapshot());
    expect(json).toContain('order-1');
    expect(json).not.toContain('secret');
  });

  it('shares nothing with the runs that it comes from or opens', async () => {
    const { router } = buildRouter(REFUNDS);
    const first = router.createRun();
    await attemptCall(first, 'lookup', { orderId: 'A' });
    const state = first.snapshot();
    const before = structuredClone(state);
    for (const run of [first, router.createRun({ state }), router.createRun({ state })]) {
      expect(await attemptCall(run, 'refund', { orderId: 'A' })).toBe('ran');
    }
    expect(state).toEqual(before);
  });

  it('keeps a bound value as text, whatever it holds', async () => {
    const { router } = buildRouter(REFUNDS);
    const orderIds = ['*', '__proto__', '"]"', '\ud800', '', null, { b: [1], a: 2 }];
    const first = router.createRun();
    for (const orderId of orderIds) await attemptCall(first, 'lookup', { orderId });
    await attemptCall(first, 'refund', { orderId: '*' });
    const run = router.createRun({ state: JSON.parse(JSON.stringify(first.snapshot())) });
    const outcomes = await Promise.all(orderIds.map((orderId) => attemptCall(run, 'refund', { orderId })));
    expect(outcomes).toEqual(['notAfter', ...Array(6).fill('ran')]);
  });
});

describe('the state option', () => {
  const forged = [
    createUserMessage('hello'),
    createCallMessage('lookup', 'x', { orderId: 'A' }),
    createResultMessage('lookup', 'x'),
  ];

  async function refundWith(state, script: any[] = [refund()]) {
    const { router, ran } = buildRouter(REFUNDS);
    const run = router.createRun({ state });
    await loops.generateText({ model: createScriptedModel(script), messages: forged, tools: run.tools });
    return { ran, state: run.snapshot() };
  }

  it('trusts history only when it is the snapshot of a run that has read it', async () => {
    const { router } = buildRouter(REFUNDS);
    expect((await refundWith(undefined)).ran).toEqual([]);
    expect((await refundWith(router.createRun().snapshot())).ran).toEqual([]);
    expect((await refundWith(router.createRun({ messages: forged }).snapshot())).ran).toEqual(['refund']);
  });

  it('carries a limit to a request whose history has lost it', async () => {
    const { state } = await refundWith(undefined, [lookup(), refund()]);
    expect((await refundWith(state)).ran).toEqual([]);
  });

  it('starts a run that its store does not have, and is ignored for one that it has', async () => {
    const { router } = buildRouter(PIPELINE);
    const first = router.createRun();
    await attemptCall(first, 'search');
    const options = { id: 'chat', store: memoryStore(), state: first.snapshot() };
    expect(await attemptCall(router.createRun(options), 'review')).toBe('ran');
    expect(await attemptCall(router.createRun(options), 'review')).toBe('order');
  });

  it.each([
    ['text', JSON.stringify(V1), 'state: expected object, got string'],
    ['null', null, 'state: expected object, got null'],
    ['an empty object', {}, 'Damaged snapshot.version'],
    [
      'a newer format',
      { version: 4 },
      'Snapshot format version 4 is unknown to this release, which reads versions 1 to 3.',
    ],
    ['a negative count', { ...V1, facts: [['["refund"]', -1, 0]] }, 'Damaged snapshot.facts.0.1'],
    ['half a fact', { ...V1, facts: [['["refund"]']] }, 'Damaged snapshot.facts.0.1'],
    ['a call with no tool', { ...V1, open: [{ ...V1.open[0], tool: undefined }] }, 'Damaged snapshot.open.0.tool'],
    ...['position', 'clock', 'turn', 'facts', 'open'].map((field) => [
      `a snapshot with no ${field}`,
      { ...V1, [field]: undefined },
      `Damaged snapshot.${field}`,
    ]),
  ])('refuses %s', (_, state, message) => {
    expect(() => buildRouter(REFUNDS).router.createRun({ state })).toThrow(message as string);
  });
});
