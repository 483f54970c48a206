import { join } from 'node:path';
import { bundle } from '../../scripts/support/bundle.ts';
import { startWorker } from '../../scripts/support/worker.ts';
import type { Job } from './sdk.ts';
import type { Batch } from './timing.ts';

/** workerd's clocks don't advance during a request, so a batch is one HTTP request, long enough to hide the round trip. */
export const WORKERD_BATCH_MS = 40;

type CreateBatch = (path: '/' | '/durable', job: Job) => Promise<Batch>;

/** Runs worker.ts until `use` settles. */
export async function withWorker<T>(use: (createBatch: CreateBatch) => Promise<T>): Promise<T> {
  const worker = await startWorker(await bundle(join(import.meta.dirname, 'worker.ts')), {
    compatibilityDate: '2026-12-01',
    durableObjects: { CHATS: { className: 'Chats', useSQLite: true } },
  });
  try {
    return await use(async (path, job) => {
      const batch: Batch = async (count) => {
        const response = await worker.post(path, { job, count });
        const text = await response.text();
        if (!response.ok) throw new Error(`The Worker failed: ${text}`);
      };
      // The Worker sets up and verifies a job when it first sees it.
      await batch(0);
      return batch;
    });
  } finally {
    await worker.close();
  }
}
