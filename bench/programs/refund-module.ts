// The module that `toolroute doubt list` loads.
import { sqliteStore } from '../../dist/sqlite.js';
import { createRefundPolicy } from '../support/refund-policy.ts';

export const policy = createRefundPolicy();
export const store = sqliteStore(process.env.TOOLROUTE_BENCH_DATABASE as string);
