/** A user's own store: only `load` and `save`, over JSON text that a test can change. */
export function memoryStore() {
  const values = new Map<string, string>();
  const readValue = (id) => (values.has(id) ? JSON.parse(values.get(id) as string) : undefined);
  return {
    values,
    load: async (id) => readValue(id),
    async save(id, snapshot, revision) {
      const stored = readValue(id);
      if ((stored?.revision ?? 0) !== revision || (stored && stored.snapshot.origin !== snapshot.origin)) return false;
      values.set(id, JSON.stringify({ snapshot, revision: revision + 1 }));
      return true;
    },
  };
}

/** A store that awaits `pause` before each operation, and again before its reply. */
export function withPauses(store, pause) {
  const wrapMethod =
    (method) =>
    (...args) =>
      pause()
        .then(() => store[method](...args))
        .finally(pause);
  return { load: wrapMethod('load'), save: wrapMethod('save') };
}
