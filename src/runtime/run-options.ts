import type { ReporterOptions } from '../reporting/reporter.js';
import type { Facts } from '../rules/facts.js';
import type { RunStore } from '../storage/run-store.js';
import type { Snapshot } from '../storage/snapshot-format.js';
import { throwError } from '../support/errors.js';
import { type Shape, validateExactShape, validateShape } from '../support/shape.js';

export interface RunOptions extends ReporterOptions {
  /** Names the run in violations and telemetry, and is its key in the store. */
  readonly id?: string | undefined;
  /** An earlier `run.snapshot()` to continue from. */
  readonly state?: Snapshot | undefined;
  /** Keeps the run on the server, so that limits hold across requests. It needs an `id`. */
  readonly store?: RunStore;
  /** Keeps the records of `once` and `per`, if `store` can't. */
  readonly sharedStore?: RunStore | undefined;
  /** The values that `per` names, such as `{ customer: user.id }`. Set them on the server. */
  readonly keys?: Readonly<Record<string, string | undefined>> | undefined;
  /** How long a call may run before it is in doubt. Five minutes by default in a store or a snapshot. */
  readonly leaseMs?: number | undefined;
  /** Overlays this request's facts with what the server knows, such as who is signed in. It may be async, and is never stored. */
  readonly facts?: ((facts: Facts) => unknown) | undefined;
}

const STORE = { load: 'function', save: 'function' };

/** The shapes of the options that do not identify one run. */
export const COMMON_OPTIONS: Record<string, Shape> = {
  'store?': STORE,
  'sharedStore?': STORE,
  'leaseMs?': 'number',
  'waitUntil?': 'function',
  'facts?': 'function',
};

/** @param extraShapes Those of the options that an adapter adds. */
export function validateRunOptions(options: RunOptions, extraShapes?: Record<string, Shape>): void {
  validateShape(options, 'object', 'Run options');
  if ('store' in options && !options.store?.load) {
    const field = options.store ? 'store.load is missing' : `store is ${options.store}`;
    throwError(`Run options.${field}. Pass a store, such as postgresStore(pool).`);
  }
  validateExactShape(
    options,
    { 'id?': 'string', 'state?': 'object', 'keys?': 'object', ...COMMON_OPTIONS, ...extraShapes },
    'Run options',
  );
  for (const name in options.keys) validateShape(options.keys[name], 'string or undefined', `Run options.keys.${name}`);
  if (options.leaseMs === 0) throwError('Run options.leaseMs: expected more than 0.');
  if (options.store && !options.id) throwError('A run with a store needs an id.');
}
