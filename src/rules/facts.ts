import { throwError } from '../support/errors.js';
import { MAX_DEPTH } from '../support/json.js';
import { validateShape } from '../support/shape.js';

/** A named table of facts, from `defineFacts`. */
export interface FactTable<VALUE> {
  readonly name: string;
  /** Type-only: absent at run time. */
  readonly '~value'?: VALUE;
}

/** Opens a table of the run's facts. Values are copied in and out, so only `set` changes one. */
export type Facts = <VALUE>(table: FactTable<VALUE>) => Map<string, VALUE>;
export type ReadonlyFacts = <VALUE>(table: FactTable<VALUE>) => ReadonlyMap<string, VALUE>;

/** Facts as JSON text, keyed by `[table, key]` as JSON. In a layer above others, `undefined` is a deletion. */
export type FactLayer = Map<string, string | undefined>;

/**
 * Declares a table of facts, which `remember` writes and `checks` read. Stored runs identify it by `name`.
 *
 * @example
 * const orders = defineFacts<{ status: string }>('orders');
 */
export function defineFacts<VALUE = unknown>(name: string): FactTable<VALUE> {
  validateShape(name, 'string', 'defineFacts name');
  return { name };
}

/** The facts in `layers`, topmost first. Writes go to `writes`, and are an error without it. */
export const openFacts = (layers: readonly FactLayer[], writes?: FactLayer): Facts =>
  ((table: FactTable<unknown>) => {
    validateShape(table?.name, 'string', "facts() takes a table from defineFacts. Its argument's name");
    return new FactMap(table.name, writes ? [writes, ...layers] : layers, writes);
  }) as Facts;

/** It does not extend `Map`, whose inherited methods would silently read the empty built-in storage. */
class FactMap implements Map<string, unknown> {
  readonly [Symbol.toStringTag] = 'FactMap';
  readonly #table: string;
  readonly #layers: readonly FactLayer[];
  readonly #writes: FactLayer | undefined;

  constructor(table: string, layers: readonly FactLayer[], writes: FactLayer | undefined) {
    this.#table = table;
    this.#layers = layers;
    this.#writes = writes;
  }

  get(key: string): unknown {
    const layerKey = JSON.stringify([this.#table, key]);
    const json = this.#layers.find((layer) => layer.has(layerKey))?.get(layerKey);
    return json && JSON.parse(json);
  }

  getOrInsert(key: string, defaultValue: unknown): unknown {
    return this.getOrInsertComputed(key, () => defaultValue);
  }

  /** In a check, it returns the default without inserting it. */
  getOrInsertComputed(key: string, createValue: (key: string) => unknown): unknown {
    if (this.has(key)) return this.get(key);
    const value = createValue(key);
    if (this.#writes) this.set(key, value);
    return value;
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  set(key: string, value: unknown): this {
    if (!isJson(value, 0)) throwError(`A fact of '${this.#table}' is not a JSON value of at most ${MAX_DEPTH} levels.`);
    this.#write(key, JSON.stringify(value));
    return this;
  }

  delete(key: string): boolean {
    const existed = this.has(key);
    this.#write(key, undefined);
    return existed;
  }

  clear(): void {
    for (const key of this.keys()) this.delete(key);
  }

  get size(): number {
    return this.#toMap().size;
  }

  keys(): MapIterator<string> {
    return this.#toMap().keys();
  }

  values(): MapIterator<unknown> {
    return this.#toMap().values();
  }

  entries(): MapIterator<[string, unknown]> {
    return this.#toMap().entries();
  }

  [Symbol.iterator](): MapIterator<[string, unknown]> {
    return this.entries();
  }

  forEach(callback: (value: unknown, key: string, map: Map<string, unknown>) => void, thisArg?: unknown): void {
    for (const [key, value] of this) callback.call(thisArg, value, key, this);
  }

  #write(key: string, json: string | undefined): void {
    if (typeof key !== 'string') throwError(`A key of '${this.#table}' is not a string.`);
    (this.#writes ?? throwError('Facts are read-only in a check.')).set(JSON.stringify([this.#table, key]), json);
  }

  #toMap(): Map<string, unknown> {
    const layerKeys: [string, string][] = this.#layers
      .toReversed()
      .flatMap((layer) => [...layer.keys()].map((key) => JSON.parse(key)));
    const keys = layerKeys.filter(([table]) => table === this.#table).map(([, key]) => key);
    return new Map(keys.map((key) => [key, this.get(key)] as const).filter(([, value]) => value !== undefined));
  }
}

/** Whether `value` survives a JSON round trip, ignoring fields that are `undefined`. A cycle exceeds `MAX_DEPTH`. */
function isJson(value: unknown, depth: number): boolean {
  if (typeof value !== 'object') return ['string', 'boolean'].includes(typeof value) || Number.isFinite(value);
  if (!value) return true;
  const isArray = Array.isArray(value);
  // This test for a plain object also holds for one from another realm.
  const isPlain = isArray || !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);
  const items = isArray ? [...value] : Object.values(value).filter((item) => item !== undefined);
  return isPlain && depth < MAX_DEPTH && items.every((item) => isJson(item, depth + 1));
}
