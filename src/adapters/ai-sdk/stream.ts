import { markUnfinished } from '../../history/model-messages.js';
import type { HostCall } from '../../runtime/call.js';

type ScopeRunner = <T>(fn: () => T) => T;

export const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  !!(value as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator];

/** A generator runs in the async context of whoever calls `next()`, so each such call goes through `inside`. */
export function bindStreamToScope(values: AsyncIterable<unknown>, inside: ScopeRunner): AsyncIterableIterator<unknown> {
  const iterator = values[Symbol.asyncIterator]();
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () => inside(() => iterator.next()),
    return: async (value) => (await iterator.return?.(value)) ?? { done: true, value },
  };
}

/**
 * A body's stream. Its last value is the call's result, and closing it early aborts the call. It is no generator,
 * because one that is closed before its first value runs none of its code.
 */
export function trackStream(
  call: HostCall,
  values: AsyncIterable<unknown>,
  inside: ScopeRunner,
  signal: AbortSignal | undefined,
): AsyncIterableIterator<unknown> {
  const source = bindStreamToScope(values, inside);
  let last: unknown;
  let isBusy = false;
  const abortCall = (): Promise<void> =>
    call.fail(Object.assign(new Error('The stream was left unfinished.'), { name: 'AbortError' }));
  // After an abort the SDK may stop reading and never close it.
  const onAbort = (): unknown => signal?.aborted && !isBusy && abortCall();
  const removeAbortListener = (settlement: Promise<void>): Promise<void> => {
    signal?.removeEventListener('abort', onAbort);
    return settlement;
  };
  signal?.addEventListener('abort', onAbort);

  return {
    ...source,
    async next() {
      isBusy = true;
      try {
        const item = await source.next();
        if (item.done) await removeAbortListener(call.end(last));
        else last = item.value;
        isBusy = false;
        if (!item.done) await onAbort();
        return item;
      } catch (error) {
        await removeAbortListener(call.fail(error));
        throw error;
      }
    },
    async return(value) {
      await removeAbortListener(abortCall());
      return (source as Required<typeof source>).return(value);
    },
  };
}

/** Marks each value as unfinished. The SDK's result is the last that it is given, so that one comes again as it was. */
export function markProgress(values: AsyncIterableIterator<unknown>): AsyncIterableIterator<unknown> {
  let rest: unknown[] | undefined;
  let last: unknown;
  return {
    ...values,
    async next() {
      if (!rest) {
        const { done, value } = await values.next();
        if (!done) last = value;
        if (!done) return { done: false, value: markUnfinished(value) };
        rest = markUnfinished(last) === last ? [] : [last];
      }
      return rest.length ? { done: false, value: rest.pop() } : { done: true, value: undefined };
    },
    return: async (value) => (rest ? undefined : values.return?.(value)) ?? { done: true, value },
  };
}
