import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { memoryStore } from '../stores/memory-store.js';
import { sleep } from '../support/routers.js';
import { attemptInStep, createTestPolicy, runSteps, startPendingCall } from './support.js';

const orders = defineFacts<string>('orders');
const isPending = ({ id }, facts) => facts(orders).get(id) === 'pending' || 'Only a pending order.';
const TOOLS = {
  get: { remember: (status, facts, { id }) => facts(orders).set(id, status) },
  cancel: { checks: [isPending] },
};
const createGetCall = (output) => ({ tool: 'get', id: 'A', output });
const cancel = { tool: 'cancel', id: 'A' };

describe('a check', () => {
  it('uses the latest facts, sends the model its message, and hides no tool', async () => {
    const run = createTestPolicy(TOOLS).createRun();
    expect(await runSteps(run, cancel, createGetCall('pending'), cancel, createGetCall('sent'), cancel)).toBe(
      'check ok ok ok check',
    );
    expect([run.violations[0]?.message, run.legalNext()]).toEqual([
      expect.stringContaining('Only a pending order.'),
      ['get', 'cancel'],
    ]);
  });

  it('must pass at the start of its step, and again after the calls that it waits for', async () => {
    const run = createTestPolicy(TOOLS).createRun();
    expect(await runSteps(run, [createGetCall('pending'), cancel], [createGetCall('sent'), cancel])).toBe(
      'ok+check ok+check',
    );
  });

  it.each([
    ['false', () => false],
    ['something truthy', () => 1],
    ['a promise', async () => true],
    ['a throw', () => JSON.parse('{')],
    ['a write', (_, facts) => !!facts(orders).set('A', 'x')],
  ])('refuses with %s', async (_, test) => {
    expect(await runSteps(createTestPolicy({ a: { checks: [test] } }).createRun(), 'a')).toBe('check');
  });

  it.each([
    [async () => true, 'A rule must be synchronous.'],
    [(_, facts) => !!facts(orders).set('A', 'x'), 'Facts are read-only in a check.'],
    [() => JSON.parse('secret'), 'SyntaxError ('],
  ])('reports why it threw, without the message of a foreign error: %#', async (test, detail) => {
    const policy = createTestPolicy({ a: { checks: [test] } });
    await runSteps(policy.createRun(), 'a');
    expect(policy.warnings).toEqual([expect.stringContaining(`one of its checks threw: ${detail}`)]);
  });

  it('uses the facts from before its step, however often those have changed since', async () => {
    const step = createTestPolicy(TOOLS).createRun().step();
    for (let index = 0; index < 2; index++) await attemptInStep(step, 'get', createGetCall('pending'));
    expect(await attemptInStep(step, 'cancel', cancel)).toBe('check');
  });

  it.each([
    [(facts) => facts('orders'), 'facts() takes a table from defineFacts'],
    [() => defineFacts(), 'defineFacts name: expected string'],
  ])('reports an invalid table: %#', async (openTable, message) => {
    const policy = createTestPolicy({ a: { checks: [(_, facts) => !!openTable(facts)] } });
    await runSteps(policy.createRun(), 'a');
    expect(policy.warnings).toEqual([expect.stringContaining(message)]);
  });

  it("sees the server's facts over the run's, and they are never stored", async () => {
    const run = createTestPolicy(TOOLS).createRun({ facts: (facts) => facts(orders).set('A', 'pending') });
    expect(await runSteps(run, createGetCall('sent'), cancel)).toBe('ok ok');
    expect(JSON.stringify(run.snapshot())).not.toContain('pending');
  });
});

