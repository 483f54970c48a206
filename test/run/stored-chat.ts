import { suspendableBody } from '../rules/direct-calls.js';
import { withFaults } from '../stores/faults.js';
import { memoryStore } from '../stores/memory-store.js';
import { buildRouter } from '../support/routers.js';

/** A router of `suspendableBody` tools and one stored chat. `openRun` is a request for it, which resolves once it has loaded. */
export function createStoredChat(tools, routerOptions = {}) {
  const withBodies = Object.entries<any>(tools).map(([name, rules]) => [name, { execute: suspendableBody, ...rules }]);
  const built = buildRouter(Object.fromEntries(withBodies), routerOptions);
  const memory = memoryStore();

  async function openRun({ faults = {}, store = withFaults(memory, faults), ...options }: any = {}) {
    const run = built.router.createRun({ id: 'chat', store, ...options });
    await run.ready;
    return run;
  }

  return { ...built, memory, openRun, loadSnapshot: async () => (await memory.load('chat')).snapshot };
}

/** A tool that may run twice, and one with no rules for another request to write with. */
export const LIMITED_TOOLS = { email: { maxCalls: 2 }, note: {} };
