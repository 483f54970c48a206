export { getIdempotencyKey } from './adapters/idempotency-key.js';
export { type GuardOptions, guardServer } from './adapters/mcp/guard-server.js';
