import { throwError } from './errors.js';

/** Calls a function of the user's rules. A promise is truthy whatever it resolves to, so returning one is an error. */
export function invokeSync<RESULT>(callback: (...args: never[]) => RESULT, ...args: unknown[]): RESULT {
  const result = callback(...(args as never[]));
  if (!(result instanceof Promise)) return result;
  result.catch(() => {});
  return throwError('A rule must be synchronous.');
}
