// The contract between the engine and each kind of rule.

import type { Shape } from '../support/shape.js';
import type { CounterBucket, CounterDefinition } from './counter.js';
import type { Definition, Filters, Mode, RuleOptions } from './definition.js';
import type { ReadonlyFacts } from './facts.js';
import type { Graph, Position } from './graph.js';
import type { UserText } from './text-spans.js';
import type { FieldPaths, Values } from './values.js';

/** In order of precedence: among a call's failures of one mode, the first reason here decides. */
export const REASONS = [
  'approval',
  'order',
  'requires',
  'notAfter',
  'once',
  'maxCalls',
  'limit',
  'provenance',
  'check',
  'parallel',
  'incomplete',
] as const;

export type Reason = (typeof REASONS)[number];

/** The target name for user messages. */
export const USER = '<user>';

export const RULE_OPTIONS = { 'id?': 'string', 'mode?': 'string', 'hint?': 'string' };

/** A kind of rule: one file, and one entry in kinds.ts. */
export interface RuleKind {
  /** The definition fields that it reads, and their shapes. */
  readonly fields: Record<string, Shape>;
  /** Whether a case may have those fields too. */
  readonly inCases?: boolean;
  /** Validates those fields on one tool or case, and adds their rules. */
  build(context: RuleBuildContext): void;
}

export interface RuleBuildContext {
  /** The tool or case whose rules are being built, and its fields. */
  readonly target: RuleTarget;
  readonly definition: Partial<Definition>;
  /** The prefix of error messages: `Tool 'refund'`. */
  readonly path: string;
  readonly graph: Graph;
  readonly targets: ReadonlyMap<string, RuleTarget>;
  /** Adds a rule to `target`. Its id is `options.id`, or `<target>.<name>`. */
  addRule(name: string, options: RuleOptions, body: RuleBody): Rule;
  /** Applies `body` to the calls of `target`, under the key, id and mode of `rule`. */
  extendRule(rule: Rule, target: RuleTarget, body: RuleBody): void;
}

/** What a rule can name: a tool, a case of a tool, or the user. */
export interface RuleTarget {
  readonly name: string;
  readonly tool: Tool;
  readonly definition: Partial<Definition>;
  /** The counters of its calls. The first counts every call. */
  readonly counters: [CounterDefinition, ...CounterDefinition[]];
  /** Whether a restriction counts its calls, so that one in doubt must stay resolvable. */
  isRestricted: boolean;
  /** The slices of state that its successes update, by key. A key is stored, and must change when its slice's meaning does. */
  readonly reducers: Map<string, SliceReducer>;
}

/** Returns the next value of a slice of state that a rule owns. It is pure, and a slice is immutable JSON. */
export type SliceReducer = (slice: object | undefined, event: SliceEvent) => object;

/** A success, with the values of its input and output where those are known, or messages of the user. */
export interface SliceEvent {
  readonly input?: Values | undefined;
  readonly output?: Values | undefined;
  /** Oldest first. Earlier events may have had some of them. */
  readonly texts?: readonly UserText[];
}

export interface Tool {
  readonly name: string;
  readonly definition: Definition;
  /** The tool itself, then its cases. */
  readonly targets: RuleTarget[];
  /** The rules of all its targets. */
  readonly rules: Rule[];
  /** The fields that rules read from its calls. */
  readonly reads: Record<'input' | 'output', FieldPaths>;
  /** Whether a call must be in the store before its body runs, because it can change a verdict or be refused by a race. */
  isDurable: boolean;
  /** Whether some rule names it or one of its cases. */
  isReferenced?: boolean;
}

/** The behaviour of one rule. Every function is pure and synchronous. */
export interface RuleBody {
  /** A short description of the rule, for guidance and graphs. */
  readonly text?: string | undefined;
  /** The earlier calls that it needs, and those that it may not follow. */
  readonly needs?: Clause;
  readonly excludes?: Clause;
  /** For a limit: the calls that count, with one match for each target that shares it. */
  readonly limit?: { readonly max: number; readonly matches: readonly Match[] };
  /** For a rule across runs: what its shared record enforces. `evaluate` then covers only the call's own run. */
  readonly shared?: SharedLimit | undefined;
  readonly obligation?: Obligation;
  /** Whether it reads inputs or results, and whether it reads times. */
  readonly readsValues?: boolean;
  readonly readsTimes?: boolean;
  evaluate?(call: CallView, history: HistoryView): RuleFailure | undefined;
  /** Whether `call` must not start until `earlier` has ended. */
  waitsFor?(call: CallView, earlier: CallView): boolean;
}

