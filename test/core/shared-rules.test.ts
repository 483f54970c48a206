import { afterEach, describe, expect, it, vi } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';
import { sleep } from '../support/routers.js';
import { createTestPolicy, FAILED, runSteps, startPendingCall } from './support.js';

afterEach(() => vi.useRealTimers());

const HOUR_MS = 3_600_000;
const BUDGET = { id: 'budget', max: 100, sum: 'amount', withinMs: HOUR_MS, per: 'customer' };
const createRefundCall = (orderId, amount = 10, fields = {}) => ({ tool: 'refund', orderId, amount, ...fields });
const rejectWithTimeout = () => Promise.reject(new Error('socket hang up'));

function createFixture(rules, options = {}, otherTools = {}) {
  const policy = createTestPolicy({ refund: rules, ...otherTools }, options);
  const store = memoryStore();
  let chatCount = 0;
  const openRun = (id = `chat-${++chatCount}`, customer = 'c1', more = {}) =>
    policy.createRun({ id, store, keys: { customer }, ...more });
  const idempotencyKeys: string[] = [];
  /** Resolves to the output or the error of one refund. */
  const call = (run, input, body = () => 'refunded') =>
    run
      .step()
      .call('refund', input, ({ idempotencyKey }) => idempotencyKeys.push(idempotencyKey) && body())
      .catch((error) => error);
  const listInDoubt = async () => (await policy.listInDoubt({ store })).calls;
  return { policy, store, openRun, call, idempotencyKeys, listInDoubt };
}

