import { z } from 'zod';
import { createRouterFromTools, defineTool } from '../../../src/index.js';
import { createScriptedModel, isAtLeast, PASSES_ERRORS_ON, SDK_MAJOR } from '../../support/model.js';
import { loops } from '../../support/sdk.js';
import type { Call, Features, Fixture, Host } from '../host.js';
import { modelMessages, uiMessages } from './chats.js';

const anything = z.unknown().optional();
const inputSchema = z.object({
  x: anything,
  y: anything,
  to: anything,
  cc: anything,
  amount: z.union([z.number(), z.string()]).optional(),
});
const unrouted = { inputSchema, execute: async () => 'done' };

const fieldsByKind = (execute) => ({
  plain: { execute },
  streaming: {
    async *execute(input) {
      yield { next: [], contacts: [] };
      yield await execute(input);
    },
  },
  terse: { execute, toModelOutput: () => ({ type: 'text', value: 'noted' }) },
  asking: { execute, needsApproval: true },
  client: {},
  provider: {
    type: SDK_MAJOR === 5 ? 'provider-defined' : 'provider',
    id: 'test.tool',
    args: {},
    ...(SDK_MAJOR > 6 && { isProviderExecuted: true }),
  },
});

export const createRouter = ({ definitions, options, kinds, execute }: Fixture): any =>
  createRouterFromTools(
    definitions.map((definition) => {
      const fields = fieldsByKind((input) => execute(definition.name, input))[kinds[definition.name]];
      return defineTool({ ...definition, ...fields, inputSchema });
    }) as any,
    options,
  );

const getToolSettings = (holder) => ({ tools: { ...holder.tools, unrouted } });
const getGuideSettings = (holder, more?) => holder.guide({ tools: { unrouted }, maxViolations: Infinity, ...more });

/** One run object for all requests. */
const bindLiveRun = (getSettings) => (router, sharedStore) => {
  const run = router.createRun({ sharedStore });
  return { request: (sendRequest) => sendRequest(getSettings(run)), run: () => run };
};

const bindSnapshot = (getSettings) => (router, sharedStore) => {
  let state;
  return {
    async request(sendRequest, messages) {
      const run = router.createRun({ state, messages, sharedStore });
      await sendRequest(getSettings(run));
      state = JSON.parse(JSON.stringify(run.snapshot()));
    },
    run: () => router.createRun({ state }),
  };
};

const bindStore = (getSettings) => (router, sharedStore) => {
  const options = { id: 'chat', store: sharedStore };
  return {
    async request(sendRequest, messages) {
      const writes: unknown[] = [];
      await sendRequest(
        getSettings(router.createRun({ ...options, messages, waitUntil: (write) => writes.push(write) })),
      );
      // Opening the run starts any deferred write, which would otherwise wait for its timer.
      await Promise.all([router.createRun(options).ready, ...writes]);
    },
    // A request in which no call ran writes nothing, so its user message is only in the history.
    async run(messages) {
      // The history of an empty store has no times, so it does not show what `withinMs` allowed in that request.
      if (!messages || !(await options.store.load(options.id))) return;
      const run = router.createRun({ ...options, messages });
      await run.ready;
      return run;
    },
  };
};

const bindHistory = (request) => (router, sharedStore) => ({
  request: (sendRequest) => request(router, sendRequest, sharedStore),
  run: (messages) => messages && router.createRun({ messages }),
});

/** Each mode of binding a run to requests. `request` is given a function that makes one request with some settings. */
export const bindingModes = {
  // It reads the messages only when one of its tools is called.
  'one live run': {
    bind: (...args: [any, any]) => ({ ...bindLiveRun(getToolSettings)(...args), run() {} }),
    times: false,
  },
  'guide() of a live run': { bind: bindLiveRun(getGuideSettings), hides: true },
  'guide() that hides nothing': { bind: bindLiveRun((run) => getGuideSettings(run, { hide: false })) },
  state: { bind: bindSnapshot(getToolSettings) },
  'guide() with state': { bind: bindSnapshot(getGuideSettings), hides: true },
  'a store': { bind: bindStore(getToolSettings) },
  'guide() with a store': { bind: bindStore(getGuideSettings), hides: true },
  'history alone': {
    bind: bindHistory((router, sendRequest) => sendRequest(getToolSettings(router))),
    readsMessages: 'at each step',
    sharedRules: false,
  },
  'a scope for each request': {
    bind: bindHistory((router, sendRequest, sharedStore) =>
      router.run({ sharedStore }, () => sendRequest(getToolSettings(router))),
    ),
    readsMessages: 'at each request',
  },
  'guide() of the router': {
    bind: bindHistory((router, sendRequest) => sendRequest(getGuideSettings(router))),
    readsMessages: 'at each request',
    hides: true,
    sharedRules: false,
  },
};

/** The AI SDK through one of its `loops`, or as `useChat` drives it. */
export function aiSdk(bindingMode: keyof typeof bindingModes, loop: string, features: Partial<Features> = {}): Host {
  const { bind, ...modeFeatures } = bindingModes[bindingMode];
  const approvals = SDK_MAJOR > 5;
  const kinds = ['streaming', 'terse', 'client', 'provider', ...(approvals ? ['asking'] : [])];
  // On 5.0.217 an invalid call's error can overtake the call and break the UI stream, with no guard too.
  // Where errors are masked, a run that is read from the messages takes an invalid call for one that threw.
  const validates =
    loop !== 'useChat' || (isAtLeast({ 5: '5.0.299' }) && (PASSES_ERRORS_ON || !('readsMessages' in modeFeatures)));
  return {
    features: {
      approvals,
      kinds,
      validates,
      oddOutputs: true,
      sharedRules: true,
      ...modeFeatures,
      ...features,
    } as Features,
    open(fixture) {
      const binding: any = bind(createRouter(fixture), fixture.sharedStore);
      const chat = loop === 'useChat' ? uiMessages() : modelMessages(loops[loop]);
      let queue: Call[][] = [];
      let current: Call[] = [];
      const model = createScriptedModel(() => {
        current = queue.shift() ?? [];
        if (!current.length) return undefined;
        return current.map(({ tool, id, input, kind, output }) => ({
          tool,
          id,
          input,
          ...(kind === 'provider' && { result: output }),
        }));
      });
      return {
        async turn(steps, text = 'Go.') {
          chat.addUserMessage(text);
          queue = [...steps];
          do await binding.request((settings) => chat.sendRequest({ model, ...settings }), chat.history());
          while (chat.answerPendingCalls(current) || current.length);
        },
        run: () => binding.run(chat.history()),
        messages: chat.messages,
      };
    },
  };
}
