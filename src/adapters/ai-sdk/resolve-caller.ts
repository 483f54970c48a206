// Resolves the run of a call from its route, its scope and its messages.

import { isCatalog, type Message, readModelMessages } from '../../history/model-messages.js';
import { hashUserMessages } from '../../history/turn.js';
import { createBranch } from '../../runtime/history.js';
import { HostRun } from '../../runtime/host-run.js';
import type { PolicyContext } from '../../runtime/run-context.js';
import { throwError } from '../../support/errors.js';
import { runInToolBody } from '../subagent.js';
import { getCurrentScope, runInScope } from './scope.js';
import { MissingScopeError } from './scope-fallback.js';
import { type CallerContext, createSession, type Session } from './session.js';

/** The state with which a router resolves the run of each call. */
export interface Dispatcher {
  readonly context: PolicyContext;
  /** The run of direct calls outside any scope. */
  readonly own: Session;
  /** The caller of each step that `guide()` has prepared. */
  readonly pinned: WeakMap<object, CallerContext>;
  /** As `pinned`, but keyed by the step's last message and never removed. */
  readonly callersByLastMessage: WeakMap<Message, CallerContext>;
  /** The runs that were read from one step's messages, and last as long as those. */
  readonly fromMessages: WeakMap<object, Session>;
  /** Where there is no AsyncLocalStorage: the runs of `router.run` whose calls may be coming through `router.tools`. */
  readonly fallbackSessions: Set<Session>;
}

/** How the app obtained a tool set. */
export interface Route {
  readonly dispatcher: Dispatcher;
  /** The run of `run.tools`. */
  readonly session?: Session | undefined;
  /** The run of the scope in which `router.tools` was read. */
  readonly scopeSession?: Session | undefined;
  /** The `prev` of `nextTools`. */
  readonly prev?: string | null;
  /** Whether its tools were copied, as by a spread beside others. */
  isCopied?: boolean;
}

export const createDispatcher = (context: PolicyContext): Dispatcher => ({
  context,
  own: createSession(new HostRun(context)),
  pinned: new WeakMap(),
  callersByLastMessage: new WeakMap(),
  fromMessages: new WeakMap(),
  fallbackSessions: new Set(),
});

/** The caller of a call with these `messages`, which are empty for a direct call. */
export function resolveCaller(route: Route, messages: readonly Message[]): CallerContext {
  const { dispatcher, scopeSession } = route;
  const pinned = getPinnedCaller(dispatcher, messages);
  const scope = getCurrentScope(dispatcher);
  if (pinned && pinned.session === (route.session ?? scopeSession ?? pinned.session)) return pinned;
  validateScope(route);
  if (!messages.length && !route.session) {
    if (dispatcher.fallbackSessions.size) throw new MissingScopeError();
    return scope.inside ?? { session: scope.session ?? dispatcher.own };
  }
  const session = route.session ?? scope.inside?.session ?? scope.session ?? dispatcher.fromMessages.get(messages);
  const known = session?.responses.get(messages);
  if (known?.length === messages.length) return known.caller;

  const caller = resolveLoopCaller(route, messages, true);
  if (caller.session.isSingleStep) dispatcher.fromMessages.set(messages, caller.session);
  return caller;
}

/** Throws if `route` was read in a scope that is not the current one. */
export function validateScope({ dispatcher, scopeSession }: Route): void {
  if (!scopeSession || scopeSession === getCurrentScope(dispatcher).session) return;
  throwError(
    'router.tools or router.guide() was read in one router.run and used outside it. So use run.tools or run.guide().',
  );
}

/** The caller of a loop that has no registered response yet. */
export function resolveLoopCaller(
  { dispatcher, session: own, isCopied }: Route,
  messages: readonly Message[],
  isSingleStep = false,
): CallerContext {
  const { inside, session: scoped } = getCurrentScope(dispatcher);
  const session = own ?? inside?.session ?? scoped;
  if (!session) {
    // `messages` can replace a missing scope, but not its `state` or `store`.
    for (const { run } of dispatcher.fallbackSessions) if (run.isPersistent) throw new MissingScopeError();
    return { session: createSession(new HostRun(dispatcher.context), { isSingleStep }) };
  }
  const isInside = inside?.session === session;
  if (!isInside && !isAnotherConversation(session, messages)) return { session };
  // A subagent that is given the run's own tools, or a spread of the scope's, shares its position too.
  const branch = own || (isCopied && !isInside) ? undefined : createBranch(session.run, readModelMessages(messages));
  return { session, isSubagent: true, enclosing: isInside ? inside.enclosing : [], branch };
}

/** An unguarded tool may start a subagent, which is detectable only by `messages` having no known user message. */
function isAnotherConversation(
  { hasUnguardedSiblings, userMessageHashes }: Session,
  messages: readonly Message[],
): boolean {
  if (!hasUnguardedSiblings || !userMessageHashes.length) return false;
  const hashes = hashUserMessages(messages);
  return hashes.length > 0 && !hashes.some((one) => userMessageHashes.includes(one));
}

/** Returns a function that runs code in the scope of a tool's body, where any new loop is a subagent's. */
export function createBodyScope(dispatcher: Dispatcher, caller: CallerContext, token?: string): <T>(fn: () => T) => T {
  const { run, isAppOwned } = caller.session;
  if (!isAppOwned) return (fn) => runInToolBody(run, fn);
  const enclosing = [...(caller.enclosing ?? []), ...(token ? [token] : [])];
  const scope = {
    session: getCurrentScope(dispatcher).session,
    inside: { ...caller, isSubagent: true, enclosing, toolSet: undefined },
  };
  return (fn) => runInScope(dispatcher, scope, () => runInToolBody(run, fn));
}

/**
 * Associates a step's `messages` with `caller`. The SDK may copy the array and add catalogs before the tools get it, and
 * concurrent runs may share message objects, so the key is a new copy of the last message.
 */
export function pinCaller(
  { pinned, callersByLastMessage }: Dispatcher,
  messages: Message[],
  caller: CallerContext,
): void {
  const last = messages.findLastIndex((message) => !isCatalog(message));
  if (last < 0) return;
  messages[last] = { ...(messages[last] as Message) };
  pinned.set(messages[last], caller);
  callersByLastMessage.set(messages[last], caller);
}

/** The key moves to the first array that is looked up, so a subagent with the same messages does not match. */
export function getPinnedCaller(
  { pinned, callersByLastMessage }: Dispatcher,
  messages: readonly Message[],
): CallerContext | undefined {
  const last = messages.findLast((message) => !isCatalog(message)) as Message;
  const caller = pinned.get(last);
  if (caller) pinned.set(messages, caller).delete(last);
  // `WorkflowAgent` adds the response to the messages before it runs that response's calls.
  const isAnswered = !callersByLastMessage.has(last) && last?.role === 'assistant';
  return (isAnswered && callersByLastMessage.get(messages.at(-2) as Message)) || pinned.get(messages);
}
