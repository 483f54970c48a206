import { afterAll, beforeAll } from 'vitest';
import { sendChat, userMessage } from '../../scripts/support/chat.ts';
import { scriptFromPrompt, startModelServer } from '../../scripts/support/model-server.ts';
import { startOtlpReceiver } from '../../scripts/support/otlp-receiver.ts';

/** A user message that holds the model's script. */
export const createScriptMessage = (script) => userMessage(JSON.stringify(script));

export const getToolParts = (message) => message.parts.filter(({ type }) => type.startsWith('tool-'));

/** A reply's calls, as `tool:state`. */
export const getOutcomes = (message) => getToolParts(message).map(({ type, state }) => `${type.slice(5)}:${state}`);

/** Violations, as `tool:reason`. */
export const formatVerdicts = (violations) => violations.map(({ next, reason }) => `${next}:${reason}`);

/** A model and a collector for the test file. The model waits for `beforeReply(step)`, if that is set. */
export function useServers() {
  const servers: any = {};
  beforeAll(async () => {
    servers.otlp = await startOtlpReceiver();
    servers.model = await startModelServer(async (request, step) => {
      await servers.beforeReply?.(step);
      return scriptFromPrompt(request, step);
    });
  });
  afterAll(() => Promise.all([servers.model.close(), servers.otlp.close()]));
  return servers;
}

/** fixtures/app.ts in a fresh isolate of a host. */
export async function startApp(host, { model, otlp }) {
  const isolate = await host.start('app', {
    MODEL_URL: JSON.stringify(model.baseURL),
    OTLP_URL: JSON.stringify(otlp.url),
  });
  const describe = async () => JSON.parse(await (await isolate.fetch('/')).text());
  return {
    ...isolate,
    describe,
    /** Sends a chat. Resolves to its messages, the reply, and what the isolate recorded in the meantime. */
    async chat(path, history) {
      const before = await describe();
      const messages = await sendChat(path, history, isolate.fetch);
      const { ran, violations } = await describe();
      return {
        messages,
        reply: messages.at(-1) as any,
        ran: ran.slice(before.ran.length),
        violations: violations.slice(before.violations.length),
      };
    },
  };
}

/** One isolate for the enclosing `describe`. */
export function useApp(host, servers) {
  const app: any = {};
  beforeAll(async () => void Object.assign(app, await startApp(host, servers)));
  afterAll(() => app.close());
  return app;
}

/** A `beforeReply` that holds each step until `count` chats have reached it, so that they truly overlap. */
export function createBarrier(count) {
  const barriers: any[] = [];
  return (step) => {
    barriers[step] ??= { ...Promise.withResolvers(), waiting: 0 };
    if (++barriers[step].waiting === count) barriers[step].resolve();
    return barriers[step].promise;
  };
}
