import type { CompiledPolicy } from '../policy/compile.js';
import type { CounterBucket } from '../rules/counter.js';
import type { FactLayer } from '../rules/facts.js';
import { type Position, START } from '../rules/graph.js';
import type { CallView } from '../rules/rule.js';
import type { UserText } from '../rules/text-spans.js';
import { fastHash } from '../support/hash.js';

/** Everything that a run stores. Only `reduce` changes it. */
export interface RunState {
  position: Position;
  /** A logical clock. It ticks at each user message, and when a call starts outside the step `latestStep`. */
  clock: number;
  latestStep: string;
  /** The ended calls, by counter key. */
  counters: Map<string, readonly CounterBucket[]>;
  facts: FactLayer;
  /** The slices that rules own, by key. */
  slices: Map<string, object>;
  /** The calls that have not ended or are in doubt, by token. */
  openCalls: Map<string, CallRecord>;
  /** Hashes of the user's messages and of their ids, which distinguish a new message from a resend. Numbers are from format 1. */
  userMessageHashes: readonly (string | number)[];
  messageIdHashes: readonly string[];
  /** The latest calls that were refused or had no effect, which history may show as errors. Formats 1 and 2 lack it. */
  noEffectIds: readonly string[] | undefined;
  /** The sequence number of the last event applied from each recent writer, least recent first. */
  writers: Map<string, number>;
  /** Set by `reset()`. An event that was decided in another epoch is ignored. */
  epoch?: string | undefined;
  /** A hash of the run option `keys`, or `''` once calls have had different ones. */
  keysHash?: string | undefined;
  /** True until the run has seen a call or a history. */
  isNew: boolean;
  /** When the run first saw the calls that have no time. */
  undatedSince?: number | undefined;
  /** Whether it was read from a transcript, and whether that lacked a result that `remember` needed. Neither is stored. */
  isFromTranscript?: boolean;
  lacksFacts?: boolean;
  /** Whether `undatedSince` was set by a migration, and is not stored yet. */
  isFromFormat1?: boolean;
}

/** An open call. Its status goes from `made`, perhaps through `waiting`, to `running`, and then it is counted or in `doubt`. */
export interface CallRecord extends CallView {
  /** Unique in the run. */
  readonly token: string;
  /** The provider's id, which may repeat. */
  readonly id?: string | undefined;
  /** A `waiting` call waits for a person or a client. */
  readonly status: 'made' | 'waiting' | 'running' | 'doubt';
  /** The position at the start of its step. */
  readonly position: Position;
  /** Lease expiry in Unix milliseconds. A running call is in doubt once `now >= until`. */
  readonly until?: number | undefined;
  /** A SHA-256 prefix of the input, while the call may still be approved. */
  readonly inputHash?: string | undefined;
  /** For a call whose result arrives by message: the number of earlier results with its tool and id. */
  readonly earlierResults?: number | undefined;
  /** The shared records in which it holds a reservation. */
  readonly recordKeys?: readonly string[] | undefined;
}

/** A subagent's own position. It lasts as long as its request. */
export interface Branch {
  readonly id: string;
  position: Position;
}

/** One model response: its calls, and a journal of what they changed. It is never stored. */
export interface StepState {
  readonly id: string;
  position: Position;
  readonly branch: Branch | undefined;
  /** The tokens of the calls whose bodies enclose it, and which it therefore can't wait for. */
  readonly enclosing: readonly string[];
  /** Its calls as they were requested, by index. */
  readonly calls: CallRecord[];
  /** The earlier value of each counter, fact and slice that its calls changed. Each is created at its first write. */
  countersBefore: Map<string, readonly CounterBucket[]> | undefined;
  factsBefore: FactLayer | undefined;
  slicesBefore: Map<string, object | undefined> | undefined;
  /** Its results that `remember` has read, by the index of their call. */
  readonly remembered: RememberedResult[];
}

