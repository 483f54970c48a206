import type { RecordStore } from './record-store.js';
import { SharedReservations } from './shared-call.js';
import { listInDoubt, resolveCall } from './shared-operations.js';
import type { SharedClient } from './shared-protocol.js';

export const createSharedClient = (records: RecordStore): SharedClient => ({
  openCall: (request) => new SharedReservations(records, request),
  listInDoubt: ({ limit, cursor }) => listInDoubt(records, limit, cursor),
  resolve: (resolution) => resolveCall(records, resolution),
});
