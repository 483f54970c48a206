import * as fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';
import { createPolicy } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';
import { oneOf, optional, record } from './arbitraries.js';
import { SharedModel } from './model/shared-model.js';
import { forAll } from './suite.js';

// The clock advances by whole seconds, and by 1 ms for each command. No duration is within 2% of a whole second.
const LEASE_MS = 2500;
const WINDOW_MS = 3500;
const RETRY_WITHIN_MS = 4500;

const KEYS_BY_RUN = {
  first: { customer: 'ann', tenant: 'north' },
  second: { customer: 'ann', tenant: 'north' },
  third: { customer: 'bob', tenant: 'north' },
  fourth: { customer: 'ann', tenant: 'south' },
};

function generateRules(onceFields, limitFields) {
  const per = oneOf('global', 'tenant', 'customer', ['tenant', 'customer']);
  const fields = { id: oneOf('budget'), per, same: optional(oneOf('orderId')), ...limitFields };
  return record({
    once: record({ same: oneOf('orderId'), per: optional(per, 1), ...onceFields }),
    limit: fc.oneof(
      record({ max: oneOf(2, 4), ...fields }),
      record({ max: oneOf(4, 9), sum: oneOf('amount'), ...fields }),
    ),
  });
}

const withinMs = optional(oneOf(WINDOW_MS), 1);
const runId = oneOf(...Object.keys(KEYS_BY_RUN));
const start = record({
  type: oneOf('start'),
  runId,
  tool: oneOf('refund', 'refund', 'refund', 'credit'),
  input: record({ orderId: oneOf('A', 'A', 'B', 'C'), amount: oneOf(1, 2, 3) }),
});
const end = record({ type: oneOf('end'), index: fc.nat(3), outcome: oneOf('succeeded', 'failed', 'doubt', 'doubt') });
const commands = fc.array(
  fc.oneof(
    { arbitrary: start, weight: 6 },
    { arbitrary: end, weight: 4 },
    { arbitrary: record({ type: oneOf('wait'), elapsedMs: oneOf(1000, 3000) }), weight: 2 },
    {
      arbitrary: record({ type: oneOf('resolve'), index: fc.nat(3), outcome: oneOf('succeeded', 'failed') }),
      weight: 1,
    },
    { arbitrary: record({ type: oneOf('erase'), runId, method: oneOf('reset', 'delete') }), weight: 1 },
  ),
  { maxLength: 40, size: 'max' },
);

/** Runs each command on the package and on the model, and adds what it observes to `coverage`. */
async function runCommands(rules, commandList, coverage: Set<string>) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.UTC(2026, 0) });
  const model = new SharedModel(rules, LEASE_MS);
  const store = memoryStore();
  const common = { limits: [rules.limit], succeeded: ({ isPaid }) => isPaid };
  const once = { ...rules.once, describeResult: ({ receipt }) => receipt };
  const definitions: any = [
    { name: 'refund', once, ...common },
    { name: 'credit', ...common },
  ];
  const policy: any = createPolicy(definitions, { warn() {} });
  const openRun = (id, keys?) => policy.createRun({ id, store, keys, leaseMs: LEASE_MS });
  const activeCalls: any[] = [];

  /** The entries of `listInDoubt` that are attempts at `operation`, which their time identifies. */
  const findEntries = (calls, { attempts }) =>
    calls.filter(({ time }) => attempts.some((attempt) => time === attempt.time || time === attempt.endTime));

  const handlers = {
    async start({ runId, tool, input }) {
      const keys = KEYS_BY_RUN[runId];
      const { reasons, duplicates, operation, attempt } = model.start({ runId, tool, input, keys });
      const call = await openRun(runId, keys).step().add(tool, input);
      const violation = await call.start().catch((error) => error);
      coverage.add(violation?.reason ?? (operation?.attempts.length > 1 ? 'retry' : 'first attempt'));
      if (reasons) {
        expect(reasons).toContain(violation?.reason);
        const receipt = violation.message.match(/receipt-\d+/)?.[0];
        if (!receipt) return;
        coverage.add('described result');
        expect(duplicates.filter((it) => it.receipts?.includes(receipt)).map((it) => it.keys)).toEqual([keys]);
        return;
      }
      expect(violation).toBeUndefined();
      activeCalls.push({ call, operation, attempt });
      if (tool !== 'refund') return;
      operation.idempotencyKey ??= call.idempotencyKey;
      expect(call.idempotencyKey).toBeTypeOf('string');
      expect(model.operations.filter((it) => it.idempotencyKey === call.idempotencyKey)).toEqual([operation]);
    },
    async end({ index, outcome }) {
      if (!activeCalls.length) return;
      const [{ call, operation, attempt }] = activeCalls.splice(index % activeCalls.length, 1);
      const receipt = `receipt-${attempt.time}`;
      model.end(operation, attempt, outcome);
      if (outcome === 'succeeded') operation.receipts = [...(operation.receipts ?? []), receipt];
      await (outcome === 'doubt'
        ? call.fail(new Error('timeout'))
        : call.end({ isPaid: outcome === 'succeeded', receipt }));
    },
    wait: ({ elapsedMs }) => vi.setSystemTime(Date.now() + elapsedMs),
    async resolve({ index, outcome }) {
      const operations = model.getOperationsInDoubt();
      if (!operations.length) return;
      const operation = operations[index % operations.length];
      const [entry] = findEntries((await policy.listInDoubt({ store })).calls, operation);
      await openRun(entry.runId).resolve(entry, outcome);
      // A run that retried another run's call keeps its own attempt in doubt.
      for (const runId of Object.keys(KEYS_BY_RUN).filter((id) => id !== entry.runId)) {
        const run = openRun(runId);
        await run.ready;
        const [ownEntry] = findEntries(run.inDoubt, operation);
        if (ownEntry) await run.resolve(ownEntry, outcome);
      }
      operation.outcome = outcome;
      coverage.add('resolution');
    },
    erase: ({ runId, method }) => openRun(runId)[method](),
  };

  for (const command of commandList) {
    vi.setSystemTime(Date.now() + 1);
    await handlers[command.type](command);
    const { calls } = await policy.listInDoubt({ store });
    // It is unspecified whether a retry is listed once an earlier attempt has succeeded late.
    const listed = model.operations.filter((it) => findEntries(calls, it).length && !it.hasSupersededRetry);
    expect(listed, 'listInDoubt()').toEqual(model.getOperationsInDoubt());
  }
}

afterEach(() => void vi.useRealTimers());

it.each([
  ['windows and attempts', generateRules({ withinMs }, { withinMs, attempts: optional(oneOf(true, 'failed')) }), []],
  ['retryWithinMs', generateRules({ retryWithinMs: oneOf(RETRY_WITHIN_MS) }, {}), ['retry']],
])('once and per conform across runs, with %s', async (_, rules, moreCoverage) => {
  const coverage = new Set<string>();
  await forAll(fc.tuple(rules, commands), ([rules, commandList]) => runCommands(rules, commandList, coverage), 40);
  const expected = ['first attempt', 'once', 'limit', 'parallel', 'described result', 'resolution', ...moreCoverage];
  expect(coverage).toEqual(new Set(expected));
});
