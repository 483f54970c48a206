import { type DurableStorage, durableObjectStore } from '../../dist/cloudflare.js';
import { createStoreBinding, type Job, prepareRequest } from './sdk.ts';
import { type Batch, repeat } from './timing.ts';

type Fetch = (request: Request) => Promise<Response>;

interface Env {
  readonly CHATS: { getByName(name: string): { fetch: Fetch } };
}

function serveBatches(prepare: (job: Job) => Promise<() => unknown>): Fetch {
  const batches = new Map<string, Batch>();
  return async (request) => {
    const { job, count } = (await request.json()) as { job: Job; count: number };
    const key = JSON.stringify(job);
    const batch = batches.get(key) ?? repeat(await prepare(job));
    batches.set(key, batch);
    await batch(count);
    return new Response();
  };
}

export class Chats {
  readonly #serve: Fetch;

  constructor({ storage }: { storage: DurableStorage }) {
    const stored = createStoreBinding(durableObjectStore(storage));
    this.#serve = serveBatches((job) => prepareRequest(job, stored));
  }

  fetch(request: Request): Promise<Response> {
    return this.#serve(request);
  }
}

const serve = serveBatches(prepareRequest);

export default {
  fetch: (request: Request, env: Env): Promise<Response> =>
    request.url.endsWith('/durable') ? env.CHATS.getByName('bench').fetch(request) : serve(request),
};
