import { createScriptedModel } from '../support/model.js';
import { buildRouter } from '../support/routers.js';
import { loops } from '../support/sdk.js';
import { withFaults } from './faults.js';

/**
 * One request of a chat, as a route handler serves it. It takes and returns JSON, so that it can run in another
 * process or in a Durable Object. A tool's body is `effect(name)`, which reaches the test.
 */
export async function serveChatRequest(realStore, request, effect) {
  const {
    id,
    tools,
    script,
    messages,
    leaseMs,
    faults,
    strictMode = true,
    guided = false,
    passesMessages = false,
  } = request;
  const addBody = ([name, { clientSide, ...rules }]: any) => [
    name,
    { ...rules, execute: clientSide ? undefined : () => effect(name).then(() => `${name} done`) },
  ];
  const { router, verdicts, warnings } = buildRouter(Object.fromEntries(Object.entries(tools).map(addBody)), {
    strictMode,
  });
  const store = withFaults(realStore, faults);
  const run = router.createRun({ id, store, leaseMs, messages: passesMessages ? messages : undefined });
  if (passesMessages) await run.ready;
  const settings = guided ? run.guide() : { tools: run.tools };
  const reply = await loops.streamText({ model: createScriptedModel(script), messages, ...settings });

  const parts = reply.steps.flatMap(({ content }) => content);
  return {
    history: JSON.parse(JSON.stringify([...messages, ...reply.messages])),
    results: parts.filter(({ type }) => type === 'tool-result').map(({ output }) => output),
    errors: parts.filter(({ type }) => type === 'tool-error').map(({ error }) => error.message ?? error),
    verdicts: verdicts(),
    faults: warnings.filter((line) => !line.startsWith('ToolRouteViolation')),
    counts: store.counts,
  };
}
