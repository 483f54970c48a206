// Shared records at scale: a table of a million orders, a busy window, and `toolroute doubt list`.
import { DatabaseSync } from 'node:sqlite';
import type { RunStore } from '../../dist/core.js';
import { postgresStore } from '../../dist/postgres.js';
import { openPostgres, openSqlite } from '../support/databases.ts';
import { CLI, getProgramPath } from '../support/paths.ts';
import { createProcessBatch } from '../support/process.ts';
import { createRefundPolicy, refundOrder } from '../support/refund-policy.ts';
import {
  COST_HEADER,
  createCostRow,
  formatKilobytes,
  formatNumber,
  formatTarget,
  formatTime,
  type Report,
  type Row,
} from '../support/table.ts';
import { repeat, timeVariants } from '../support/timing.ts';

const SMALL_ORDER_COUNT = 10;
const LARGE_ORDER_COUNT = 1_000_000;
const WINDOW_MS = 1000;
const WINDOW_COUNT = 4;
/** Ids and times vary in length, and a window's buckets in number. */
const MAX_GROWTH = 1.05;

const policy = createRefundPolicy();

/** Copies the record of one refunded order under a million keys, which `keySql` spreads over the key space by `n`. */
const createBulkLoadSql = (keySql: string): string => `
  WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < ${LARGE_ORDER_COUNT})
  INSERT INTO toolroute_records (key, generation, event_count, log, compacted_count, summary, is_open)
  SELECT ${keySql}, generation, event_count, log, compacted_count, summary, is_open
  FROM (SELECT * FROM toolroute_records WHERE expires_at IS NULL AND NOT is_open LIMIT 1) AS template CROSS JOIN numbers`;

/** Calls `onOperation` with the JSON length of the arguments and the reply of each operation on a shared record. */
function observeRecords(store: RunStore, onOperation: (byteCount: number) => void): RunStore {
  const methods = Object.entries(store.records ?? {}).map(([name, method]) => [
    name,
    async (...args: unknown[]) => {
      const reply = await method(...args);
      onOperation(JSON.stringify([args, reply]).length);
      return reply;
    },
  ]);
  return { ...store, records: Object.fromEntries(methods) };
}

async function measureCall(store: RunStore): Promise<{ operationCount: number; byteCount: number; time: string }> {
  const sizes: number[] = [];
  await refundOrder(
    policy,
    observeRecords(store, (size) => sizes.push(size)),
  );
  const rounds = await timeVariants({ call: repeat(() => refundOrder(policy, store)) }, 0.5);
  return { operationCount: sizes.length, byteCount: sizes.reduce((a, b) => a + b), time: formatTime(rounds, 'call') };
}

/** @param bulkLoad Resolves to the number of rows that it inserted. */
async function measureGrowth(name: string, store: RunStore, bulkLoad: () => Promise<unknown>): Promise<Row[]> {
  await repeat(() => refundOrder(policy, store))(SMALL_ORDER_COUNT);
  const small = await measureCall(store);
  const rowCount = await bulkLoad();
  if (rowCount !== LARGE_ORDER_COUNT) throw new Error(`Loaded ${rowCount} rows; expected ${LARGE_ORDER_COUNT}.`);
  const large = await measureCall(store);
  const work = `${name} call after 1M orders`;
  return [
    createGrowthRow(`${work}, bytes`, large.byteCount, small.byteCount, 'after ten', formatKilobytes),
    createGrowthRow(`${work}, operations`, large.operationCount, small.operationCount, 'after ten', String),
    [`${work}, time`, large.time, `${small.time} before the load`, '', ''],
  ];
}

const createGrowthRow = (work: string, size: number, base: number, label: string, format: typeof formatNumber): Row => [
  work,
  format(size),
  label,
  `${(size / base).toFixed(2)}x`,
  formatTarget(size / base, MAX_GROWTH),
];

/** One customer's calls, back to back. It compares the largest operation of the last window with that of the second. */
async function measureBusyWindow(store: RunStore): Promise<Row> {
  const windowPolicy = createRefundPolicy(WINDOW_MS);
  const maxSizes: number[] = [];
  let callCount = 0;
  while (maxSizes.length < WINDOW_COUNT) {
    let maxSize = 0;
    const observed = observeRecords(store, (size) => {
      maxSize = Math.max(maxSize, size);
    });
    for (const end = performance.now() + WINDOW_MS; performance.now() < end; callCount++) {
      await refundOrder(windowPolicy, observed, { customer: 'customer-1' });
    }
    maxSizes.push(maxSize);
  }
  const work = `Busy window's record, ${formatNumber(callCount)} calls`;
  return createGrowthRow(work, maxSizes.at(-1) as number, maxSizes[1] as number, 'after half', formatKilobytes);
}

async function measureDoubtList({ store, path }: ReturnType<typeof openSqlite>, count: number, suffix = '') {
  const body = () => Promise.reject(new Error('The payment timed out.'));
  await repeat(() => refundOrder(policy, store, { body }).catch(() => {}))(count);
  const [module, env] = [getProgramPath('refund-module.ts'), { ...process.env, TOOLROUTE_BENCH_DATABASE: path }];
  const variants = {
    list: createProcessBatch([CLI, 'doubt', 'list', module], 1, `\n${formatNumber(count)} calls in doubt`, env),
    load: createProcessBatch([module], 0, '', env),
  };
  const work = `\`doubt list\`, ${formatNumber(count)} calls${suffix}`;
  return createCostRow(work, await timeVariants(variants, 1), ['list', 'load'], 'loading the policy');
}

export async function measure(): Promise<Report> {
  await using stack = new AsyncDisposableStack();
  const [pool, sqlite] = [await openPostgres(stack), openSqlite(stack)];
  const postgresRows = await measureGrowth('Postgres', postgresStore(pool), async () => {
    const { rowCount } = await pool.query(createBulkLoadSql("rpad(lpad(to_hex(n * 4294), 8, '0'), 64, '0')"));
    return rowCount;
  });
  const sqliteRows = await measureGrowth('SQLite', sqlite.store, async () => {
    using database = new DatabaseSync(sqlite.path);
    return database.prepare(createBulkLoadSql("printf('%08x%056d', n * 4294, 0)")).run().changes;
  });
  const windowRow = await measureBusyWindow(sqlite.store);
  const smallListRow = await measureDoubtList(openSqlite(stack), 10);
  const largeListRow = await measureDoubtList(sqlite, 1000, ' in 1M');
  return {
    tables: [[COST_HEADER, ...postgresRows, ...sqliteRows, windowRow, smallListRow, largeListRow]],
    summary: [postgresRows[0] as Row, windowRow, largeListRow],
  };
}
