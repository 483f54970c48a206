import { DurableObject } from 'cloudflare:workers';
import { durableObjectStore } from 'toolroute/cloudflare';
import { serveChatRequest } from '../../test/stores/serve.js';

/** One conversation. The test names a method in the path, and sends its arguments. */
export class Chat extends DurableObject<any> {
  requestCount = 0;

  /** A new one for each request, as an agent makes it. */
  get store() {
    return durableObjectStore(this.ctx.storage);
  }

  serve(_id, request, requestId) {
    this.requestCount++;
    const effect = (tool) => this.env.EFFECTS.fetch(`http://effects/${requestId}/${tool}`);
    return serveChatRequest(this.store, request, effect);
  }

  abort = () => this.ctx.abort();
  count = () => this.requestCount;
  load = (id) => this.store.load(id);
  save = (id, snapshot, revision) => this.store.save(id, snapshot, revision);
  delete = (id) => this.store.delete(id);
  put = (id, value) => this.ctx.storage.kv.put(`toolroute:${id}`, value);
  get = (id) => this.ctx.storage.kv.get(`toolroute:${id}`);
  deleteRow = () => this.ctx.storage.deleteAll();

  async fetch(request) {
    const args = await request.json();
    return Response.json({ value: await this[new URL(request.url).pathname.slice(1)](...args) });
  }
}

/** A Durable Object on the older, key-value backend. */
export class Legacy extends DurableObject {
  async fetch() {
    return Response.json({ value: Object.keys(durableObjectStore(this.ctx.storage)) });
  }
}

export default {
  async fetch(request, env) {
    const [id] = await request.clone().json();
    const objects = request.url.endsWith('/legacy') ? env.LEGACY : env.CHAT;
    return objects
      .getByName(id)
      .fetch(request)
      .catch((error) => Response.json({ error: error.message }));
  },
};
