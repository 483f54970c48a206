import { Counter } from '../counter.js';

/** Without a bound, every tool of a long conversation would be counted against every other. */
const MAX_CANDIDATES = 64;

/** The distinct keys of a conversation so far, in insertion order. */
export class OrderedSet {
  readonly #all = new Set<string>();
  readonly #inOrder: string[] = [];

  add(key: string): void {
    if (!this.#all.has(key)) this.#inOrder.push(key);
    this.#all.add(key);
  }

  has(key: string): boolean {
    return this.#all.has(key);
  }

  /** All of it if it fits, or else the earliest and the latest: a login, say, and the step before. */
  get candidates(): readonly string[] {
    const all = this.#inOrder;
    const half = MAX_CANDIDATES / 2;
    return all.length > MAX_CANDIDATES ? [...all.slice(0, half), ...all.slice(-half)] : all;
  }
}

/** How many of a tool's calls came after each candidate for a prerequisite. A count is never too high. */
export class PredecessorCounter extends Counter {
  addCall(seen: OrderedSet): void {
    for (const key of this.keys()) if (seen.has(key)) this.add(key);
    for (const key of seen.candidates) if (this.size < MAX_CANDIDATES && !this.has(key)) this.add(key);
  }
}
