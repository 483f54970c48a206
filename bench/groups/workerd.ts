import { measureRequests } from '../support/request-table.ts';
import type { Report } from '../support/table.ts';
import { WORKERD_BATCH_MS, withWorker } from '../support/workerd.ts';

export async function measure(): Promise<Report> {
  const { tables, summary } = await withWorker((createBatch) =>
    measureRequests({
      name: 'workerd',
      createBatch: (job) => createBatch('/', job),
      seconds: 2.5,
      batchMs: WORKERD_BATCH_MS,
      previousRatios: {
        50: { order: [1.22, 1.26, 1.47], every: [1.3, 1.41, 1.68] },
        500: { order: [1.39, 1.38, 1.34], every: [1.66, 1.7, 1.71] },
      },
    }),
  );
  return { tables, summary: summary.slice(0, 1) };
}
