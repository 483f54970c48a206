export { type CloudflareTracing, cloudflareTracing } from './cloudflare/tracing.js';
export { type D1Binding, d1Store } from './stores/d1.js';
export { type DurableStorage, durableObjectStore } from './stores/durable-object.js';
