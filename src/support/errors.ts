/** The package's error for misuse and invalid input. */
export const createError = (message: string, options?: ErrorOptions): Error =>
  new Error(`[ToolRoute] ${message}`, options);

export function throwError(message: string, options?: ErrorOptions): never {
  throw createError(message, options);
}

/** The message of one of our errors, and only the name of any other, whose message may quote an input or a result. */
export const summarizeError = (error: unknown): string =>
  `${Object(error).message}`.match(/^\[ToolRoute\] (.*)/s)?.[1] ?? (error instanceof Error ? error.name : typeof error);

/** The error that the model and the browser read. The store's own message may name a host or a key, so it is only logged. */
export const createRedactedError = (operation: string): Error =>
  createError(`The store could not ${operation}, so the tool did not run.`);

/** The message of any thrown value, without our prefix. */
export const getErrorDetail = (error: unknown): string =>
  `${Object(error).message ?? error}`.replace('[ToolRoute] ', '');
