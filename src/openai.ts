export { getIdempotencyKey } from './adapters/idempotency-key.js';
export type { HandlerContext, Handlers } from './adapters/loop/handlers.js';
export { runToolCalls, type ToolCallOutput } from './adapters/openai.js';