describe('remember', () => {
  it("runs in the model's order, whichever call ends first", async () => {
    const run = createTestPolicy(TOOLS).createRun();
    const step = run.step();
    const slow = startPendingCall(step, 'get', { id: 'A' });
    await attemptInStep(step, 'get', { id: 'A', output: 'sent' });
    await slow.finish('pending');
    expect(await runSteps(run, cancel)).toBe('check');
  });

  it.each([[new Date(0)], [undefined], [Number.NaN], [1n], [new Map()], [{ at: () => {} }], [[undefined]]])(
    'that writes %s keeps none of its writes, leaves the call in doubt and reports the cause',
    async (value) => {
      const remember = (_, facts) => facts(orders).set('A', 'pending').set('B', value);
      const policy = createTestPolicy({ ...TOOLS, get: { remember, maxCalls: 1 } });
      const run = policy.createRun();
      expect([await runSteps(run, 'get', cancel), run.inDoubt.length]).toEqual(['ok check', 1]);
      expect(policy.warnings[0]).toContain("A fact of 'orders' is not a JSON value");
    },
  );

  it('has a complete Map, isolated from other tables', async () => {
    const seen: unknown[] = [];
    function remember(_, facts) {
      const map = facts(orders);
      facts(defineFacts('other')).set('X', 1);
      seen.push([map.size, [...map], [...map.values()], map.delete('A'), map.has('A')]);
      map.clear();
      map.set('A', 'one').set('__proto__', 'two');
    }
    await runSteps(createTestPolicy({ a: { remember } }).createRun(), 'a', 'a');
    expect(seen).toEqual([
      [0, [], [], false, false],
      [
        2,
        [
          ['A', 'one'],
          ['__proto__', 'two'],
        ],
        ['one', 'two'],
        true,
        false,
      ],
    ]);
  });

  it('keeps nested JSON as it was given', async () => {
    const value = { rows: [{ id: 1, note: null }], bare: Object.create(null), left: undefined };
    const remember = (_, facts) => facts(orders).set('A', value);
    const run = createTestPolicy({ get: { remember } }).createRun();
    await runSteps(run, 'get');
    expect(run.snapshot().facts).toEqual([['["orders","A"]', '{"rows":[{"id":1,"note":null}],"bare":{}}']]);
  });

  it.each([
    ['a cycle', (map, list = [1]) => map.set('A', Object.assign(list, [1, list])), 'is not a JSON value'],
    ['a key that is no string', (map) => map.set(1, 'one'), "A key of 'orders' is not a string."],
  ])('refuses %s', async (_, write, message) => {
    const policy = createTestPolicy({ get: { remember: (_, facts) => write(facts(orders)) } });
    await runSteps(policy.createRun(), 'get');
    expect(policy.warnings).toEqual([expect.stringContaining(message)]);
  });

  it('deletes what it clears, immediately and in the snapshot', async () => {
    const seen: unknown[] = [];
    function remember(_, facts) {
      facts(orders).forEach((...entry) => void seen.push(entry.slice(0, 2)));
      facts(orders).clear();
      seen.push(facts(orders).size);
    }
    const run = createTestPolicy({ ...TOOLS, clear: { remember } }).createRun();
    await runSteps(run, createGetCall('sent'), 'clear');
    expect([seen, run.snapshot().facts]).toEqual([[['sent', 'A'], 0], []]);
  });

  it('is not given a result that failed', async () => {
    const run = createTestPolicy(TOOLS).createRun();
    expect(await runSteps(run, createGetCall('pending'), createGetCall({ isError: true }), cancel)).toBe('ok ok ok');
  });

  it("reads the server's facts", async () => {
    const remember = (_, facts) => facts(orders).set('A', facts(orders).get('B'));
    const run = createTestPolicy({ ...TOOLS, get: { remember } }).createRun({
      facts: (facts) => facts(orders).set('B', 'pending'),
    });
    expect(await runSteps(run, 'get', cancel)).toBe('ok ok');
  });

  it("runs in the model's order, whichever call is approved first", async () => {
    const run = createTestPolicy(TOOLS).createRun();
    const requestStep = run.step();
    for (const id of ['first', 'second']) await (await requestStep.add('get', { id: 'A' }, { id })).wait();
    const step = run.step();
    const second = await step.resume('get', { id: 'A' }, { id: 'second' });
    const first = await step.resume('get', { id: 'A' }, { id: 'first' });
    await Promise.all([second.run(() => 'sent'), first.run(() => 'pending')]);
    expect(await runSteps(run, cancel)).toBe('check');
  });

  it('loses no count when requests race', async () => {
    const count = defineFacts<number>('count');
    const remember = (_, facts) => facts(count).set('n', (facts(count).get('n') ?? 0) + 1);
    const policy = createTestPolicy({
      add: { remember },
      read: { checks: [(_, facts) => facts(count).get('n') === 12] },
    });
    const store = memoryStore();
    const openTable = () => policy.createRun({ id: 'chat', store });
    await Promise.all(Array.from({ length: 12 }, () => runSteps(openTable(), 'add')));
    expect(await runSteps(openTable(), 'read')).toBe('ok');
  });
});

describe('serial', () => {
  it('keeps calls with the same value from overlapping, and no others', async () => {
    const step = createTestPolicy({ edit: { serial: 'path' } })
      .createRun()
      .step();
    const calls = ['a', 'b', 'a'].map((path) => startPendingCall(step, 'edit', { path }));
    await sleep();
    expect(calls.map(({ hasStarted }) => hasStarted)).toEqual([true, true, false]);
    await calls[0].finish();
    expect(await calls[2].finish()).toBe('ok');
  });

  it('queues a large step in order', async () => {
    const step = createTestPolicy({ edit: { serial: true } })
      .createRun()
      .step();
    const order: number[] = [];
    const all = Array.from({ length: 200 }, (_, n) => n);
    await Promise.all(all.map((n) => step.call('edit', {}, async () => order.push(await n))));
    expect(order).toEqual(all);
  });

  it("refuses a call that would wait for another request's, or for the body that makes it", async () => {
    const policy = createTestPolicy({ edit: { serial: true } });
    const options = { id: 'chat', store: memoryStore() };
    startPendingCall(policy.createRun(options).step(), 'edit');
    await sleep();
    expect(await runSteps(policy.createRun(options), 'edit')).toBe('parallel');
    const run = policy.createRun();
    expect(await run.step().call('edit', {}, () => runSteps(run, 'edit'))).toBe('parallel');
  });
});
