import type { Mode } from '../rules/definition.js';
import type { Reason } from '../rules/rule.js';

const NAME = 'ToolRouteViolation';
const MARKER = Symbol.for('toolroute.violation');

/** The placeholder for `prev: null` in messages and labels. */
export const START_LABEL = '<start>';

export interface BrokenRule {
  readonly id: string;
  readonly reason: Reason;
  readonly mode: Mode;
}

export interface ViolationFields {
  /** The position that the call was evaluated at: the last successful call, or `null` at the start. */
  readonly prev: string | null;
  /** The tool that was called or, for `incomplete`, the one that was not. */
  readonly next: string;
  /** The tools that were legal at `prev`. */
  readonly legalNext: readonly string[];
  /** The reason of the deciding rule. */
  readonly reason: Reason;
  /** Each rule that the call broke, the deciding one first. */
  readonly rules: readonly BrokenRule[];
  /** Whether the call was prevented from running. */
  readonly blocked: boolean;
  /** Whether it would have been legal but for a call in doubt. */
  readonly inDoubt: boolean;
  /** For a limit with `withinMs`: the delay after which the same call would pass it. */
  readonly retryAfterMs?: number | undefined;
  /** The router's `name`. */
  readonly router: string;
  readonly routerVersion: string;
  readonly toolCallId: string | undefined;
  readonly runId: string | undefined;
}

/**
 * A call that broke a rule. Its message is one line that tells the model what to do.
 *
 * @example
 * if (part.type === 'tool-error' && ToolRouteViolation.isInstance(part.error)) console.log(part.error.rules);
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns every field.
export class ToolRouteViolation extends Error {
  override readonly name = NAME;

  /** @param advice The deciding rule's explanation for the model. */
  constructor(fields: ViolationFields, advice = '') {
    super(toSingleLine(`${NAME}: ${formatMessage(fields, advice)} (${fields.routerVersion})`));
    Object.assign(this, fields, { [MARKER]: true });
    // Until its stack is set, an error retains every frame's function, and through those the whole request.
    this.stack = this.message;
  }

  /** `instanceof` that also works across bundles and copies of the package. */
  static isInstance(value: unknown): value is ToolRouteViolation {
    return MARKER in Object(value);
  }

  /** The message, which already starts with the name. */
  override toString(): string {
    return this.message;
  }

  toJSON(): ViolationFields & { name: string; message: string } {
    return { ...this, message: this.message };
  }
}

export interface ToolRouteViolation extends ViolationFields {}

/**
 * Whether a tool's error is a refusal by the rules, and not a fault of the tool. It takes the error, or the text that
 * a chat's UI has of it.
 *
 * @example
 * if (part.state === 'output-error' && isRefusal(part.errorText)) return <Refused />;
 */
export const isRefusal = (error: unknown): boolean =>
  typeof error === 'string' ? error.startsWith(`${NAME}: `) : ToolRouteViolation.isInstance(error);

function formatMessage({ prev, next, reason, legalNext, inDoubt, blocked }: ViolationFields, advice: string): string {
  const after = prev === null ? START_LABEL : `'${prev}'`;
  const parts = {
    order: [`'${next}' called after ${after}`, `legal next: [${legalNext.join(', ')}]`],
    incomplete: [`'${next}' is required and has not succeeded`, 'call it before finishing'],
  }[reason as string] ?? [`'${next}' ${blocked ? 'was refused' : 'broke a rule'}`];
  // With 'requires' the call in doubt is of another tool, which the model must not take for an attempt at `next`.
  const doubt =
    reason === 'requires'
      ? 'its prerequisite is in doubt'
      : 'an earlier call is in doubt: it may or may not have taken effect';
  return [...parts, inDoubt && doubt, advice].filter(Boolean).join('; ');
}

/** Replaces control characters, so that `text` can't break a log line. */
export const toSingleLine = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, ' ');
