import type { RecordStore } from '../storage/record-store.js';
import type { RunStore } from '../storage/run-store.js';
import { createSharedClient } from '../storage/shared-client.js';

/** A store that can delete a run. */
export interface ErasableRunStore extends RunStore {
  delete(id: string): Promise<void>;
}

/** A store of runs, and of the records that `once` and `per` share between them. */
export interface Store extends ErasableRunStore {
  readonly records: RecordStore;
}

export const createStore = (runs: ErasableRunStore, records: RecordStore): Store => ({
  ...runs,
  records,
  createSharedClient,
});
