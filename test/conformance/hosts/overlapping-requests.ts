// Hosts whose requests overlap on one stored run.

import { setImmediate as tick } from 'node:timers/promises';
import { createPolicy } from '../../../src/core.js';
import type { Call, Fixture, Host } from '../host.js';
import { LEASE_MS } from '../model/reference-model.js';
import { core, runStep } from './core.js';

const LOST_REPLY = 'The connection was reset.';

/** Returns a function that opens the fixture's stored run with more run options. */
function createRunOpener({ definitions, options, facts, sharedStore }: Fixture) {
  const policy = createPolicy(definitions, options);
  return async (runOptions = {}) => {
    const run = policy.createRun({ id: 'chat', store: sharedStore, sharedStore, facts, ...runOptions });
    await run.ready;
    return run;
  };
}

/** Each step is a request, which may leave calls running. Some never end, as when a process dies. */
export const withSlowCalls: Host = {
  // It is unspecified whether `withinMs` counts from the start or the end of a call.
  features: { ...core.features, slowCalls: true, times: false },
  open(fixture) {
    const openRun = createRunOpener(fixture);
    const results = new Map<Call, Promise<unknown>>();

    async function endSlowCalls(calls: Call[], duration: Call['duration']) {
      for (const call of calls.filter((call) => call.duration === duration)) fixture.release?.(call);
      await Promise.all(calls.map((call) => call.duration === duration && results.get(call)));
      await tick();
    }

    async function runRequest(calls: Call[]) {
      const earlierCalls = [...results.keys()];
      const step = (await openRun({ leaseMs: LEASE_MS })).step();
      const waits = calls.map((call) => {
        const { id, tool, input, duration } = call;
        const ended = step.call(tool, input, () => fixture.execute(tool, input), { id }).catch(() => {});
        results.set(call, ended);
        return duration ? Promise.race([ended, fixture.waitForStart?.(call)]) : ended;
      });
      await Promise.all(waits);
      await endSlowCalls(earlierCalls, 'until the next step ends');
    }

    return {
      async turn(steps, text) {
        await (await openRun()).userMessage(undefined, { text });
        await endSlowCalls([...results.keys()], 'until the next user message');
        for (const calls of steps) await runRequest(calls);
      },
      run: openRun,
    };
  },
};

/**
 * The write of each `userMessage()`, `reset()` and `resolve()` reaches the store and its reply is lost. Other requests
 * run the next step before the writer sees the error and retries.
 */
export const withLostReplies: Host = {
  features: { ...core.features, operations: true },
  open(fixture) {
    const warn = (line) => line.includes(LOST_REPLY) || fixture.options.warn(line);
    const openRun = createRunOpener({ ...fixture, options: { ...fixture.options, warn } });
    const pendingWrites: (() => Promise<unknown>)[] = [];

    /** Resolves once the first write of `operation` is in the store. */
    async function startWrite(operation) {
      const [written, lost] = [Promise.withResolvers<void>(), Promise.withResolvers<never>()];
      const background: unknown[] = [];
      let isFirstWrite = true;
      async function save(...args) {
        const isSaved = await fixture.sharedStore.save(...args);
        if (!isSaved || !isFirstWrite) return isSaved;
        isFirstWrite = false;
        written.resolve();
        return lost.promise;
      }
      const store = { load: fixture.sharedStore.load, save };
      const run = await openRun({ store, waitUntil: (write) => background.push(write) });
      const ended = Promise.allSettled([operation(run)]);
      await Promise.race([written.promise, ended]);
      pendingWrites.push(async () => {
        lost.reject(new Error(LOST_REPLY));
        await ended;
        await Promise.allSettled(background);
      });
    }

    async function loseReplies() {
      for (const loseReply of pendingWrites.splice(0)) await loseReply();
    }

    return {
      async turn(steps, text) {
        await startWrite((run) => run.userMessage(undefined, { text }));
        for (const calls of steps) {
          await runStep(await openRun(), calls, fixture);
          await loseReplies();
        }
      },
      run: async () =>
        Object.assign(Object.create(await openRun()), {
          reset: () => startWrite((run) => run.reset()),
          resolve: (...args) => startWrite((run) => run.resolve(...args)),
        }),
      close: loseReplies,
    };
  },
};
