import type { RunStore } from '../../dist/core.js';
import { postgresStore } from '../../dist/postgres.js';
import { redisStore } from '../../dist/redis.js';
import { openPostgres, openRedis, openSqlite } from '../support/databases.ts';
import { describeTurns } from '../support/history.ts';
import { createStoreBinding, type Job, prepareRequest } from '../support/sdk.ts';
import { createCostReport, createCostRow, type Report, type Row } from '../support/table.ts';
import { type Batch, repeat, timeVariants } from '../support/timing.ts';
import { WORKERD_BATCH_MS, withWorker } from '../support/workerd.ts';

type CreateBatch = (job: Job, usesDatabase: boolean) => Promise<Batch>;

async function measureStore(name: string, createBatch: CreateBatch, batchMs?: number): Promise<Row[]> {
  const rows: Row[] = [];
  for (const turnCount of [0, 500]) {
    const job: Job = { binding: 'store', rules: 'every', turnCount };
    const variants = { database: await createBatch(job, true), memory: await createBatch(job, false) };
    const rounds = await timeVariants(variants, 1.25, batchMs);
    rows.push(createCostRow(`\`${name}\`, ${describeTurns(turnCount)}`, rounds, ['database', 'memory'], 'in memory'));
  }
  return rows;
}

const measureOnNode = (name: string, store: RunStore): Promise<Row[]> =>
  measureStore(name, async (job, usesDatabase) =>
    repeat(await prepareRequest(job, usesDatabase ? createStoreBinding(store) : undefined)),
  );

const measureDurableObject = (): Promise<Row[]> =>
  withWorker((createBatch) =>
    measureStore(
      'durableObjectStore',
      (job, usesDatabase) => createBatch(usesDatabase ? '/durable' : '/', job),
      WORKERD_BATCH_MS,
    ),
  );

export async function measure(): Promise<Report> {
  await using stack = new AsyncDisposableStack();
  const rows = [
    ...(await measureOnNode('sqliteStore', openSqlite(stack).store)),
    ...(await measureOnNode('redisStore', redisStore(await openRedis(stack)))),
    ...(await measureOnNode('postgresStore', postgresStore(await openPostgres(stack)))),
    ...(await measureDurableObject()),
  ];
  return createCostReport(rows, 1);
}
