/**
 * Storage for the records that runs share. A record is a summary and an append-only log of later events, both opaque
 * text. Each method is atomic on its record and takes one round trip. Times are Unix milliseconds on the database's clock.
 */
export interface RecordStore {
  /**
   * Appends `events` in order, marks the record as open, removes its expiry, and resolves to the record with them. With
   * no events it only reads, and creates nothing. `key` is 64 hexadecimal digits.
   */
  append(key: string, events: readonly string[]): Promise<StoredRecord>;
  /**
   * Replaces the summary and the log up to `eventCount`. It does nothing if the record has another `generation`, or is
   * already compacted that far. `isOpen` and `expiresAt` apply only if the log is then empty.
   */
  compact(key: string, compaction: Compaction): Promise<void>;
  /** The keys of the open records that sort after `afterKey`, ascending. Fewer than `limit` means that there are no more. */
  listOpen(afterKey: string, limit: number): Promise<string[]>;
}

export interface StoredRecord {
  /** Random, and set when the record is created, which distinguishes it from an expired one with the same key. Empty if absent. */
  readonly generation: string;
  /** Empty until the first compaction. */
  readonly summary: string;
  /** The events after the summary, each with the time at which it was appended. */
  readonly log: readonly { readonly time: number; readonly event: string }[];
  /** How many events were ever appended, compacted ones included. */
  readonly eventCount: number;
  readonly now: number;
}

export interface Compaction extends Pick<StoredRecord, 'generation' | 'summary' | 'eventCount'> {
  /** Whether a call is running or in doubt. */
  readonly isOpen: boolean;
  /** When the store should remove the record, which may be in the past. `undefined` keeps it. */
  readonly expiresAt: number | undefined;
}
