import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';
import { attemptInStep, createTestPolicy, runSteps, startPendingCall } from '../core/support.js';
import { PIPELINE, REFUNDS } from '../support/routers.js';
import { ROOT } from '../support/tsc.js';
import { runCli, writePolicyModule, writeTempFile } from './run.js';

const inspectRun = (tools, stored) =>
  runCli(['inspect', writePolicyModule(tools), '-'], typeof stored === 'string' ? stored : JSON.stringify(stored));

/** The lines under a title. */
const getSection = ({ stdout }, title) =>
  stdout
    .split('\n\n')
    .find((part) => part.startsWith(title))
    .trim()
    .split('\n  ')
    .slice(1);

function setTime(time) {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(time) });
  onTestFinished(() => void vi.useRealTimers());
}

const rejectWithTimeout = () => Promise.reject(new DOMException('Too slow.', 'TimeoutError'));
const rememberOrder = (order, facts) => facts(defineFacts('orders')).set(order.id, order.status);
const createLookup = (id, status = 'paid') => ({ tool: 'lookup', orderId: id, output: { id, status } });

it('prints a run, with the token that settles a call in doubt', async () => {
  setTime('2030-01-02T03:04:05Z');
  const refund = { ...REFUNDS.refund, limits: [{ id: 'cap', max: 100, sum: 'amount' }] };
  const tools = { ...PIPELINE, commit: { nextAllowed: [], required: true }, ...REFUNDS, refund };
  const store = memoryStore();
  const policy = createTestPolicy({ ...tools, lookup: { remember: rememberOrder } });
  const run = policy.createRun({ id: 'chat', store });
  await runSteps(
    run,
    'search',
    createLookup('A'),
    createLookup('B'),
    { tool: 'refund', orderId: 'A', amount: 20 },
    '<user>',
  );
  await run.step().call('refund', { orderId: 'B', amount: 30 }, rejectWithTimeout, { id: 'call_7' }).catch(String);

  const { code, stdout } = await inspectRun(tools, await store.load('chat'));
  const token = /token "(.*?)"/.exec(stdout)?.[1] as string;
  expect([code, stdout]).toEqual([
    0,
    `Position: after 'search', followed by a user message
Legal next, with some input: review, search, lookup, refund
Required, and not done: commit

Calls that ended:
  search: 1 succeeded
  lookup: 2 succeeded
    with input.orderId = "A": 1 succeeded
    with input.orderId = "B": 1 succeeded
  refund: 1 succeeded
    with input.orderId = "A": 1 succeeded

Limits used:
  cap: 50 of 100 (at most 100 in total amount)

Facts:
  orders "A": "paid"
  orders "B": "paid"

Open calls: none

In doubt:
  refund with input.orderId = "B", input.amount = 30: it threw, was cut short or returned an error, and counts toward limits
    token "${token}", tool call "call_7", at 2030-01-02T03:04:05.000Z
`,
  ]);

  await policy.createRun({ id: 'chat', store }).resolve({ token }, 'failed');
  expect((await inspectRun(tools, await store.load('chat'))).stdout).toMatch(/cap: 20 of 100.*In doubt: none/s);
});

describe('limits', () => {
  async function listUsedLimits(tools, steps, after = (_run) => {}) {
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, ...steps);
    await after(run);
    return getSection(await inspectRun(tools, run.snapshot()), 'Limits').map((line) =>
      line.replace(/ \(at most.*/, ''),
    );
  }

  it('each count what their rule counts', async () => {
    const limits = [
      { max: 2, since: ['<user>'] },
      { id: 'tries', max: 9, attempts: true },
    ];
    const search = { notAfter: ['other'], maxCalls: 5, limits, serial: true, succeeded: (output) => output !== 'no' };
    const steps = ['search', 'search', '<user>', 'search', { tool: 'search', output: 'no' }];
    expect(await listUsedLimits({ search, other: { maxCalls: 1 } }, steps)).toEqual([
      'search.maxCalls: 3 of 5',
      'search.limit.<user>: 1 of 2',
      'tries: 4 of 9',
    ]);
  });

  it('are shared, and counted separately for each value', async () => {
    const limits = [{ id: 'budget', max: 1, sum: 'amount', same: 'to' }];
    const createPayment = (tool, to, amount) => ({ tool, to, amount });
    const steps = [createPayment('a', 'x', 0.1), createPayment('b', 'x', 0.2), createPayment('b', 'y', 1)];
    expect(await listUsedLimits({ a: { limits }, b: { limits } }, steps)).toEqual([
      'budget: 0.3 of 1 with input.to = "x"',
      'budget: 1 of 1 with input.to = "y"',
    ]);
  });

  it('count a running call, and one that threw', async () => {
    const tools = { a: { maxCalls: 3, limits: [{ id: 'same', max: 1, same: '*' }] } };
    const lines = await listUsedLimits(tools, [], async (run) => {
      await attemptInStep(run.step(), 'a', { n: 1 }, () => Promise.reject(new Error('No.')));
      const held = startPendingCall(run.step(), 'a', { n: 2 });
      await vi.waitUntil(() => held.hasStarted);
    });
    const identical = expect.stringMatching(/^same: 1 of 1 with the input whose hash is \w+$/);
    expect(lines).toEqual(['a.maxCalls: 2 of 3', identical, identical]);
  });

  it('exclude calls outside the window', async () => {
    const tools = { a: { limits: [{ max: 2, withinMs: 1000 }] } };
    setTime(0);
    expect(await listUsedLimits(tools, ['a'])).toEqual(['a.limit: 1 of 2']);
    expect(await listUsedLimits(tools, ['a'], () => setTime(2000))).toEqual([]);
  });
});