export interface Rule extends RuleBody {
  /** Unique in the policy, and stable while the rule's definition is. */
  readonly key: string;
  /** The label in violations and telemetry, which rules may share. */
  readonly id: string;
  /** The name of the target whose calls it evaluates. */
  readonly target: string;
  readonly mode: Mode;
  readonly hint: string | undefined;
  /** Whether `guide()` withholds a tool that fails it for every input. */
  readonly hides: boolean;
}

export type SharedRule = Rule & { readonly shared: SharedLimit };

/** The earlier calls on `counter` whose values equal those at `ownPaths` of the evaluated call. */
export interface Match extends Omit<Filters, 'since'> {
  readonly target: RuleTarget;
  readonly counter: CounterDefinition;
  readonly ownPaths: readonly string[];
  readonly since: readonly Match[];
  readonly text: string;
}

export type Clause =
  Match | { readonly operator: 'some' | 'every'; readonly parts: readonly Clause[]; readonly text: string };

export interface SharedLimit extends Pick<Filters, 'withinMs' | 'attempts'> {
  readonly max: number;
  /** Names in the run option `keys`, sorted. Empty for `'global'`. */
  readonly per: readonly string[];
  /** The input paths that partition the count, and the one that is summed. */
  readonly counter: Pick<CounterDefinition, 'paths' | 'sumPath'>;
  /** The failure of a call that would exceed `max`. */
  readonly failure: RuleFailure;
  readonly retryWithinMs?: number | undefined;
}

/** Something that must be done before the agent finishes. */
export interface Obligation {
  /** The calls that make it outstanding again. Empty if one success meets it permanently. */
  readonly after: readonly Match[];
  isOutstanding(history: HistoryView): boolean;
}

/** A call, as rules see it. */
export interface CallView {
  readonly tool: string;
  /** The names of its tool and of each case whose `when` holds. */
  readonly targets: readonly string[];
  /** What rules read from its input. If absent, the most favourable input is assumed. */
  readonly values?: Values | undefined;
  /** The id of its step, and its index in that step. */
  readonly step: string;
  readonly index: number;
  /** The id of the subagent that made it, if that has its own position. */
  readonly branch?: string | undefined;
  /** The logical clock when it started (0 before that), and when it ended in doubt. */
  readonly at: number;
  readonly ended?: number | undefined;
  /** In Unix milliseconds. */
  readonly time?: number | undefined;
  /** Under `retryWithinMs`: a hash of its run's `keys`, which a retry must share. */
  readonly keysHash?: string | undefined;
  /** The rules that it failed, the deciding one first. */
  readonly failures?: readonly CallFailure[] | undefined;
}

/** The state of a run, as one call is evaluated against it. */
export interface HistoryView {
  readonly position: Position;
  readonly now: number;
  /** When the run first saw the calls that have no time. */
  readonly undatedSince: number;
  /** The input of the evaluated call. */
  readonly input: unknown;
  readonly facts: ReadonlyFacts;
  /** What the run lacks to be sure of the facts in `table`, if anything. */
  getMissingData(table: string): MissingData | undefined;
  getBuckets(counterKey: string): readonly CounterBucket[];
  getSlice(key: string): object | undefined;
  /** The user's messages that this request has, and whether a log lacks some. */
  readonly userTexts: ReadonlyMap<string, UserText>;
  readonly lacksText: boolean | undefined;
  readonly callsInDoubt: readonly CallView[];
  /** The reservations of calls whose outcome the evaluated call can't rely on: earlier in its step, or running. */
  readonly pendingCalls: readonly CallView[];
  /** The same view without the outcomes of the current step, if it has any. */
  readonly beforeStep?: HistoryView | undefined;
}

/** What a transcript may lack. `results` includes inputs, `facts` are those of the run option, and `text` is the user's. */
export type MissingData = 'times' | 'results' | 'facts' | 'text';

export interface RuleFailure {
  readonly reason: Reason;
  /** The explanation for the model and the log. */
  readonly advice: string;
  /** What the model should do, which is included only if the call is blocked. */
  readonly remedy?: string | undefined;
  /** For `parallel`: the tool of the conflicting call. */
  readonly beside?: string | undefined;
  /** Whether the call would pass but for a call in doubt. */
  readonly doubt?: boolean | undefined;
  /** What the run would need for the verdict to be certain. */
  readonly lacks?: MissingData | undefined;
  /** The delay after which the same call would pass. */
  readonly retryAfterMs?: number | undefined;
}

/** A failure, with the identity of its rule. */
export interface CallFailure extends RuleFailure, Pick<Rule, 'key' | 'id' | 'mode'> {
  readonly hint?: string | undefined;
}

export const createParallelFailure = ({ tool }: Pick<CallView, 'tool'>): RuleFailure => ({
  reason: 'parallel',
  beside: tool,
  advice: `it cannot run beside '${tool}'`,
  remedy: 'call it again once that result is in, if still needed',
});
