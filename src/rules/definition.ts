import type { Facts, FactTable, ReadonlyFacts } from './facts.js';

/** What happens to a call that breaks a rule: it is refused, reported and run, or sent to the host's approval. */
export type Mode = 'block' | 'warn' | 'ask';

/** The options that every rule accepts. */
export interface RuleOptions {
  /** Names the rule in violations and telemetry. By default it is derived from the rule's definition. */
  readonly id?: string | undefined;
  readonly mode?: Mode | undefined;
  /** Appended to the violation message that is sent to the model. */
  readonly hint?: string | undefined;
}

/** A field that both inputs have, or this input's fields by the `input.…` or `output.…` path of the other call. */
export type Same = string | Readonly<Record<string, string>>;

/** Calls of a tool or of a `tool.case`, or `'<user>'` for user messages. */
export type Since = string | { readonly tool: string; readonly same?: Same | undefined };

/** Which of the earlier calls count. */
export interface Filters {
  /** Only calls in a later step than the last of these. */
  readonly since?: readonly Since[] | undefined;
  /** Only calls this recent. */
  readonly withinMs?: number | undefined;
  /** In `notAfter` and `limits`: also calls that failed or were denied. `'failed'` counts only those that ran and did not succeed. */
  readonly attempts?: boolean | 'failed' | undefined;
  /** In `requires`: the latest matching call must be the success. */
  readonly latest?: boolean | undefined;
}

/** An earlier call: of a tool, of a tool with equal field values, or any or all of several. */
export type Condition =
  | string
  | (RuleOptions & Filters & { readonly tool: string; readonly same?: Same | undefined })
  | (RuleOptions & { readonly anyOf: readonly Condition[] })
  | (RuleOptions & { readonly allOf: readonly Condition[] });

/** Limits with one `id` share one count, across tools. */
export interface Limit extends RuleOptions, Omit<Filters, 'latest'> {
  readonly max: number;
  /** Sums this input field instead of counting calls. */
  readonly sum?: string | undefined;
  /** Counts separately for each value of this field, or with `'*'` for each whole input. */
  readonly same?: string | undefined;
  /** Shares the count between runs. It needs an `id`, and excludes `since`. */
  readonly per?: Per | undefined;
}

/** The runs that share a count: `'global'` for all, or those with equal values under these names in the run option `keys`. */
export type Per = string | readonly string[];

export interface OnceOptions<OUTPUT = never> extends RuleOptions {
  /** The input fields that identify the operation. */
  readonly same: string | readonly string[];
  /** `'global'` by default. */
  readonly per?: Per | undefined;
  /** Allows the operation again after this long. */
  readonly withinMs?: number | undefined;
  /** How long the provider deduplicates by `idempotencyKey`. Within it, a call in doubt may be retried with the same key. */
  readonly retryWithinMs?: number | undefined;
  /** Stored, and sent to the model when it repeats the call. Truncated to 1,000 characters. */
  readonly describeResult?: ((output: OUTPUT) => string) | undefined;
}

/** At most one call in any conversation for each value of these input fields. */
export type Once<OUTPUT = never> = string | readonly string[] | OnceOptions<OUTPUT>;

/** `'<user>'`, a path in the input or output of a tool's successes, or the keys of a facts table. */
export type ProvenanceSource = '<user>' | { readonly tool: string; readonly path: string } | FactTable<unknown>;

/** Each value at `fields`, or each element of a list there, must come from one of the sources. */
export interface Provenance extends RuleOptions {
  readonly fields: readonly string[];
  readonly from: readonly ProvenanceSource[];
  /** Applied to both sides before they are compared. ASCII lower case by default. */
  readonly normalize?: ((value: string) => string) | undefined;
}

/** `true`: must succeed once. `after`: its latest call must be a success that is later than every call of these. */
export type Requirement = boolean | (RuleOptions & { readonly after: readonly string[] });

/** Passes by returning `true`. A string is the refusal that the model reads. */
export type Test<INPUT> = (input: INPUT, facts: ReadonlyFacts) => boolean | string | undefined;

export interface CheckOptions<INPUT> extends RuleOptions {
  readonly test: Test<INPUT>;
  /** A description of the check, for guidance, graphs and reports. */
  readonly description?: string | undefined;
}

export type Check<INPUT> = Test<INPUT> | CheckOptions<INPUT>;

/** The rules that a tool and a case can both have. */
export interface Rules<INPUT = never, OUTPUT = never> {
  /** Every condition must have been met by an earlier successful call. */
  readonly requires?: readonly Condition[] | undefined;
  /** No condition may have been met. */
  readonly notAfter?: readonly Condition[] | undefined;
  /** At most this many calls in the conversation. One that failed does not count. */
  readonly maxCalls?: number | undefined;
  /** Limits the number of calls, or the sum of a field of their inputs. */
  readonly limits?: readonly Limit[] | undefined;
  /** Each must return `true`. A string is the refusal that the model reads. Keep them synchronous and pure. */
  readonly checks?: readonly Check<INPUT>[] | undefined;
  /** Where the values of some input fields, such as a recipient, must come from. */
  readonly provenance?: readonly Provenance[] | undefined;
  /** What must have succeeded before the agent finishes. */
  readonly required?: Requirement | undefined;
  /** Distinguishes a success from a returned failure. Write it after `execute`, which gives `output` its type. */
  readonly succeeded?: ((output: OUTPUT) => boolean) | undefined;
  /** The default mode of these rules. */
  readonly mode?: Mode | undefined;
}

export interface CaseDefinition extends Rules {
  readonly when: (input: never) => boolean;
}

/** One tool's rules, as the user wrote them. */
export interface Definition extends Rules {
  readonly name: string;
  readonly nextAllowed?: readonly string[] | undefined;
  readonly entry?: boolean | undefined;
  readonly anytime?: boolean | undefined;
  readonly nextWhen?: ((output: never) => readonly string[]) | undefined;
  readonly once?: Once | undefined;
  readonly retryable?: boolean | ((error: unknown) => boolean) | undefined;
  readonly serial?: boolean | string | undefined;
  readonly remember?: ((output: never, facts: Facts, input: never) => unknown) | undefined;
  readonly cases?: Readonly<Record<string, CaseDefinition>> | undefined;
  readonly inputSchema?: unknown;
  readonly outputSchema?: unknown;
}
