import { describe, expect, it, vi } from 'vitest';
import { createPolicy } from '../../src/core.js';
import { MAX_SOURCE_VALUES } from '../../src/rules/provenance.js';
import { memoryStore } from '../../src/testing.js';
import { createSendPolicy, isAllowed, recordResult, reloadRun } from './fixture.js';

const [ANN, BOB] = ['ann@example.com', 'bob@example.com'];

const listWords = (count, prefix = 'w') => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

function createRunFactory(policy = createSendPolicy(), store = memoryStore()) {
  return async (currentPolicy = policy) => {
    const run = currentPolicy.createRun({ id: 'chat', store });
    await run.ready;
    return run;
  };
}

it('stores hashes and no text', async () => {
  const openRun = createRunFactory();
  const first = await openRun();
  await first.userMessage('m1', { text: `confidential ${BOB}` });
  await recordResult(first, 'searchContacts', [{ email: ANN }]);
  const second = await openRun();
  expect(await isAllowed(second, { to: [ANN, BOB] })).toBe(true);
  expect(JSON.stringify(second.snapshot())).not.toMatch(/confidential|example/);
});

it('stores nothing for a policy that reads no text', async () => {
  const run = createPolicy([{ name: 'send' }]).createRun({ state: undefined });
  await run.userMessage('m1', { text: BOB });
  expect(run.snapshot()).not.toHaveProperty('slices');
});

it('keeps the values of both requests, and a phrase, after a store conflict', async () => {
  const openRun = createRunFactory();
  const [first, second] = [await openRun(), await openRun()];
  await first.userMessage('m1', { text: 'one@example.com' });
  await recordResult(first, 'searchContacts', [{ email: ANN }]);
  await recordResult(second, 'searchContacts', [{ email: BOB }]);
  await second.userMessage('m2', { text: 'two@example.com and Jane Doe' });
  await first.userMessage('m3', { text: 'three@example.com' });
  expect(await isAllowed(second, { to: 'Jane Doe' })).toBe(true);
  const to = [ANN, BOB, 'one@example.com', 'two@example.com', 'three@example.com'];
  expect(await isAllowed(await openRun(), { to })).toBe(true);
});

it('takes a message that was given before the run had loaded', async () => {
  const [policy, store] = [createSendPolicy(), memoryStore()];
  await policy.createRun({ id: 'chat', store }).userMessage('m1', { text: ANN });
  await policy.createRun({ id: 'chat', store }).userMessage('m2', { text: BOB });
  expect(await isAllowed(policy.createRun({ id: 'chat', store }), { to: [ANN, BOB] })).toBe(true);
});

it('forgets every source on reset', async () => {
  const openRun = createRunFactory();
  const run = await openRun();
  await run.userMessage('m1', { text: BOB });
  await recordResult(run, 'searchContacts', [{ email: ANN }]);
  await run.reset();
  for (const current of [run, await openRun()]) {
    expect([await isAllowed(current, { to: ANN }), await isAllowed(current, { to: BOB })]).toEqual([false, false]);
  }
});

it('rejects a damaged slice list, and options of the wrong shape', () => {
  const policy = createSendPolicy();
  const run = policy.createRun();
  expect(() => policy.createRun({ state: { ...run.snapshot(), slices: [['key', 1]] } })).toThrow('Damaged snapshot');
  expect(() => run.userMessage('m1', { text: ['a'] })).toThrow('options.text: expected string');
  expect(() => run.userMessage('m1', BOB)).toThrow('expected object');
});

