import type { Part } from '../../history/model-messages.js';
import type { HostRun } from '../../runtime/host-run.js';
import type { HostStep, StepOptions } from '../../runtime/step.js';

/** A run of the core, and what the adapter knows of its conversation. */
export interface Session {
  readonly run: HostRun;
  /** Whether the app has it. Otherwise the router made it for one loop or one step. */
  readonly isAppOwned: boolean;
  /** Whether it was read from the messages of one step, and ends with that step. */
  readonly isSingleStep: boolean;
  /** The id of the user's newest message. */
  readonly messageId?: string | undefined;
  /** Whether it has ingested messages, and the hashes of the latest user messages. */
  hasMessages: boolean;
  userMessageHashes: readonly string[];
  /** Whether its tools were copied, possibly into a set with unguarded tools. */
  hasUnguardedSiblings: boolean;
  /** The model's responses, by the messages that the SDK gives all the calls of each. */
  readonly responses: WeakMap<object, StepCalls>;
  latest?: StepCalls;
}

/** Who makes a call: a run's agent, or a subagent of it. */
export interface CallerContext extends StepOptions {
  readonly session: Session;
  /** A subagent's prompt is no user message. */
  readonly isSubagent?: boolean;
  /** Set if `guide()` prepared its step. */
  readonly toolSet?: GuidedStep | undefined;
}

/** The calls of one model response. `StepCallRegistry` implements it. */
export interface StepCalls {
  readonly caller: CallerContext;
  readonly step: HostStep;
  /** The length of the `messages` array that its calls were given. A manual loop keeps adding to one array. */
  readonly length: number;
}

/** A call as the model made it. Its input is JSON text, or should be. */
export interface ToolCall {
  readonly toolName: string;
  readonly toolCallId: string;
  input: string;
}

/** What tool callbacks need of a step that `guide()` prepared. `StepToolSet` implements it. */
export interface GuidedStep {
  /** The routed tools that the model is not to call. A call of one is blocked in warn mode too. */
  readonly withheld: ReadonlySet<string>;
  /** By the id of a call: the provider's results that came before it in the response. */
  readonly resultsBefore: Map<string | undefined, Part[]>;
  /** By id: the calls that were kept from the client, with the input that they had. */
  readonly stopped: Map<string, { input: string; refusal: Error }>;
  /** The step option of that name. `undefined` if results always wait for their writes. */
  readonly defersWrites: (() => boolean) | undefined;
  response: StepCalls | undefined;
  /** Called when `execute` takes one of the step's calls. */
  onExecute?: (() => void) | undefined;
  /** For a step that may be the last: saves the deferred writes, and makes later results wait for theirs. */
  flushWrites(): Promise<void>;
  /** Reports a call that will not reach the guard, and returns its refusal, if it is illegal. */
  refuse(call: ToolCall): Error | undefined;
}

export const createSession = (run: HostRun, fields?: Partial<Session>): Session => ({
  run,
  isAppOwned: false,
  isSingleStep: false,
  hasMessages: false,
  userMessageHashes: [],
  hasUnguardedSiblings: false,
  responses: new WeakMap(),
  ...fields,
});
