import { memoryStore } from '../stores/memory-store.js';
import { serveChatRequest } from '../stores/serve.js';
import { defineStoreSuite } from '../stores/suite.js';

const store = memoryStore();

defineStoreSuite({
  store,
  request: (request, effect) => serveChatRequest(store, request, effect),
  // A request whose body never returns does no more than a dead one.
  kill: async () => {},
  writeDamagedRow: async (id) => store.values.set(id, '{"revision":1,"snapshot":{"version":1}}'),
  readRawRow: async (id) => store.values.get(id),
  deleteRow: async (id) => store.values.delete(id),
});
