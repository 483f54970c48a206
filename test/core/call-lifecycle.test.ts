import { describe, expect, it } from 'vitest';
import { memoryStore } from '../stores/memory-store.js';
import { createTestPolicy, runSteps } from './support.js';

const ONCE = { pay: { maxCalls: 1 } };
const ASK_TOOLS = { pay: { checks: [{ test: () => false, mode: 'ask' }] } };

const tryStart = (call, options?) =>
  call.start(options).then(
    () => 'ok',
    ({ reason, message }) => reason ?? message,
  );

async function leaveWaiting(run, tool = 'pay', id = 'call') {
  const call = await run.step().add(tool, {}, { id });
  await call.wait();
  return call;
}

describe('a call that was added', () => {
  it('shows its violation before it starts, and reports nothing for that', async () => {
    const run = createTestPolicy({ ...ASK_TOOLS, read: {}, ship: { requires: ['read'] } }).createRun();
    const step = run.step();
    const calls = await Promise.all(['read', 'pay', 'ship'].map((tool) => step.add(tool, {})));
    expect(calls.map(({ violation }) => violation?.blocked)).toEqual([undefined, false, true]);
    expect(run.violations).toEqual([]);
  });

  it('is evaluated against the stored state', async () => {
    const store = memoryStore();
    const openRun = () => createTestPolicy(ONCE).createRun({ id: 'chat', store });
    await runSteps(openRun(), 'pay');
    expect((await openRun().step().add('pay', {})).mode).toBe('block');
  });

  it('starts only once', async () => {
    const call = await createTestPolicy(ONCE).createRun().step().add('pay', {});
    await call.start();
    await expect(call.start()).rejects.toThrow("expected 'made' or 'waiting'");
  });

  it('ends only once', async () => {
    const call = await createTestPolicy(ONCE).createRun().step().add('pay', {});
    await call.run(() => 'paid');
    await call.fail(new Error('late'));
    expect(call.status).toBe('ended');
  });

  it.each([
    ['running', () => {}],
    ['doubt', (call) => call.fail(new Error('reset'))],
    ['doubt', (call) => call.fail(new DOMException('slow', 'TimeoutError'))],
  ])('that has started can no longer be dropped or made to wait: %s', async (status, finish) => {
    const run = createTestPolicy(ONCE).createRun();
    const call = await run.step().add('pay', {});
    await call.start();
    await finish(call);
    await call.wait();
    call.drop();
    expect([call.status, run.snapshot().open.length]).toEqual([status, 1]);
  });

  it('is blocked for its violation, also when its signal has fired', async () => {
    const run = createTestPolicy(ASK_TOOLS).createRun({ id: 'chat', store: memoryStore() });
    expect(await tryStart(await run.step().add('pay', {}), { signal: AbortSignal.abort() })).toBe('check');
  });

  it('runs no body if its signal fires while the store is written', async () => {
    const [memory, controller] = [memoryStore(), new AbortController()];
    const store = { ...memory, save: (...args) => memory.save(...args).finally(() => controller.abort()) };
    const call = await createTestPolicy(ONCE).createRun({ id: 'chat', store }).step().add('pay', {});
    await expect(call.start({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  });

  it('passes through if its tool is outside the policy', async () => {
    const run = createTestPolicy(ONCE).createRun();
    const call = await run.step().add('clock', {});
    expect([call.status, await call.run(() => 'noon'), run.snapshot().open]).toEqual(['made', 'noon', []]);
  });
});

describe('a call that waits', () => {
  it('can be started by the same request, and is reported once', async () => {
    const run = createTestPolicy(ASK_TOOLS).createRun();
    expect(await tryStart(await leaveWaiting(run), { approved: true })).toBe('ok');
    expect(run.violations).toMatchObject([{ blocked: false }]);
  });

  it('is not reported again by the request that resumes it', async () => {
    const run = createTestPolicy(ASK_TOOLS).createRun();
    await leaveWaiting(run);
    const call = await run.step().resume('pay', {}, { id: 'call' });
    await call.run(() => 'paid', { approved: true });
    expect([run.violations.length, run.snapshot().open]).toEqual([1, []]);
  });

  it.each([
    ['deny', 'limit'],
    ['drop', 'ok'],
  ])('is closed by %s in a later request, after which an attempt is: %s', async (close, expected) => {
    const run = createTestPolicy({ pay: { limits: [{ max: 1, attempts: true }] } }).createRun();
    await leaveWaiting(run);
    const call = await run.step().resume('pay', {}, { id: 'call' });
    await call[close]();
    expect([call.status, run.snapshot().open, await runSteps(run, 'pay')]).toEqual(['ended', [], expected]);
  });

  it('counts toward no limit and makes nothing stale if it is denied', async () => {
    const tools = { ...ONCE, read: {}, ship: { requires: [{ tool: 'read', since: ['pay'] }] } };
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, 'read');
    await (await leaveWaiting(run)).deny();
    expect(await runSteps(run, 'ship', 'pay')).toBe('ok ok');
  });

  it('still counts if it is denied after it has started', async () => {
    const run = createTestPolicy(ONCE).createRun();
    const asked = await leaveWaiting(run);
    await asked.start();
    await asked.deny();
    expect(await runSteps(run, 'pay')).toBe('parallel');
  });

  it.each([
    ['another id', (step) => step.resume('pay', {}, { id: 'other' })],
    ['another tool', (step) => step.resume('read', {}, { id: 'call' })],
  ])('is not resumed by a call with %s', async (_, resume) => {
    const run = createTestPolicy({ ...ONCE, read: {} }).createRun();
    await leaveWaiting(run);
    await (await resume(run.step())).run(() => 'done');
    expect(run.snapshot().open).toMatchObject([{ tool: 'pay', id: 'call', status: 'waiting' }]);
  });

  it('is replaced by a new call with its id, which is evaluated again', async () => {
    const run = createTestPolicy({ read: {}, pay: { requires: [{ tool: 'read', mode: 'ask' }] } }).createRun();
    await leaveWaiting(run);
    await runSteps(run, 'read');
    expect((await run.step().add('pay', {}, { id: 'call' })).mode).toBeUndefined();
  });

  it('loses its approval at a new user message', async () => {
    const run = createTestPolicy(ASK_TOOLS).createRun();
    const asked = await leaveWaiting(run);
    await run.userMessage();
    expect(await tryStart(asked, { approved: true })).toBe('check');
  });
});
