import { createPolicy } from '../../src/core.js';

/** A strict policy from `{ name: rules }`, where a tool is `anytime` unless it says otherwise. */
export function createTestPolicy(tools, options = {}) {
  const warnings: string[] = [];
  const definitions = Object.entries<any>(tools).map(([name, rules]) => ({
    name,
    anytime: !rules.nextAllowed,
    ...rules,
  }));
  const policy = createPolicy(definitions as any, {
    strictMode: true,
    warn: (line) => warnings.push(line),
    ...options,
  });
  return Object.assign(policy, { warnings });
}

/** Makes a call in a step. Its body returns `input.output`. Resolves to `'ok'`, or to why it was refused or failed. */
export const attemptInStep = (step, tool, input: any = {}, body = () => input.output) =>
  step.call(tool, input, body).then(
    () => 'ok',
    ({ reason, message }) => reason ?? message,
  );

/**
 * Runs steps on a run. A step is `'<user>'`, or calls: each a name or `{ tool, ...input }`. Resolves to their reasons
 * as words, with `+` within a step.
 */
export async function runSteps(run, ...steps) {
  const outcomes: string[] = [];
  for (const calls of steps) {
    if (calls === '<user>') {
      await run.userMessage();
      continue;
    }
    const step = run.step();
    const attempts = [calls].flat().map((call) => {
      const { tool, ...input } = typeof call === 'string' ? { tool: call } : call;
      return attemptInStep(step, tool, input);
    });
    outcomes.push((await Promise.all(attempts)).join('+'));
  }
  return outcomes.join(' ');
}

/** Starts a call whose body lasts until `finish` is called. */
export function startPendingCall(step, tool, input = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const handle = {
    hasStarted: false,
    finish(output?) {
      resolve(output);
      return handle.outcome;
    },
  } as any;
  handle.outcome = attemptInStep(step, tool, input, () => {
    handle.hasStarted = true;
    return promise;
  });
  return handle;
}

export const FAILED = { output: { isError: true } };
