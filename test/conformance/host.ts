/** The capabilities of a host. Scenarios use no others. */
export interface Features {
  /** The most calls in one step. 1 for a host that has no steps. */
  width: number;
  /** Whether the run is told of user messages. */
  userMessages: boolean;
  /** Whether it has approvals. If so, it responds with the call's `approved` once the step's other calls have ended. */
  approvals: boolean;
  /** Whether a call to a tool outside `legalNext()` is blocked in every mode. */
  hides: boolean;
  /** Whether the host rejects a call whose `amount` is a list before any rule is evaluated. Such calls have `invalid`. */
  validates: boolean;
  /** Whether tools may return what is not plain JSON: a class with a getter, a BigInt, an `Error`. */
  oddOutputs: boolean;
  /** How the model numbers its calls. With `none`, the host does not pass the ids on. */
  callIds: 'unique' | 'reused in each step' | 'all the same' | 'none';
  /** Whether the run records each event at the time that it happens, as `withinMs` needs. */
  times: boolean;
  /** When the run is read from the messages, if it is not persistent. */
  readsMessages: false | 'at each request' | 'at each step';
  /** Whether `resolve` and `reset` of the conversation's `run()` change the run that the next turn has. */
  operations: boolean;
  /** Whether the host gives the fixture's `facts` to each run that it opens. */
  serverFacts: boolean;
  /** Whether each run has a store for shared records, as `once` and `per` need. */
  sharedRules: boolean;
  /** Whether a step may end while some of its calls still run. Such calls have a `duration`. */
  slowCalls: boolean;
  /** The kinds of tool that the host has beside `plain`. */
  kinds: readonly Kind[];
}

/**
 * A `terse` tool shows the model something other than its output, and an `asking` one always needs approval. The client
 * runs a `client` tool and the provider a `provider` tool: the host passes on the call's `output` or `error`.
 */
export type Kind = 'plain' | 'streaming' | 'terse' | 'asking' | 'client' | 'provider';

export const DEFAULT_FEATURES: Features = {
  width: 4,
  userMessages: true,
  approvals: false,
  hides: false,
  validates: false,
  oddOutputs: false,
  callIds: 'unique',
  times: true,
  readsMessages: false,
  operations: false,
  serverFacts: false,
  sharedRules: false,
  slowCalls: false,
  kinds: [],
};

/** A call that the model makes. Its tool is `a`, `b`, `c`, `d`, or `unrouted`, which is outside the policy. */
export interface Call {
  id: string;
  tool: string;
  input: Record<string, unknown>;
  kind: Kind | undefined;
  invalid: boolean;
  approved: boolean;
  /** For a slow call: when the host calls `release`. */
  duration?: 'until the next user message' | 'until the next step ends' | 'forever';
  output?: any;
  error?: Error;
}

/** What a host is given for one conversation. */
export interface Fixture {
  /** The arguments of `createPolicy`. */
  definitions: any[];
  options: any;
  kinds: Record<string, Kind>;
  /** The run options of these names. */
  facts?: (facts: any) => void;
  sharedStore?: any;
  /** The body of every tool, `unrouted` too. The host must not alter what it returns or throws. */
  execute(tool: string, input: unknown): Promise<any>;
  /** For a call with a `duration`: resolves once its body has started. */
  waitForStart?(call: Call): Promise<void>;
  /** For a call with a `duration`: lets its body end. */
  release?(call: Call): void;
}

export interface Conversation {
  /** The user sends `text`, and the model responds with each list of calls in order. Resolves once all have ended. */
  turn(steps: Call[][], text?: string): Promise<unknown>;
  /** The run after the last turn, if the host exposes one. */
  run?(): any;
  close?(): unknown;
}

/** An agent loop or a server with a policy in it. `conformance(host)` tests it; hosts/core.ts is the smallest. */
export interface Host {
  /** Those that differ from `DEFAULT_FEATURES`. */
  features?: Partial<Features>;
  open(fixture: Fixture): Conversation | Promise<Conversation>;
}
