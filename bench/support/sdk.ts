// A chat route on the AI SDK, with each binding of a router. This runs on Node and in workerd.
import { generateText, type ModelMessage, stepCountIs, streamText, type ToolSet, tool, zodSchema } from 'ai';
import { createToolSet } from 'ai-tool-set';
import {
  createRouterFromTools,
  defineTool,
  type Router,
  type RouterOptions,
  type RunStore,
  type Snapshot,
} from '../../dist/index.js';
import { createEarlierTurns, createRequestBody, type Format, getIllegalCalls } from './history.ts';
import { createScriptedModel } from './model.ts';
import { type Call, getToolFields, OPTIONS, ORDER_RULES, RULES, type Rules } from './shop.ts';
import { verifyVariant } from './verify.ts';

export interface Job {
  readonly binding: 'bare' | 'tools' | 'guide' | 'store' | 'toolSet';
  readonly rules: Rules;
  readonly turnCount: number;
  readonly isStreamed?: boolean;
  /** The SDK converts a plain zod schema at every step, and a router's tools once. With this, every binding converts it once. */
  readonly isSchemaCached?: boolean;
}

type ToolOptions = Pick<Job, 'rules' | 'isSchemaCached'>;
type Settings = { tools: ToolSet };

/** Sets up an app, and returns a function that creates the settings of each request. */
type Binding = (job: Job) => () => Settings | Promise<Settings>;

export const FORMAT: Format<ModelMessage> = {
  text: (role, text) => ({ role, content: [{ type: 'text', text }] }),
  call: (toolCallId, { name, input }) => ({
    role: 'assistant',
    content: [{ type: 'tool-call', toolCallId, toolName: name, input }],
  }),
  result: (toolCallId, { name }, value) => ({
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId, toolName: name, output: { type: 'json', value } }],
  }),
};

function getSdkFields(name: string, { isSchemaCached }: ToolOptions) {
  const fields = getToolFields(name);
  return { ...fields, inputSchema: isSchemaCached ? zodSchema(fields.inputSchema) : fields.inputSchema };
}

export const createBareTools = (job: ToolOptions): ToolSet =>
  Object.fromEntries(ORDER_RULES.map(({ name }) => [name, tool(getSdkFields(name, job))]));

export function createShopRouter(job: ToolOptions, options?: RouterOptions): Router {
  const tools = RULES[job.rules].map((toolRules) =>
    defineTool({ ...getSdkFields(toolRules.name, job), ...toolRules } as never),
  );
  return createRouterFromTools(tools as never, { ...OPTIONS, ...options });
}

/** The run's state after `turnCount` earlier turns. */
export const createSnapshot = (router: Router, turnCount: number): Snapshot =>
  router.createRun({ messages: createEarlierTurns(FORMAT, turnCount) }).snapshot();

/** Holds one run, as JSON like a database. */
export function createJsonStore(json: string): RunStore {
  let stored = { json, revision: 1 };
  return {
    load: async () => ({ snapshot: JSON.parse(stored.json), revision: stored.revision }),
    async save(_id, snapshot, revision) {
      if (revision !== stored.revision) return false;
      stored = { json: JSON.stringify(snapshot), revision: revision + 1 };
      return true;
    },
  };
}

/** The binding `store` with a database. Each request's time includes writing the earlier turns under a new id. */
export const createStoreBinding =
  (store: RunStore): Binding =>
  (job) => {
    const router = createShopRouter(job);
    const snapshot = createSnapshot(router, job.turnCount);
    return async () => {
      const id = crypto.randomUUID();
      await store.save(id, snapshot, 0);
      return router.createRun({ id, store }).guide();
    };
  };

const BINDINGS: Record<Job['binding'], Binding> = {
  bare(job) {
    const tools = createBareTools(job);
    return () => ({ tools });
  },
  tools(job) {
    const router = createShopRouter(job);
    return () => ({ tools: router.tools });
  },
  guide(job) {
    const router = createShopRouter(job);
    return () => router.guide();
  },
  store(job) {
    const router = createShopRouter(job);
    const json = JSON.stringify(createSnapshot(router, job.turnCount));
    return () => router.createRun({ id: 'chat', store: createJsonStore(json) }).guide();
  },
  toolSet(job) {
    const toolSet = ORDER_RULES.filter(({ anytime }) => !anytime).reduce(
      (set, { name, entry }) => {
        const before = new Set(
          ORDER_RULES.filter(({ nextAllowed }) => nextAllowed?.includes(name)).map(({ name }) => name),
        );
        return set.activateWhen(name, ({ steps }) =>
          steps?.length ? steps.at(-1)?.toolResults.some(({ toolName }) => before.has(toolName)) : entry,
        );
      },
      createToolSet({ tools: createBareTools(job) }),
    );
    return () => ({ tools: toolSet.tools, prepareStep: ({ steps }: never) => toolSet.inferTools({ steps }) });
  },
};

/** One request of five steps, which parses its own messages. */
export function prepareRequest(job: Job, binding: Binding = BINDINGS[job.binding]): Promise<() => unknown> {
  const body = createRequestBody(FORMAT, job.turnCount);
  const settings = binding(job);
  async function runCalls(calls: readonly Call[]): Promise<unknown> {
    const model = createScriptedModel(calls.map((call) => [call]));
    const request = { model, messages: JSON.parse(body), stopWhen: stepCountIs(20), ...(await settings()) };
    return job.isStreamed ? streamText(request).consumeStream() : generateText(request);
  }
  const illegal = job.binding === 'bare' ? undefined : getIllegalCalls(job.turnCount, job.rules);
  return verifyVariant(JSON.stringify(job), runCalls, { illegal });
}