describe('after a deploy', () => {
  async function createStoredRun(rule) {
    const openRun = createRunFactory(createSendPolicy(rule));
    const run = await openRun();
    await run.userMessage('m1', { text: 'KeyA' });
    await recordResult(run, 'searchContacts', [{ email: 'KeyB', backup: 'KeyC' }]);
    return (nextRule) => openRun(createSendPolicy(nextRule));
  }

  it('keeps the values of an unchanged source', async () => {
    const deploy = await createStoredRun({});
    const run = await deploy({ from: ['<user>'], fields: ['bcc'], id: 'renamed' });
    expect([await isAllowed(run, { bcc: 'keya' }), await isAllowed(run, { bcc: 'keyb' })]).toEqual([true, false]);
  });

  it('drops the values of a changed path', async () => {
    const run = await (await createStoredRun({}))({ from: [{ tool: 'searchContacts', path: 'output.*.backup' }] });
    expect(await isAllowed(run, { to: 'keyb' })).toBe(false);
  });

  it('drops the values of a changed normalize, and reads the messages again', async () => {
    const run = await (await createStoredRun({}))({ normalize: (value) => value });
    expect([await isAllowed(run, { to: 'keya' }), await isAllowed(run, { to: 'keyb' })]).toEqual([false, false]);
    await run.userMessage('m1', { text: 'KeyA' });
    expect([await isAllowed(run, { to: 'keya' }), await isAllowed(run, { to: 'KeyA' })]).toEqual([false, true]);
  });

  it('detects a change in a function that normalize calls', async () => {
    const createRule = (helper) => ({ normalize: (value) => helper(value) });
    const deploy = await createStoredRun(createRule((value) => value.toLowerCase()));
    expect(await isAllowed(await deploy(createRule((value) => value.toLowerCase())), { to: 'keya' })).toBe(true);
    expect(await isAllowed(await deploy(createRule((value) => value)), { to: 'keya' })).toBe(false);
  });
});

it('keeps apart two rules whose normalize differs only in its closure', async () => {
  const createRule = (field, prefix) => ({
    fields: [field],
    from: ['<user>'],
    normalize: (value) => value.replace(prefix, ''),
  });
  const policy = createSendPolicy({}, [{ name: 'pay', provenance: [createRule('a', 'xx'), createRule('b', 'yy')] }]);
  const first = policy.createRun();
  await first.userMessage('m1', { text: 'xx1 yy2' });
  const run = reloadRun(policy, first);
  expect(await isAllowed(run, { a: '1', b: '2' }, 'pay')).toBe(true);
  expect([await isAllowed(run, { a: '2' }, 'pay'), await isAllowed(run, { b: '1' }, 'pay')]).toEqual([false, false]);
});

describe('the cap', () => {
  it('evicts the oldest values of one source only, and a repeated value is new again', async () => {
    const openRun = createRunFactory();
    const run = await openRun();
    await recordResult(run, 'searchContacts', [{ email: ANN }]);
    await run.userMessage('m1', { text: 'oldest repeated' });
    await run.userMessage('m2', { text: `repeated ${listWords(MAX_SOURCE_VALUES - 1).join(' ')}` });
    expect(await isAllowed(await openRun(), { to: [ANN, 'repeated', 'w0'] })).toBe(true);
    expect(await isAllowed(await openRun(), { to: 'oldest' })).toBe(false);
    await (await openRun()).userMessage('m3', { text: 'oldest repeated' });
    expect(await isAllowed(await openRun(), { to: 'oldest' })).toBe(true);
  });

  it("bounds a tool's values", async () => {
    const run = createSendPolicy().createRun();
    await recordResult(
      run,
      'searchContacts',
      listWords(MAX_SOURCE_VALUES + 1).map((email) => ({ email })),
    );
    expect([await isAllowed(run, { to: 'w0' }), await isAllowed(run, { to: 'w1' })]).toEqual([false, true]);
  });

  it('bounds the work and the snapshot for 1 MB, all of which counts while the request has it', async () => {
    const normalize = vi.fn((value) => value);
    const run = await createRunFactory(createSendPolicy({ normalize }))();
    await run.userMessage('m1', { text: `${BOB} ${listWords(150_000).join(' ')}` });
    expect(await isAllowed(run, { to: BOB })).toBe(true);
    expect(normalize.mock.calls.length).toBeLessThan(MAX_SOURCE_VALUES + 20);
    expect(JSON.stringify(run.snapshot()).length).toBeLessThan(75_000);
  });
});
