import { createUserMessage } from './sdk.js';

/**
 * Runs one model response on a run's tools as the SDK does, with no model: each call is announced in order, and
 * then all are executed. A call is a name or `{ tool, input }`. Resolves to each call's reason, or `'ok'`.
 */
export async function executeStep(run, calls, { userTexts = ['go'], reversed = false } = {}) {
  const messages = userTexts.map(createUserMessage);
  const toolCalls = [calls].flat().map((call, index) => {
    const { tool = call, input = {} } = call;
    return { tool: run.tools[tool], input, options: { toolCallId: `call-${index}`, messages } };
  });
  const earlierCount = run.violations.length;
  for (const { tool, input, options } of toolCalls) await tool.onInputAvailable({ input, ...options });
  const order = reversed ? toolCalls.toReversed() : toolCalls;
  await Promise.allSettled(order.map(({ tool, input, options }) => tool.execute(input, options)));
  const newViolations = run.violations.slice(earlierCount);
  return toolCalls.map(
    ({ options }) => newViolations.find(({ toolCallId }) => toolCallId === options.toolCallId)?.reason ?? 'ok',
  );
}

/** Runs steps one after another on a new run. Resolves to their space-separated reasons, with `+` within a step. */
export async function executeSteps({ router }, ...steps) {
  const run = router.createRun();
  const reasons: string[] = [];
  for (const calls of steps) reasons.push((await executeStep(run, calls)).join('+'));
  return reasons.join(' ');
}

export const createToolCall = (tool, input) => ({ tool, input });
export const createFailingCall = (tool, input = {}) => createToolCall(tool, { ...input, fail: true });
export const createReturningCall = (tool, output, input = {}) => createToolCall(tool, { ...input, output });
