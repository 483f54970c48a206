interface Emitter {
  on(event: 'error', listener: (error: Error) => void): unknown;
  listeners(event: 'error'): unknown[];
}

/** A client's error message, cut off before any JSON: some clients quote what was sent or received. */
export function redactClientError(error: unknown): string {
  const { message, code, name } = error as Error & { code?: string };
  return `${message || code || name}`.replace(/(, command was)?[: ]*[[{].*/s, '');
}

/** A client of `redis` or `pg` emits `error` when its connection drops, which ends the process if nothing listens. */
export function addErrorListener(client: object): void {
  const emitter = client as Partial<Emitter>;
  if (!emitter.listeners?.('error').includes(logDisconnect)) emitter.on?.('error', logDisconnect);
}

/** Logs nothing if the app has a listener of its own. */
function logDisconnect(this: Emitter, error: Error): void {
  if (this.listeners('error').length > 1) return;
  console.warn(`[ToolRoute] The store's connection failed: ${redactClientError(error)}`);
}
