export const isExplicitError = (output) => output instanceof Error || output.isError === true;

const hasErrorField = (output) => output.ok === false || output.success === false || !!output.error;

/**
 * The outcome of a call that ran, for its tool or for one of its cases:
 *
 * - `success` unlocks and restricts.
 * - `doubt` only restricts.
 * - `failure` had no effect, and counts only under `attempts`.
 *
 * A call that returned has an `output`. One that threw has an `error`, unless it was read from messages.
 */
export function getOutcome({ output, error }, tool, caseDefinition: any = {}) {
  const { retryable, succeeded, nextWhen } = tool;
  const getErrorOutcome = (cause) => (retryable === true || (cause && retryable?.(cause)) ? 'failure' : 'doubt');

  function getToolOutcome() {
    if (succeeded && !succeeded(output)) return 'failure';
    if (!succeeded && !nextWhen && hasErrorField(output)) return getErrorOutcome(output);
    nextWhen?.(output);
    tool.remember?.(output, () => new Map(), {});
    return 'success';
  }

  if (!output) return getErrorOutcome(error);
  if (isExplicitError(output)) return getErrorOutcome(output);
  try {
    const outcome = getToolOutcome();
    // A case's `succeeded` overrides the tool's outcome.
    return caseDefinition.succeeded ? (caseDefinition.succeeded(output) ? 'success' : 'failure') : outcome;
  } catch {
    return 'doubt';
  }
}
