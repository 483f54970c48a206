/** The string form of a stub. A key that contains it was derived from one. */
export const STUB = '\0stub';

/** Ends a loop such as `while (node.parent)`. */
const MAX_READS = 10_000;

/** A proxy for any input or result. Each property is the stub, it iterates over itself once, and it calls its callbacks. */
export function createStub(): unknown {
  let reads = 0;
  const stub: unknown = new Proxy(() => {}, {
    get(_target, field): unknown {
      if (++reads > MAX_READS) throw new RangeError('The function does not end.');
      if (field === Symbol.toPrimitive) return (hint: string) => (hint === 'number' ? 1 : STUB);
      if (field === Symbol.iterator) return () => [stub].values();
      if (field === 'toJSON') return () => STUB;
      return field === 'then' ? undefined : stub;
    },
    apply(_target, _this, args: unknown[]): unknown {
      for (const arg of args) if (typeof arg === 'function' && arg !== stub) arg(stub, stub);
      return stub;
    },
  });
  return stub;
}
