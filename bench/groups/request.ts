import { measureRequests } from '../support/request-table.ts';
import { prepareRequest } from '../support/sdk.ts';
import type { Report } from '../support/table.ts';
import { repeat } from '../support/timing.ts';

export const measure = (): Promise<Report> =>
  measureRequests({
    name: 'Node',
    createBatch: async (job) => repeat(await prepareRequest(job)),
    seconds: 3.5,
    previousRatios: {
      50: { order: [1.29, 1.38, 1.59], every: [1.5, 1.58, 1.79] },
      500: { order: [1.32, 1.36, 1.33], every: [1.57, 1.57, 1.6] },
    },
  });
