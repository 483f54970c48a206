import { createPolicy } from '../../../src/core.js';
import type { Call, Fixture, Host } from '../host.js';

/** Makes the calls of one response. */
export const runStep = (run, calls: Call[], { execute }: Pick<Fixture, 'execute'>) => {
  const step = run.step();
  return Promise.allSettled(
    calls.map(({ id, tool, input }) => step.call(tool, input, () => execute(tool, input), { id })),
  );
};

export const core: Host = {
  features: { oddOutputs: true, serverFacts: true, sharedRules: true },
  open(fixture) {
    const { definitions, options, facts, sharedStore } = fixture;
    const run = createPolicy(definitions, options).createRun({ facts, sharedStore });
    return {
      async turn(steps, text) {
        run.userMessage(undefined, { text });
        for (const calls of steps) await runStep(run, calls, fixture);
      },
      run: () => run,
    };
  },
};
