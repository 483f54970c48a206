import { z } from 'zod';
import { createScriptedModel, getSentToolNames, SDK_MAJOR } from '../support/model.js';
import { buildRouter, sleep } from '../support/routers.js';
import { loops } from '../support/sdk.js';

/** Runs one guided loop over a new router, and returns the fixture, the model and the result. */
export async function runGuidedLoop(loop, tools, script, options: any = undefined, routerOptions = {}) {
  const built = buildRouter(tools, routerOptions);
  const model = createScriptedModel(script);
  const result = await loops[loop]({ model, prompt: 'go', ...built.router.guide(options) });
  return { ...built, ...result, model, sentTools: getSentToolNames(model), verdicts: built.verdicts() };
}

/** The type of each request's tool choice. */
export const getToolChoices = (model) => model.requests.map(({ toolChoice }) => toolChoice?.type);

/** A tool outside the router. */
export const createUnroutedTool = (execute: any = async () => 'noon') => ({ inputSchema: z.object({}), execute });

/** The output of the last tool result that a request showed the model. */
export const getLastOutput = ({ prompt }) => prompt.findLast(({ role }) => role === 'tool').content.at(-1).output;

/** A store for one run, whose loads take a while. */
export function createSlowStore() {
  let stored;
  return {
    load: () => sleep(5).then(() => stored),
    async save(_id, snapshot, revision) {
      if (revision !== (stored?.revision ?? 0)) return false;
      stored = { snapshot, revision: revision + 1 };
      return true;
    },
  };
}

/** A scripted model whose responses have their calls and results passed through `change`. */
export const mapResponses = (model, change) => ({
  ...model,
  async doGenerate(request) {
    const result = await model.doGenerate(request);
    return { ...result, content: change(result.content) };
  },
  async doStream(request) {
    const [start, ...parts] = await Array.fromAsync<any>((await model.doStream(request)).stream);
    const finish = parts.pop();
    return { stream: (ReadableStream as any).from([start, ...change(parts), finish]) };
  },
});

/** A chain with a provider's tool in the middle. */
export const WEB = {
  plan: { nextAllowed: ['web'], entry: true },
  web: {
    ...(SDK_MAJOR === 5 ? { type: 'provider-defined' } : { type: 'provider', isProviderExecuted: true }),
    id: 'scripted.web',
    args: {},
    execute: undefined,
    nextAllowed: ['write'],
  },
  write: { nextAllowed: [] },
};
