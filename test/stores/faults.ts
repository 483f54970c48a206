const FAULTS = {
  down: () => Promise.reject(new Error('connection refused')),
  hang: () => new Promise(() => {}),
  /** The write is applied, and its reply never arrives. */
  lost: (execute) => execute().then(() => Promise.reject(new Error('connection reset'))),
  /** As `lost`, with a client that sends it again, as ioredis and Upstash's do. */
  resent: (execute) => execute().then(execute),
  conflict: async () => false,
};

/** Counts a store's operations, and injects faults: `{ save: { 1: 'lost' } }` into the second save, `{ save: 'down' }` into all. */
export function withFaults(store, faults = {}) {
  const counts = { load: 0, save: 0 };
  const wrapMethod =
    (method) =>
    (...args) => {
      const index = counts[method]++;
      const fault = typeof faults[method] === 'string' ? faults[method] : faults[method]?.[index];
      const execute = () => store[method](...args);
      return fault ? FAULTS[fault](execute) : execute();
    };
  return { counts, load: wrapMethod('load'), save: wrapMethod('save') };
}
