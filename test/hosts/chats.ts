import { generateText, stepCountIs } from 'ai';
import { toolRouteMiddleware } from '../../src/langchain.js';
import { createScriptedModel } from '../support/model.js';
import { createScriptedAgent } from './agents.js';
import { LOOPS } from './loops.js';
import { createUserMessage } from './policies.js';

/** Each answers the last of `messages` with some steps, and resolves to the conversation after that. */
const HOST_RUNNERS = {
  async 'AI SDK'({ run }, steps, messages) {
    const settings = {
      model: createScriptedModel(steps),
      messages,
      ...run.guide(),
      stopWhen: stepCountIs(steps.length + 1),
    };
    return [...messages, ...(await generateText(settings)).responseMessages];
  },
  ...Object.fromEntries(
    Object.entries(LOOPS).map(([name, loop]) => [
      name,
      async ({ run, providers, handlers }, steps, messages) => {
        providers.runScript(steps);
        await loop(providers, run, messages, handlers);
        return messages;
      },
    ]),
  ),
  async LangChain({ run, handlers }, steps, messages) {
    return (await createScriptedAgent(handlers, [toolRouteMiddleware(run)]).runScript(steps, { messages })).messages;
  },
};

export const HOSTS = Object.keys(HOST_RUNNERS);

/** Runs a conversation through a host. A turn is a user message and the steps that answer it. */
export async function runConversation(host, turns, parts: { run: any; providers: any; handlers: any }) {
  let messages: any[] = [];
  for (const steps of turns) messages = await HOST_RUNNERS[host](parts, steps, [...messages, createUserMessage()]);
}
