import type { ModelMessage, ToolSet } from 'ai';
import type { Message } from '../../history/model-messages.js';
import { HostRun } from '../../runtime/host-run.js';
import { type Run as CoreRun, createRun } from '../../runtime/run.js';
import type { RunOptions as CoreRunOptions } from '../../runtime/run-options.js';
import { throwError } from '../../support/errors.js';
import { guide } from './guide/guide.js';
import type { Settings } from './guide/settings.js';
import { ingestMessages } from './ingest-messages.js';
import type { Dispatcher } from './resolve-caller.js';
import type { SdkTools } from './sdk-tool.js';
import { createSession, type Session } from './session.js';
import type { Guide } from './types.js';
import { wrapTools } from './wrap-tool.js';

export interface RunOptions extends CoreRunOptions {
  /** The conversation so far. Without `state` or `store`, the run starts from it. */
  readonly messages?: readonly ModelMessage[] | undefined;
  /** The id of the user's newest message. Without it, a client that sends only that message can't say one thing twice. */
  readonly messageId?: string | undefined;
}

/** The state of one conversation under a router. */
// biome-ignore lint/suspicious/noExplicitAny: nothing narrower is assignable from every run.
export interface Run<TOOLS extends ToolSet = any> extends CoreRun<keyof TOOLS & string> {
  /** The router's tools, bound to this run. They need no AsyncLocalStorage. */
  readonly tools: TOOLS;
  /** `router.guide`, bound to this run. */
  readonly guide: Guide<TOOLS>;
}

export function openSession({ context }: Dispatcher, options: RunOptions = {}): Session {
  const run = new HostRun(context, options, { 'messages?': 'array', 'messageId?': 'string' });
  const session = createSession(run, { isAppOwned: true, messageId: options.messageId });
  const messages = (options.messages ?? []) as readonly Message[];
  if (messages.some((message) => !message?.content && message?.content !== '')) {
    throwError('Run options.messages: expected model messages. Pass UI messages through convertToModelMessages.');
  }
  if (messages.length) run.whenLoaded(() => ingestMessages({ session }, messages) && run.save());
  return session;
}

/** The public interface of a session's run. */
export function createSdkRun(dispatcher: Dispatcher, session: Session): Run {
  const route = { dispatcher, session };
  const run = createRun(session.run);
  const { userMessage } = run;
  let wrapped: SdkTools | undefined;

  function tools(): SdkTools {
    wrapped ??= wrapTools(route);
    return wrapped;
  }

  Object.assign(run, {
    guide: (settings?: Settings) => guide(route, tools(), settings),
    userMessage(...args: Parameters<typeof userMessage>) {
      // Whatever messages come next are the user's.
      session.userMessageHashes = [];
      return userMessage(...args);
    },
  });
  return Object.defineProperty(run, 'tools', { get: tools, enumerable: true }) as Run;
}
