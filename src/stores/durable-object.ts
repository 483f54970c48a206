import type { StoredRun } from '../storage/run-store.js';
import { throwError } from '../support/errors.js';
import { validateShape } from '../support/shape.js';
import type { ErasableRunStore } from './create-store.js';

/** What the store uses of a Durable Object's `ctx.storage`. */
export interface DurableStorage {
  readonly kv: {
    get(key: string): unknown;
    put(key: string, value: unknown): void;
    delete(key: string): unknown;
  };
}

interface Row extends StoredRun {
  /** The instance of the object that wrote it. */
  readonly instance?: string;
}

const PREFIX = 'toolroute:';

/** An object gets new storage handles each time it starts, so a handle identifies one instance of it. */
const instanceIds = new WeakMap<DurableStorage['kv'], string>();

/**
 * Keeps runs in a SQLite-backed Durable Object, each under the key `toolroute:<id>`.
 * A call that was running when the object restarted is in doubt at once, with no wait for its lease.
 *
 * @example
 * const run = router.createRun({ id: 'chat', store: durableObjectStore(this.ctx.storage) });
 */
export function durableObjectStore(storage: DurableStorage): ErasableRunStore {
  validateStorage(storage);
  const instance = instanceIds.getOrInsertComputed(storage.kv, () => crypto.randomUUID());

  function readRow(id: string): Row | undefined {
    const stored = storage.kv.get(PREFIX + id);
    if (stored !== undefined) validateShape(stored, { snapshot: 'object', revision: 'number' }, 'Damaged value');
    return stored as Row | undefined;
  }

  return {
    async load(id) {
      const row = readRow(id);
      if (!row) return undefined;
      return {
        snapshot: row.instance === instance ? row.snapshot : expireLeases(row.snapshot),
        revision: row.revision,
      };
    },

    // Nothing is awaited between the read and the write, which makes them one atomic step.
    async save(id, snapshot, revision) {
      const stored = readRow(id);
      if ((stored?.revision ?? 0) !== revision) return false;
      // A run that was deleted and recreated goes through the same revisions.
      if (stored && snapshot.origin !== undefined && snapshot.origin !== stored.snapshot.origin) return false;
      try {
        storage.kv.put(PREFIX + id, { snapshot, revision: revision + 1, instance });
      } catch (cause) {
        if (!`${cause}`.includes('SQLITE_TOOBIG')) throw cause;
        throwError('its snapshot is larger than a Durable Object allows for one value (SQLITE_TOOBIG).', { cause });
      }
      return true;
    },

    async delete(id) {
      storage.kv.delete(PREFIX + id);
    },
  };
}

/** An object on the key-value backend has a `storage.kv` too, whose methods throw. */
function validateStorage(storage: DurableStorage): void {
  try {
    storage.kv.get(PREFIX);
  } catch (cause) {
    throwError(
      'durableObjectStore: expected the `ctx.storage` of a SQLite-backed Durable Object, whose class is in `new_sqlite_classes`.',
      { cause },
    );
  }
}

/** Only one instance runs at a time, so the calls of an earlier one will never end. The run validates the snapshot. */
function expireLeases(snapshot: StoredRun['snapshot']): StoredRun['snapshot'] {
  if (!Array.isArray(snapshot.open)) return snapshot;
  return { ...snapshot, open: snapshot.open.map((call) => (call?.until ? { ...call, until: 0 } : call)) };
}
