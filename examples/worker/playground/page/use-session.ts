import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { CodeError, View } from '../protocol.ts';
import { type Action, decodeFragment, encodeFragment, type Session } from '../session.ts';
import { watchSession } from './sandbox.ts';
import { createSession, SCENARIOS } from './scenarios.ts';
import { findErrorLine } from './source.ts';

/** The delay from the last keystroke until the code runs. */
const DEBOUNCE_MS = 250;

/** The latest session of each tab, by scenario id. It is copied to `history.state`, which survives a reload. */
const sessionsByScenario: Map<string, Session> = history.state ?? new Map();

interface State {
  readonly session: Session;
  readonly isTyping?: boolean;
  readonly isLinkInvalid?: boolean;
  /** The latest session that ran with no error since this tab or link was opened, and its view. */
  readonly rendered?: { readonly session: Session; readonly view: View };
  readonly error?: CodeError | undefined;
  /** Whether the sandbox has replied for `session`. */
  readonly hasReply?: boolean;
}

export interface Playground extends State {
  updateSession(update: (session: Session) => Partial<Session>, isTyping?: boolean): void;
  /** Appends `action` to the history of the selected chat. */
  dispatchAction(action: Action): void;
  /** Switches to a tab, with the code and the calls that the visitor left in it. */
  selectScenario(id: string): void;
  /** Restores the code of the selected tab. The browser's Back button undoes this. */
  resetScenario(): void;
}

function readStateFromUrl(): State {
  const session = createSession(SCENARIOS[0].id);
  try {
    return { session: location.hash ? decodeFragment(location.hash) : session };
  } catch {
    return { session, isLinkInvalid: true };
  }
}

function saveSession(session: Session, method: 'pushState' | 'replaceState'): void {
  history[method](sessionsByScenario.set(session.scenario, session), '', encodeFragment(session));
}

/** Keeps a session, the page's URL and the sandbox's reply synchronized. */
export function useSession(): Playground {
  const [state, setState] = useState(readStateFromUrl);
  const { session, isTyping, isLinkInvalid } = state;

  useEffect(() => addEventListener('popstate', () => setState(readStateFromUrl())), []);

  useLayoutEffect(() => {
    let unsubscribe: (() => void) | undefined;
    function subscribe(): void {
      unsubscribe = watchSession(session, (reply) => {
        const update =
          'view' in reply
            ? { rendered: { session, view: reply.view }, error: undefined }
            : { error: { ...reply.error, line: findErrorLine(session.code, reply.error.message) ?? reply.error.line } };
        setState((current) => (current.session === session ? { ...current, ...update, hasReply: true } : current));
      });
      if (!isLinkInvalid) saveSession(session, 'replaceState');
    }
    const timer = isTyping ? setTimeout(subscribe, DEBOUNCE_MS) : void subscribe();
    return () => {
      clearTimeout(timer);
      unsubscribe?.();
    };
  }, [session]);

  const updateSession: Playground['updateSession'] = (update, isTyping = false) =>
    setState(({ session, rendered, error }) => ({
      session: { ...session, ...update(session) },
      rendered,
      error,
      isTyping,
    }));

  function navigateTo(next: Session): void {
    saveSession(session, 'replaceState');
    saveSession(next, 'pushState');
    setState({ session: next });
  }

  return {
    ...state,
    updateSession,
    dispatchAction: (action) =>
      updateSession(({ history, chatId }) => ({ history: [...history, { time: Date.now(), chatId, action }] })),
    selectScenario(id) {
      if (id !== session.scenario) navigateTo(sessionsByScenario.get(id) ?? createSession(id));
    },
    resetScenario: () => navigateTo(createSession(session.scenario)),
  };
}