describe('once', () => {
  it('blocks a second conversation, in warn mode too, and survives reset() and delete()', async () => {
    const { openRun } = createFixture({ once: 'orderId', mode: 'warn' }, { strictMode: false });
    const first = openRun();
    await runSteps(first, createRefundCall('A'));
    expect(await runSteps(openRun(), createRefundCall('A'), createRefundCall('B'))).toBe('once ok');
    await first.reset();
    expect(await runSteps(first, createRefundCall('A'))).toBe('once');
    await first.delete();
    expect(await runSteps(openRun(), createRefundCall('A'))).toBe('once');
  });

  it('refuses a missing or null value', async () => {
    expect(
      await runSteps(createFixture({ once: 'orderId' }).openRun(), createRefundCall(undefined), createRefundCall(null)),
    ).toBe('once once');
  });

  it('counts each combination of fields, and each value of `per`, separately', async () => {
    const { openRun } = createFixture({ once: { same: ['orderId', 'amount'], per: 'customer' } });
    expect(
      await runSteps(openRun(), createRefundCall('A', 1), createRefundCall('A', 2), createRefundCall('A', 1)),
    ).toBe('ok ok once');
    expect(await runSteps(openRun('other', 'c2'), createRefundCall('A', 1))).toBe('ok');
  });

  it('counts two customers of one conversation separately', async () => {
    const { openRun } = createFixture({ once: { same: 'orderId', per: 'customer' } });
    const verdicts = [];
    for (const customer of ['c1', 'c2', 'c2', 'c1'])
      verdicts.push(await runSteps(openRun('group', customer), createRefundCall('A')));
    expect(verdicts).toEqual(['ok', 'ok', 'once', 'once']);
  });

  it('is `parallel` while the first call runs, and is released with a new key if that has no effect', async () => {
    const { openRun, call, idempotencyKeys } = createFixture({
      once: 'orderId',
      succeeded: (output) => output !== 'declined',
    });
    const { promise, resolve } = Promise.withResolvers();
    const first = call(openRun(), createRefundCall('A'), () => promise);
    await sleep();
    expect(await runSteps(openRun(), createRefundCall('A'))).toBe('parallel');
    resolve('declined');
    await first;
    expect(await call(openRun(), createRefundCall('A'))).toBe('refunded');
    expect(new Set(idempotencyKeys).size).toBe(2);
  });

  it('sends the result only to the model, with the same keys and no other failure', async () => {
    const rules = {
      once: { same: 'orderId', describeResult: (id) => `Refund ${id} was issued` },
      checks: [({ amount }) => amount < 50],
    };
    const { openRun, call, policy } = createFixture(rules);
    await call(openRun('first'), createRefundCall('A'), () => 're_1');
    const second = openRun();
    const refusals = [
      await call(openRun('first'), createRefundCall('A')),
      await call(second, createRefundCall('A')),
      await call(openRun(undefined, 'c2'), createRefundCall('A')),
      await call(openRun(), createRefundCall('A', 60)),
    ];
    expect(refusals.map(({ message }) => message.includes('Refund re_1 was issued'))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(JSON.stringify([policy.warnings, second.violations])).not.toContain('re_1');
  });

  it.each([
    [{ once: 'orderId', retryable: true }, 'retryWithinMs'],
    [{ once: [] }, 'one or more input fields'],
    [{ once: { same: 'orderId', pre: 'tenant' } }, 'once.pre is unknown'],
    [{ cases: { big: { when: () => true, once: 'orderId' } } }, 'cases.big.once is unknown'],
    [{ limits: [{ max: 1, per: 'global' }] }, 'needs an `id`'],
    [{ limits: [{ id: 'cap', max: 1, per: 'global', since: ['<user>'] }] }, 'takes no `since`'],
    [{ limits: [{ id: 'cap', max: 1, per: [] }] }, "expected 'global', or names"],
  ])('rejects %j', (rules, message) => {
    expect(() => createTestPolicy({ refund: rules })).toThrow(message);
  });
});

describe('a shared rule that lacks', () => {
  it.each([
    ['a store', { once: 'orderId' }, {}, '`sharedStore`'],
    ['a key', { limits: [BUDGET] }, { sharedStore: memoryStore(), keys: { tenant: 't' } }, 'keys.customer'],
  ])('%s fails with the fix', async (_, rules, options, message) => {
    expect(await runSteps(createTestPolicy({ refund: rules }).createRun(options), createRefundCall('A'))).toContain(
      message,
    );
  });

  it('a store is logged, and the call runs, if its mode is warn', async () => {
    const policy = createTestPolicy({ refund: { once: { same: 'orderId', mode: 'warn' } } });
    expect(await runSteps(policy.createRun(), createRefundCall('A'))).toBe('ok');
    expect(policy.warnings).toEqual([expect.stringContaining('needs a store')]);
  });
});

describe('a limit with per', () => {
  it('takes all reservations or none, and says how long to wait', async () => {
    vi.useFakeTimers({ now: 100 * HOUR_MS });
    const { openRun, call } = createFixture({ once: 'orderId', limits: [BUDGET] });
    await runSteps(openRun(), createRefundCall('A', 80));
    vi.advanceTimersByTime(HOUR_MS / 2);
    const refusal = await call(openRun(), createRefundCall('B', 30));
    expect(refusal).toMatchObject({
      reason: 'limit',
      retryAfterMs: HOUR_MS / 2,
      message: expect.stringContaining('in 1800 s'),
    });
    expect((await call(openRun(), createRefundCall('B', 101))).retryAfterMs).toBeUndefined();
    vi.advanceTimersByTime(HOUR_MS / 2 - 1);
    expect(await runSteps(openRun(), createRefundCall('B', 30))).toBe('limit');
    vi.advanceTimersByTime(1);
    expect(await runSteps(openRun(), createRefundCall('B', 30))).toBe('ok');
  });

  it('can warn at one amount and block at another with one id', async () => {
    const { openRun, policy } = createFixture({ limits: [{ ...BUDGET, max: 50, mode: 'warn' }, BUDGET] });
    expect([
      await runSteps(openRun(), createRefundCall('A', 60)),
      await runSteps(openRun(), createRefundCall('B', 40), createRefundCall('C', 1)),
    ]).toEqual(['ok', 'ok limit']);
    expect(policy.warnings).toHaveLength(3);
  });

  it('reserves nothing while a person is asked, and counts the approved call', async () => {
    const { openRun } = createFixture({ limits: [{ ...BUDGET, mode: 'ask' }] });
    await runSteps(openRun(), createRefundCall('A', 60));
    const asked = await openRun('asked').step().add('refund', createRefundCall('B', 60), { id: 'c1' });
    await asked.wait();
    expect([asked.mode, await runSteps(openRun(), createRefundCall('C', 30))]).toEqual(['ask', 'ok']);
    const resumed = await openRun('asked').step().resume('refund', createRefundCall('B', 60), { id: 'c1' });
    expect(await resumed.run(() => 'refunded', { approved: true })).toBe('refunded');
    expect(await runSteps(openRun(), createRefundCall('D', 1))).toBe('limit');
  });

  it('counts a denied call under attempts', async () => {
    const { openRun } = createFixture({ limits: [{ id: 'tries', max: 1, attempts: true, per: 'global' }] });
    await (await openRun().step().add('refund', createRefundCall('A'))).deny();
    expect(await runSteps(openRun(), createRefundCall('B'))).toBe('limit');
  });

  it('counts a denied call once when its write is sent twice', async () => {
    const { openRun, store } = createFixture({ limits: [{ id: 'tries', max: 2, attempts: true, per: 'global' }] });
    const { append } = store.records;
    store.records.append = (...args) => append(...args).then(() => append(...args));
    await (await openRun().step().add('refund', createRefundCall('A'))).deny();
    expect(await runSteps(openRun(), createRefundCall('B'), createRefundCall('C'))).toBe('ok limit');
  });

  it('holds a call that throws after its lease for a whole window from then', async () => {
    vi.useFakeTimers();
    const { openRun, call } = createFixture({ limits: [BUDGET] });
    call(openRun(), createRefundCall('A', 70), () => sleep(HOUR_MS / 2).then(rejectWithTimeout));
    await vi.advanceTimersByTimeAsync(HOUR_MS * 1.4);
    expect(await runSteps(openRun(), createRefundCall('B', 31))).toBe('limit');
  });
});

describe('retryWithinMs', () => {
  const rules = {
    once: { same: 'orderId', retryWithinMs: HOUR_MS },
    limits: [{ ...BUDGET, withinMs: undefined }],
    maxCalls: 2,
    succeeded: (output) => output !== 'declined',
  };

  it.each(['first', 'second'])('gives the chat %s the same key, and counts the larger amount once', async (chat) => {
    const { openRun, call, idempotencyKeys, listInDoubt } = createFixture(rules);
    await call(openRun('first'), createRefundCall('A', 70), rejectWithTimeout);
    expect(await call(openRun(chat), createRefundCall('A', 60))).toBe('refunded');
    expect([new Set(idempotencyKeys).size, await listInDoubt()]).toEqual([1, []]);
    expect(
      await runSteps(openRun(chat), createRefundCall('A'), createRefundCall('B', 31), createRefundCall('B', 30)),
    ).toBe('once limit ok');
  });

  it('counts the larger amount once when a slow attempt and its retry both succeed', async () => {
    vi.useFakeTimers();
    const { openRun, call } = createFixture(rules);
    call(openRun(), createRefundCall('A', 40), () => sleep(400_000));
    await vi.advanceTimersByTimeAsync(350_000);
    call(openRun(), createRefundCall('A', 60), () => sleep(100_000));
    await vi.advanceTimersByTimeAsync(200_000);
    expect(await runSteps(openRun(), createRefundCall('B', 41), createRefundCall('B', 40))).toBe('limit ok');
  });

  it('keeps the key and the reservations when the retry has no effect', async () => {
    const { openRun, call, idempotencyKeys, listInDoubt } = createFixture(rules);
    await call(openRun('first'), createRefundCall('A', 70), rejectWithTimeout);
    await call(openRun('first'), createRefundCall('A', 70), () => 'declined');
    expect(await listInDoubt()).toMatchObject([{ runId: 'first', idempotencyKey: idempotencyKeys[0] }]);
    expect(await runSteps(openRun(), createRefundCall('B', 31))).toBe('limit');
    await call(openRun('first'), createRefundCall('A', 70));
    expect(idempotencyKeys).toEqual(Array(3).fill(idempotencyKeys[0]));
  });

  it('allows no retry with other keys, beside a running attempt, or later than that after the first attempt', async () => {
    vi.useFakeTimers();
    const { openRun, call } = createFixture(rules);
    await call(openRun(), createRefundCall('A'), rejectWithTimeout);
    expect(await call(openRun(undefined, 'c2'), createRefundCall('A'))).toMatchObject({
      reason: 'once',
      inDoubt: true,
    });
    await vi.advanceTimersByTimeAsync(HOUR_MS - 1000);
    const retry = startPendingCall(openRun().step(), 'refund', createRefundCall('A'));
    await vi.advanceTimersByTimeAsync(10);
    expect([retry.hasStarted, await runSteps(openRun(), createRefundCall('A'))]).toEqual([true, 'once']);
    await retry.finish({ isError: true });
    await vi.advanceTimersByTimeAsync(1000);
    expect(await runSteps(openRun(), createRefundCall('A'))).toBe('once');
  });

  it('allows no retry if the shared record has lost the key', async () => {
    const { openRun, call } = createFixture(rules);
    await call(openRun('first'), createRefundCall('A'), rejectWithTimeout);
    expect(await runSteps(openRun('first', 'c1', { sharedStore: memoryStore() }), createRefundCall('A'))).toBe('once');
  });
});

describe('resolve()', () => {
  const issued = defineFacts<string>('issued');
  const rules = {
    once: { same: 'orderId', describeResult: (id) => `Refund ${id}` },
    limits: [BUDGET],
    remember: (id, facts, { orderId }) => facts(issued).set(orderId, id),
  };

  it('settles the run and the records with an output, and needs no keys', async () => {
    const { openRun, call, policy, store, listInDoubt } = createFixture(rules);
    await call(openRun('first'), createRefundCall('A', 70), rejectWithTimeout);
    const [inDoubt] = await listInDoubt();
    expect(inDoubt).toMatchObject({
      runId: 'first',
      tool: 'refund',
      values: { 'input.orderId': 'A', 'input.amount': 70 },
    });
    const run = policy.createRun({ id: inDoubt.runId, store });
    await run.resolve(inDoubt, 'succeeded', { output: 're_1' });
    expect([run.inDoubt, await listInDoubt(), run.snapshot().facts]).toEqual([[], [], [['["issued","A"]', '"re_1"']]]);
    expect((await call(openRun(), createRefundCall('A'))).message).toContain('Refund re_1');
  });

  it('releases the records by a bare token when the run is gone, and does not create it', async () => {
    const { openRun, call, store, listInDoubt } = createFixture(rules);
    await call(openRun('first'), createRefundCall('A', 70), rejectWithTimeout);
    await openRun('first').delete();
    const [{ token }] = await listInDoubt();
    await openRun('first').resolve({ token }, 'failed');
    expect([await store.load('first'), await runSteps(openRun(), createRefundCall('A', 100))]).toEqual([
      undefined,
      'ok',
    ]);
    await expect(openRun('first').resolve({ token }, 'failed')).rejects.toThrow('not in doubt');
  });

  it("fails within the lease, and a later success overrides 'failed'", async () => {
    vi.useFakeTimers();
    const { openRun, call, store, listInDoubt } = createFixture({ ...rules, remember: undefined });
    const slow = startPendingCall(openRun('first').step(), 'refund', createRefundCall('A', 70));
    await vi.advanceTimersByTimeAsync(10);
    const [{ token }] = (await store.load('first')).snapshot.open;
    await expect(openRun('first').resolve({ token }, 'failed')).rejects.toThrow('running within its lease');
    await vi.advanceTimersByTimeAsync(300_000);
    await openRun('first').resolve((await listInDoubt())[0], 'failed');
    await slow.finish('re_1');
    expect(await runSteps(openRun(), createRefundCall('A'), createRefundCall('B', 31))).toBe('once limit');
    expect((await call(openRun(), createRefundCall('A'))).message).toContain('Refund re_1');
    expect(await runSteps(openRun('first', 'c1', { sharedStore: memoryStore() }), createRefundCall('A'))).toBe('once');
  });

  it('fails if a retry starts after it has read the record, and the retry keeps the key', async () => {
    const { openRun, call, store, listInDoubt, idempotencyKeys } = createFixture({
      once: { same: 'orderId', retryWithinMs: HOUR_MS },
    });
    await call(openRun(), createRefundCall('A'), rejectWithTimeout);
    const [inDoubt] = await listInDoubt();
    const { append } = store.records;
    const retryStarted = Promise.withResolvers<void>();
    store.records.append = async (key, events) => {
      if (events[0]?.includes('resolvedTokens')) {
        call(openRun(), createRefundCall('A'), () => new Promise(() => retryStarted.resolve()));
        await retryStarted.promise;
      }
      return append(key, events);
    };
    await expect(openRun(inDoubt.runId).resolve(inDoubt, 'failed')).rejects.toThrow('running within its lease');
    expect(idempotencyKeys).toEqual([inDoubt.idempotencyKey, inDoubt.idempotencyKey]);
  });

  it('finds every call through the pages of listInDoubt, once each', async () => {
    const { openRun, call, policy, store } = createFixture(rules);
    for (let index = 0; index < 45; index++)
      await call(openRun(), createRefundCall(`order-${index}`, 1), rejectWithTimeout);
    const orderIds = [];
    let cursor;
    do {
      const page = await policy.listInDoubt({ store, limit: 7, cursor });
      orderIds.push(...page.calls.map(({ values }) => values['input.orderId']));
      cursor = page.cursor;
    } while (cursor);
    expect([orderIds.length, new Set(orderIds).size]).toEqual([45, 45]);
  });
});

describe('Infinity', () => {
  it('as withinMs is no window', async () => {
    const { openRun } = createFixture({ once: { same: 'orderId', withinMs: Infinity } });
    expect([
      await runSteps(openRun(), createRefundCall('A'), createRefundCall('A')),
      await runSteps(openRun(), createRefundCall('A')),
    ]).toEqual(['ok once', 'once']);
  });

  it('as retryWithinMs lets a retry settle the record', async () => {
    const { openRun } = createFixture({ once: { same: 'orderId', retryWithinMs: Infinity } });
    expect(await runSteps(openRun(), createRefundCall('A', 10, FAILED), createRefundCall('A'))).toBe('ok ok');
    expect(await runSteps(openRun(), createRefundCall('A'))).toBe('once');
  });

  it('as max still counts', async () => {
    const { openRun, store } = createFixture({ limits: [{ ...BUDGET, max: Infinity }] });
    await runSteps(openRun(), createRefundCall('A', 100));
    const run = createTestPolicy({ refund: { limits: [BUDGET] } }).createRun({
      sharedStore: store,
      keys: { customer: 'c1' },
    });
    expect(await runSteps(run, createRefundCall('B'))).toBe('limit');
  });
});

it('call.end() without call.start() is an error under a shared rule, which has no reservation for it', async () => {
  const call = await createFixture({ once: 'orderId' }).openRun().step().add('refund', createRefundCall('A'));
  await expect(call.end('refunded')).rejects.toThrow("the shared rule 'refund.once' has no count of it");
});

describe('a resolution', () => {
  it("as 'succeeded' overrides one as 'failed' that reached only the shared record", async () => {
    const { openRun } = createFixture({ once: 'orderId' });
    const run = openRun('chat');
    await runSteps(run, createRefundCall('A', 10, FAILED));
    const [call] = run.inDoubt;
    await openRun().resolve(call, 'failed');
    await run.resolve(call, 'succeeded');
    expect([
      await runSteps(openRun('chat'), createRefundCall('A')),
      await runSteps(openRun(), createRefundCall('A')),
    ]).toEqual(['once', 'once']);
  });

  it('rejects if remember throws on its output, and can be repeated', async () => {
    const run = createFixture({ once: 'orderId', remember: (output) => output.refund.id }).openRun();
    await runSteps(run, createRefundCall('A', 10, FAILED));
    await expect(run.resolve(run.inDoubt[0], 'succeeded', { output: {} })).rejects.toThrow('remember() threw');
    await run.resolve(run.inDoubt[0], 'succeeded');
    expect(run.inDoubt).toEqual([]);
  });

  it('releases the records of a call whose start never reached its run', async () => {
    vi.useFakeTimers();
    const { openRun, store, listInDoubt } = createFixture({ once: 'orderId' });
    const save = vi.fn(() => new Promise(() => {})).mockImplementationOnce(store.save);
    const call = await openRun('chat', 'c1', { store: { ...store, save } })
      .step()
      .add('refund', createRefundCall('A'));
    await call.wait();
    void call.start();
    await vi.advanceTimersByTimeAsync(0);
    vi.setSystemTime(Date.now() + HOUR_MS);
    await openRun('chat').resolve((await listInDoubt())[0], 'failed');
    expect(await runSteps(openRun(), createRefundCall('A'))).toBe('ok');
  });
});

it('a run object that outlives its request sees a resolution by another process', async () => {
  const { openRun } = createFixture({ once: 'orderId' });
  const run = openRun('chat');
  await runSteps(run, createRefundCall('A', 10, FAILED));
  await openRun('chat').resolve(run.inDoubt[0], 'failed');
  expect(await runSteps(run, createRefundCall('A'))).toBe('ok');
});

describe('two tools with one id', () => {
  it.each([
    ['per', { limits: [BUDGET] }, { limits: [{ ...BUDGET, per: 'tenant' }] }],
    ['withinMs', { limits: [BUDGET] }, { limits: [{ ...BUDGET, withinMs: 1 }] }],
    ['attempts', { limits: [BUDGET] }, { limits: [{ ...BUDGET, attempts: true }] }],
    ['fields', { once: { id: 'item', same: ['order', 'sku'] } }, { once: { id: 'item', same: ['purchase', 'item'] } }],
  ])('are an error if they differ in %s, and so would not share a record', (_name, refund, credit) => {
    expect(() => createTestPolicy({ refund, credit })).toThrow('so both need the same `per`');
  });

  it("do not retry each other's calls, since their providers may differ", async () => {
    const once = { id: 'compensation', same: 'orderId', retryWithinMs: HOUR_MS };
    const { openRun } = createFixture({ once }, {}, { credit: { once } });
    await runSteps(openRun(), createRefundCall('A', 10, FAILED));
    expect(await runSteps(openRun(), { tool: 'credit', orderId: 'A' }, createRefundCall('A'))).toBe('once ok');
  });
});