/** One invocation of `remember`, with what is needed to undo and repeat it. */
export interface RememberedResult {
  readonly tool: string;
  readonly index: number;
  readonly input: unknown;
  readonly output: unknown;
  readonly writes: FactLayer;
  readonly previousValues: FactLayer;
}

/** All that a verdict depends on, apart from the call. */
export interface EvaluationContext {
  readonly policy: CompiledPolicy;
  readonly state: RunState;
  readonly step: StepState;
  readonly now: number;
  /** The run option `facts`, which overlays the stored facts. */
  readonly serverFacts?: FactLayer | undefined;
  /** For a log: whether `table` held server facts that the log lacks. */
  readonly lacksTable?: ((table: string) => boolean) | undefined;
  /** The user's messages by their text, which is never stored, and whether a log lacks some. */
  readonly userTexts: ReadonlyMap<string, UserText>;
  readonly lacksText?: boolean | undefined;
  /** Set for live calls, whose shared rules are also checked against shared records. */
  readonly keysHash?: string | undefined;
}

export const createState = (): RunState => ({
  position: START,
  clock: 0,
  latestStep: '',
  counters: new Map(),
  facts: new Map(),
  slices: new Map(),
  openCalls: new Map(),
  userMessageHashes: [],
  messageIdHashes: [],
  noEffectIds: [],
  writers: new Map(),
  isNew: true,
});

export const copyState = (state: RunState): RunState => ({
  ...state,
  counters: new Map(state.counters),
  facts: new Map(state.facts),
  slices: new Map(state.slices),
  openCalls: new Map(state.openCalls),
  writers: new Map(state.writers),
});

export const createStepState = (
  id: string,
  position: Position,
  branch?: Branch,
  enclosing: readonly string[] = [],
): StepState => ({
  id,
  position,
  branch,
  enclosing,
  calls: [],
  countersBefore: undefined,
  factsBefore: undefined,
  slicesBefore: undefined,
  remembered: [],
});

/** Returns `journal`, or a new one, in which `key` has `value` unless it already had one. */
export function setIfAbsent<VALUE>(
  journal: Map<string, VALUE> | undefined,
  key: string,
  value: VALUE,
): Map<string, VALUE> {
  return journal?.has(key) ? journal : (journal ?? new Map()).set(key, value);
}

/** The record of the next call of `step`, before it is evaluated. With every field set, its copies have one shape. */
export const createCallRecord = (
  step: StepState,
  { tool, targets, values }: Pick<CallView, 'tool' | 'targets' | 'values'>,
  token: string,
  id?: string,
): CallRecord => ({
  token,
  id,
  tool,
  targets,
  values,
  step: step.id,
  index: step.calls.length,
  branch: step.branch?.id,
  position: step.position,
  status: 'made',
  at: 0,
  failures: undefined,
  time: undefined,
  until: undefined,
  ended: undefined,
  inputHash: undefined,
});

export const isUnstarted = (call: CallRecord | undefined): boolean =>
  call?.status === 'made' || call?.status === 'waiting';

export const isRunning = ({ status, until = Infinity }: CallRecord, now: number): boolean =>
  status === 'running' && until > now;

export const isInDoubt = (call: CallRecord, now: number): boolean => !isUnstarted(call) && !isRunning(call, now);

export const isRestricted = ({ targets }: CompiledPolicy, call: Pick<CallView, 'targets'>): boolean =>
  call.targets.some((name) => targets.get(name)?.isRestricted);

export function findOpenCalls({ openCalls }: RunState, test: (call: CallRecord) => boolean): CallRecord[] {
  const calls: CallRecord[] = [];
  for (const call of openCalls.values()) if (test(call)) calls.push(call);
  return calls;
}

/** How `noEffectIds` names a call. */
export const hashCallId = ({ tool, id }: Pick<CallRecord, 'tool' | 'id'>): string => fastHash(`${tool} ${id}`);
