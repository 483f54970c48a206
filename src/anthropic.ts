export { guardRunner, runToolCalls } from './adapters/anthropic.js';
export { getIdempotencyKey } from './adapters/idempotency-key.js';
export type { HandlerContext, Handlers } from './adapters/loop/handlers.js';
