// The core as other kinds of host use it.

import { setImmediate as tick } from 'node:timers/promises';
import { createPolicy } from '../../../src/core.js';
import type { Fixture, Host } from '../host.js';
import { core, runStep } from './core.js';

/** Returns a function that opens a new run object, which continues the previous one from a snapshot or a store. */
function createRunOpener({ definitions, options, facts, sharedStore }: Fixture, from: 'state' | 'store') {
  const policy = createPolicy(definitions, options);
  const writes: unknown[] = [];
  const stored = { id: 'chat', store: sharedStore, waitUntil: (write) => writes.push(write) };
  let run = policy.createRun();
  return async () => {
    await Promise.all(writes.splice(0));
    const persistence = from === 'store' ? stored : { state: JSON.parse(JSON.stringify(run.snapshot())), sharedStore };
    run = policy.createRun({ ...persistence, facts });
    await run.ready;
    return run;
  };
}

export const createReopeningHost = (from: 'state' | 'store'): Host => ({
  features: core.features,
  open(fixture) {
    const reopen = createRunOpener(fixture, from);
    return {
      async turn(steps, text) {
        await (await reopen()).userMessage(undefined, { text });
        for (const calls of steps) await runStep(await reopen(), calls, fixture);
      },
      run: reopen,
    };
  },
});

/** Starts each call while the response still streams, so that some have ended before the next is made. */
export const eager: Host = {
  features: core.features,
  open({ definitions, options, facts, sharedStore, execute }) {
    const run = createPolicy(definitions, options).createRun({ facts, sharedStore });
    return {
      async turn(steps, text) {
        run.userMessage(undefined, { text });
        for (const calls of steps) {
          const step = run.step();
          const results: unknown[] = [];
          for (const { id, tool, input } of calls) {
            results.push(step.call(tool, input, () => execute(tool, input), { id }).catch(() => {}));
            await tick();
          }
          await Promise.all(results);
        }
      },
      run: () => run,
    };
  },
};

/** The split form: one request asks for approval, and the next resumes the calls. */
export const withApprovals = (from: 'state' | 'store'): Host => ({
  features: { ...core.features, approvals: true, kinds: ['asking'] },
  open(fixture) {
    const reopen = createRunOpener(fixture, from);
    const runCall = (call, { tool, input }, approved) => call.run(() => fixture.execute(tool, input), { approved });

    async function runApprovalStep(script) {
      const step = (await reopen()).step();
      const calls = await Promise.all(script.map(({ tool, input, id }) => step.add(tool, input, { id })));
      const asks = calls.map(
        ({ mode }, index) => mode === 'ask' || (mode !== 'block' && script[index].kind === 'asking'),
      );
      await Promise.allSettled(
        calls.map((call, index) => (asks[index] ? call.wait() : runCall(call, script[index], false))),
      );

      const asked = script.filter((_, index) => asks[index]);
      const run = await reopen();
      const resume = (step, { tool, input, id }) => step.resume(tool, input, { id });
      for (const call of asked.filter((it) => !it.approved)) await (await resume(run.step(), call)).deny();
      const next = run.step();
      const approved = asked.filter((it) => it.approved);
      await Promise.allSettled(approved.map(async (call) => runCall(await resume(next, call), call, true)));
    }

    return {
      async turn(steps, text) {
        await (await reopen()).userMessage(undefined, { text });
        for (const calls of steps) await runApprovalStep(calls);
      },
      run: reopen,
    };
  },
});
