/** How often each key has been seen. */
export class Counter<KEY = string> extends Map<KEY, number> {
  add(key: KEY, times = 1): void {
    this.set(key, this.of(key) + times);
  }

  of(key: KEY): number {
    return this.get(key) ?? 0;
  }

  /** Sorted by count, descending. Ties keep the order in which they were first seen. */
  ranked(): [key: KEY, count: number][] {
    return [...this].sort(([, a], [, b]) => b - a);
  }
}
