import { createUserMessage } from '../support/sdk.js';

/** Executes a call. Resolves to `'ok'`, or to why it was refused or failed. */
export const attemptExecute = (run, tool, input = {}, options?) =>
  run.tools[tool].execute(input, options).then(
    () => 'ok',
    ({ reason, message }) => reason ?? message,
  );

/** Passes a model's call to `onInputAvailable`, and resolves to a function that attempts it. */
export async function announceCall(
  run,
  tool,
  { input = {}, toolCallId = 'call', messages = [createUserMessage('go')] } = {},
) {
  await run.tools[tool].onInputAvailable({ input, toolCallId, messages });
  return () => attemptExecute(run, tool, input, { toolCallId, messages });
}

/** A body that returns immediately, unless `startSuspendedCall` holds it. */
export const suspendableBody = (input) => input.wait?.();

/** Starts a call of a `suspendableBody` tool. Resolves, once it is in its body, to a function that ends it with a result. */
export async function startSuspendedCall(run, tool, input = {}, options?) {
  const [entered, result] = [Promise.withResolvers<void>(), Promise.withResolvers()];
  const wait = () => {
    entered.resolve();
    return result.promise;
  };
  const ended = run.tools[tool].execute({ ...input, wait }, options);
  await Promise.race([entered.promise, ended]);
  return (output?) => {
    result.resolve(output);
    return ended;
  };
}
