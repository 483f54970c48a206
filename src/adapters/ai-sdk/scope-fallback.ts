// Where there is no AsyncLocalStorage, `router.tools` can't see the run of `router.run`, and must not get past it.

import type { Session } from './session.js';

/** It ends the request, since every later call would fail too. */
export class MissingScopeError extends Error {
  constructor() {
    super('[ToolRoute] This runtime has no AsyncLocalStorage: inside router.run, use run.tools or run.guide().');
  }
}

/** A function that reads one of these members is assumed not to leave a stream running. */
const RUN_MEMBERS: readonly PropertyKey[] = [
  'prev',
  'legalNext',
  'snapshot',
  'finish',
  'inDoubt',
  'resolve',
  'reset',
  'step',
];

/** Calls `fn` with `run`, which stays in `fallbackSessions` while its calls may come through `router.tools`. */
export function runWithoutScope<RUN extends object>(
  fallbackSessions: Set<Session>,
  session: Session,
  run: RUN,
  fn: (run: RUN) => unknown,
): unknown {
  const unregister = (): boolean => fallbackSessions.delete(session);
  // A stream continues after `fn` has returned, and must not bypass the store then.
  let mayStream = session.run.isPersistent;
  const proxy = new Proxy(run, {
    get(_, key) {
      if (key === 'tools' || key === 'guide') unregister();
      if (RUN_MEMBERS.includes(key)) mayStream = false;
      return Reflect.get(run, key);
    },
  });

  fallbackSessions.add(session);
  try {
    const result = fn(proxy);
    Promise.resolve(result).then(() => mayStream || unregister(), unregister);
    return result;
  } catch (error) {
    unregister();
    throw error;
  }
}
