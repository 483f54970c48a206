import type { RecordStore } from './record-store.js';
import type { SharedClient } from './shared-protocol.js';
import type { Snapshot } from './snapshot-format.js';

/** The time limit for one store operation. */
export const STORE_TIMEOUT_MS = 5000;

/** Where runs are kept between requests. `toolroute/sqlite`, `/postgres`, `/redis` and `/cloudflare` each have one. */
export interface RunStore {
  /** Resolves to `undefined` for a run that is not stored. */
  load(id: string): Promise<StoredRun | undefined>;
  /**
   * Writes only if the stored revision still equals `revision` (0 for none), and resolves to whether it did.
   * What it writes has the revision `revision + 1`.
   */
  save(id: string, snapshot: Snapshot, revision: number): Promise<boolean>;
  /** Deletes a run. Only `run.delete()` needs it. */
  delete?(id: string): Promise<void>;
  /** The storage for shared rules, and the code that uses it, which ships with the store so that the core stays small. */
  readonly records?: RecordStore;
  readonly createSharedClient?: (records: RecordStore) => SharedClient;
}

export interface StoredRun {
  readonly snapshot: Snapshot;
  readonly revision: number;
}

export const getSharedClient = (store: RunStore | undefined): SharedClient | undefined =>
  store?.records && store.createSharedClient?.(store.records);
