// Finds the run and the step of a call. LangChain gives a middleware only the messages so far.

import { AIMessage, type BaseMessage, ToolMessage } from '@langchain/core/messages';
import type { Fields } from '../../history/input.js';
import { fromLangChain } from '../../history/langchain.js';
import { readLoopMessages } from '../../history/loop-messages.js';
import type { TranscriptEvent } from '../../replay/transcript.js';
import { createBranch } from '../../runtime/history.js';
import type { HostRun } from '../../runtime/host-run.js';
import type { StepOptions } from '../../runtime/step.js';
import { createError } from '../../support/errors.js';
import { syncHistory } from '../loop/history.js';
import { markAskedCalls } from './approval-requests.js';
import { AgentResponse } from './response.js';

export interface Runtime<CONTEXT = unknown> {
  /** The `context` that the agent was invoked with. */
  readonly context: CONTEXT;
  readonly configurable?: { readonly thread_id?: string; readonly checkpoint_ns?: unknown } | undefined;
}

/** The run of one `agent.invoke`. */
interface Invocation extends StepOptions {
  readonly run: HostRun;
  readonly ready: Promise<void>;
  readonly threadId: unknown;
  /** Whether the run outlives the invocation, in a store or in the app. Otherwise it was read from the messages. */
  readonly isPersistent: boolean;
  /** How many subagents had started by then. A later one may have changed the stored run, which is then loaded again. */
  readonly subagentCount: number;
  latestResponse?: AgentResponse;
}

/** The state of one model reply. `response` is set when the first of its calls reaches the middleware. */
type ReplyState = { readonly invocation: Invocation; response?: AgentResponse };

type OpenRun = (runtime: Runtime) => Pick<Invocation, 'run' | 'isPersistent'>;

/** Matches the `checkpoint_ns` of a graph that runs inside another agent's tool. */
const SUBAGENT_NAMESPACE = /(^|\|)tools:.*\|/;

const toChatMessage = (message: BaseMessage): object => fromLangChain(message as unknown as Fields) ?? message;

/** The invocations of all of an agent's conversations. Each is garbage-collected with its messages. */
export class InvocationRegistry {
  /** Keyed by a reply and the message before it, since a cache may give two conversations the same reply. */
  readonly #replies = new WeakMap<BaseMessage, WeakMap<object, ReplyState>>();
  readonly #openRun: OpenRun;
  #subagentCount = 0;

  constructor(openRun: OpenRun) {
    this.#openRun = openRun;
  }

  /** Returns the response of the last `AIMessage` in `messages`. */
  getResponse(messages: readonly BaseMessage[], runtime: Runtime): AgentResponse {
    const index = messages.findLastIndex(AIMessage.isInstance);
    const reply = messages[index] as AIMessage;
    const state =
      this.#findReply(messages, index, runtime) ?? this.registerReply(messages.slice(0, index), reply, runtime);
    if (state.response) return state.response;

    const { invocation } = state;
    const resultIds = new Set(messages.slice(index).map((it) => ToolMessage.isInstance(it) && it.tool_call_id));
    const unrecorded = invocation.isPersistent
      ? []
      : (reply.tool_calls ?? []).filter(({ id = '' }) => !resultIds.has(id));
    state.response = new AgentResponse(invocation.run, invocation, invocation.ready, unrecorded);
    invocation.latestResponse = state.response;
    return state.response;
  }

  /** Registers a new reply to `messages`. It starts an invocation, unless they end with the latest results of one. */
  registerReply(messages: readonly BaseMessage[], reply: AIMessage, runtime: Runtime): ReplyState {
    const index = messages.findLastIndex((message) => !ToolMessage.isInstance(message));
    const { invocation, response } = this.#findReply(messages, index, runtime) ?? {};
    const isContinued = response && invocation?.latestResponse === response && this.#isCurrent(invocation);
    const state = { invocation: isContinued ? invocation : this.#startInvocation(messages, runtime) };
    this.#replies.getOrInsertComputed(reply, () => new WeakMap()).set(messages.at(-1) ?? reply, state);
    return state;
  }

  #isCurrent({ run, subagentCount }: Invocation): boolean {
    return !run.hasStore || (run.isLoaded && subagentCount === this.#subagentCount);
  }

  #startInvocation(messages: readonly BaseMessage[], runtime: Runtime): Invocation {
    const { run, isPersistent } = this.#openRun(runtime);
    if (!isPersistent && messages.some(({ additional_kwargs }) => additional_kwargs?.lc_source === 'summarization')) {
      const error = createError('The earlier calls have been summarized away. Give toolRouteMiddleware a `store`.');
      if (run.policy.enforces) throw error;
      run.warn(error.message);
    }
    const readHistory = (): TranscriptEvent[] =>
      markAskedCalls(readLoopMessages(messages.map(toChatMessage)), messages);
    const common = { run, isPersistent, threadId: runtime.configurable?.thread_id };
    const isSubagent = SUBAGENT_NAMESPACE.test(`${runtime.configurable?.checkpoint_ns}`);
    if (isPersistent && isSubagent) {
      // A subagent has a position of its own, and its prompt is no user message.
      return {
        ...common,
        ready: syncHistory(run, () => []),
        branch: createBranch(run, readHistory()),
        subagentCount: ++this.#subagentCount,
      };
    }
    const userMessages = isPersistent
      ? messages.filter(({ type }) => type !== 'ai' && type !== 'tool').map(toChatMessage)
      : undefined;
    // A subagent's prompt starts a turn of its own run, and is not the user's text.
    const readWithoutText = (): TranscriptEvent[] =>
      readHistory().map((event) => (event.type === 'user' ? { ...event, text: '' } : event));
    return {
      ...common,
      ready: syncHistory(run, isSubagent ? readWithoutText : readHistory, userMessages),
      subagentCount: this.#subagentCount,
    };
  }

  #findReply(messages: readonly BaseMessage[], index: number, runtime: Runtime): ReplyState | undefined {
    const message = messages[index] as BaseMessage;
    const state = this.#replies.get(message)?.get(messages[index - 1] ?? message);
    return state?.invocation.threadId === runtime.configurable?.thread_id ? state : undefined;
  }
}
