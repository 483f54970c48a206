import { createError } from './errors.js';

const MAX_DELAY_MS = 2 ** 31 - 1;

/** Calls `callback` after `delayMs`, and returns a function that cancels it, or `undefined` where timers are forbidden (durable workflows). */
export function setTimer(delayMs: number, callback: () => void): (() => void) | undefined {
  try {
    const timer = setTimeout(callback, Math.min(delayMs, MAX_DELAY_MS));
    return () => clearTimeout(timer);
  } catch {
    return undefined;
  }
}

export const sleep = (delayMs: number): Promise<void> =>
  new Promise((resolve) => setTimer(delayMs, resolve) ?? resolve());

/** Rejects if `operation` has not settled within `timeoutMs`. It leaves no timer behind. */
export const withTimeout = <T>(operation: Promise<T>, timeoutMs: number): Promise<T> =>
  new Promise((resolve, reject) => {
    const cancel = setTimer(timeoutMs, () => reject(createError(`timed out after ${timeoutMs} ms.`)));
    Promise.resolve(operation).then(resolve, reject).finally(cancel);
  });

/** Calls `operation` until it resolves or the time passes `getDeadline()`, after jittered delays that double up to 5 s. */
export async function retryUntil(
  operation: () => Promise<unknown>,
  getDeadline: () => number,
  firstDelayMs = 50,
): Promise<void> {
  for (let delayMs = firstDelayMs; ; delayMs = Math.min(delayMs * 2 || 50, 5000)) {
    if (delayMs) await sleep(delayMs * (0.5 + Math.random()));
    try {
      await operation();
      return;
    } catch {
      if (Date.now() >= getDeadline()) return;
    }
  }
}
