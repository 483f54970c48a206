import type { Outcome } from '../engine/outcome.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import type { Mode } from '../rules/definition.js';
import type { StartOptions } from './admission.js';
import type { CallStatus } from './scheduler.js';

/** What a body is given. */
export interface BodyContext {
  /** For a tool with `once`: the key to send to the provider. A retry under `retryWithinMs` gets the same one. */
  readonly idempotencyKey: string | undefined;
}

/** An evaluated call, for hosts that ask before a call and report its end later. */
export interface Call extends BodyContext {
  readonly status: CallStatus;
  /** The mode of the strictest rule that it failed, or `undefined` if it is legal. */
  readonly mode: Mode | undefined;
  /** Why it is illegal, to show a person who is asked. Reading it reports nothing. */
  readonly violation: ToolRouteViolation | undefined;
  /** How it was classified, once it has ended. A call that `failed` had no effect. */
  readonly outcome: Outcome | undefined;
  /** Records that it waits for a person or a client. A later request continues it with `step.resume`. */
  wait(): Promise<void>;
  /** Records that the person refused it. */
  deny(): Promise<void>;
  /** Records that it will not run, so that no call waits for it. */
  drop(): void;
  /** Resolves when its body may run, or rejects with its `ToolRouteViolation`. Then call `end` or `fail`. */
  start(options?: StartOptions): Promise<void>;
  /** Records that its body returned. */
  end(output: unknown): Promise<void>;
  /** Records that its body threw. */
  fail(error: unknown): Promise<void>;
  /** `start`, the body, and `end` or `fail`. */
  run<OUTPUT>(body: (context: BodyContext) => OUTPUT, options?: StartOptions): Promise<Awaited<OUTPUT>>;
}

const doNothing = async (): Promise<void> => {};

/** The call of a tool outside the policy: always legal, and never recorded. */
export const createUnroutedCall = (): Call => ({
  status: 'made',
  mode: undefined,
  violation: undefined,
  outcome: undefined,
  idempotencyKey: undefined,
  wait: doNothing,
  deny: doNothing,
  drop: doNothing,
  start: doNothing,
  end: doNothing,
  fail: doNothing,
  run: async (body) => (await body({ idempotencyKey: undefined })) as never,
});