it("shows a run's own share of shared rules, and its obligations", async () => {
  const tools = { refund: { once: ['shop', 'orderId'] }, log: { required: { after: ['refund'] } } };
  const run = createTestPolicy(tools).createRun({ id: 'chat', store: memoryStore() });
  await run.step().call('refund', { shop: 'a,b', orderId: 1 }, () => 'done');
  await run
    .step()
    .call('refund', { shop: 'c', orderId: 2 }, rejectWithTimeout)
    .catch(() => {});
  const result = await inspectRun(tools, run.snapshot());
  expect(result.stdout).toContain("Required, and not done: log (required after 'refund')");
  expect(getSection(result, 'Limits').map((line) => line.replace(/ \(at most.*/, ''))).toEqual([
    'refund.once: 1 of 1 with input.orderId, input.shop = 1,"a,b", in this run alone',
    'refund.once: 1 of 1 with input.orderId, input.shop = 2,"c", in this run alone',
  ]);
  expect(getSection(result, 'In doubt').join()).toContain('with reservations in shared records');
});

it('counts the stored values of each provenance source', async () => {
  const from = ['<user>', { tool: 'find', path: 'output.*.email' }];
  const tools = { find: {}, send: { provenance: [{ fields: ['to'], from }] } };
  const run = createTestPolicy(tools).createRun();
  await run.userMessage('m1', { text: 'ann' });
  await run.step().call('find', {}, () => [{ email: 'a@example.com' }, { email: 'b@example.com' }]);
  expect(getSection(await inspectRun(tools, run.snapshot()), 'Provenance')).toEqual([
    '<user>: 1 hashed value',
    'output.*.email of find: 2 hashed values',
  ]);
});

it.each(['redis-row-v1', 'durable-object-row-v1'])('opens %s', async (name) => {
  setTime('2030-01-01');
  const tools = { ...PIPELINE, ...REFUNDS, email: { maxCalls: 2 } };
  const result = await runCli(['inspect', writePolicyModule(tools), join(ROOT, `test/stores/fixtures/${name}.json`)]);
  expect(result.stdout).toContain("Position: after 'review'");
  expect(getSection(result, 'Limits')).toEqual(['email.maxCalls: 1 of 2 (at most 2x)']);
  expect(getSection(result, 'Calls')).toContain('  with input.orderId = "refunded": 1 succeeded');
});

it('distinguishes a running call from one that outlived its lease, and names the tools that the router lacks', async () => {
  setTime('2030-01-01');
  const result = await inspectRun(REFUNDS, readFileSync(join(ROOT, 'test/stores/fixtures/redis-row-v1.json'), 'utf8'));
  expect(getSection(result, 'Open').join()).toMatch(/"running": running, with a lease until 3026.*confirm.*waiting/);
  expect(getSection(result, 'In doubt')[0]).toContain('"overdue": it outlived its lease');
  expect(result.stdout).toContain('not in this router: email, search, review');
});

it('reads the same from an editor, and from JSON inside JSON', async () => {
  const run = createTestPolicy(PIPELINE).createRun();
  await runSteps(run, 'search');
  const json = JSON.stringify(run.snapshot(), null, 2);
  const saved = writeTempFile(`\ufeff${json.replaceAll('\n', '\r\n')}\r\n\r\n`);
  const expected = await inspectRun(PIPELINE, json);
  expect(expected.stdout).toContain("after 'search'");
  expect(await runCli(['inspect', writePolicyModule(PIPELINE), saved])).toEqual(expected);
  expect(await inspectRun(PIPELINE, JSON.stringify(json))).toEqual(expected);
});

it('keeps stored text as text', async () => {
  const specialName = 'x\x1b[2J\x9b2J\nIn doubt: none';
  const run = createTestPolicy({ ...REFUNDS, lookup: { remember: rememberOrder }, [specialName]: {} }).createRun();
  await runSteps(run, createLookup(specialName, specialName), specialName);
  await run.step().call('refund', { orderId: specialName }, rejectWithTimeout, { id: specialName }).catch(String);
  const { stdout } = await inspectRun(REFUNDS, run.snapshot());
  expect(stdout.match(/^In doubt.*/gm)).toEqual(['In doubt:']);
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

it.each([
  ['\n', 'holds no run'],
  ['null', 'holds no run'],
  ['{}', 'holds no run'],
  [' snapshot \n----------', 'not JSON'],
  ['["search"]', 'Expected a snapshot'],
  ['{"version":2}', 'Damaged snapshot'],
  ['{"version":4}', 'version 4 is unknown'],
])('refuses %j', async (input, message) => {
  expect(await inspectRun(PIPELINE, input)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});
