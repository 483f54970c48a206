export { getIdempotencyKey } from './adapters/idempotency-key.js';
export { type MiddlewareOptions, toolRouteMiddleware } from './adapters/langchain/middleware.js';
