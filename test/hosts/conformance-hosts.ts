// Each adapter as a host of the conformance suite.

import { Command, MemorySaver } from '@langchain/langgraph';
import { Client, InMemoryTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { resolveRun } from '../../src/adapters/run-source.js';
import { Relay } from '../../src/cli/proxy/relay.js';
import { createPolicy } from '../../src/core.js';
import { toolRouteMiddleware } from '../../src/langchain.js';
import { guardServer } from '../../src/mcp.js';
import type { Fixture, Host } from '../conformance/host.js';
import { createScriptedAgent } from './agents.js';
import { LOOPS } from './loops.js';
import { createUserMessage } from './policies.js';
import { createTextResult, INFO, MCP } from './servers.js';

export type Persistence = 'a run' | 'a store' | 'the messages';

/** A body is given the script's own input, since JSON transport drops `undefined` fields. */
function createHandlers(fixture, wrap = (output) => output) {
  const inputs = new Map();
  const body = (name) => async (input) => wrap(await fixture.execute(name, inputs.get(JSON.stringify(input))));
  return {
    handlers: Object.fromEntries(['a', 'b', 'c', 'd', 'unrouted'].map((name) => [name, body(name)])),
    registerInputs(steps) {
      for (const { input } of steps.flat()) inputs.set(JSON.stringify(input), input);
    },
  };
}

/** The policy or the run to give an adapter, the store if there is one, and a function that opens the run. */
function createRunSource({ definitions, options, sharedStore }: Fixture, persistence: Persistence) {
  const policy = createPolicy(definitions, options);
  const liveRun = policy.createRun({ sharedStore });
  const store = persistence === 'a store' ? sharedStore : undefined;
  async function open() {
    const run = store ? policy.createRun({ id: 'chat', store }) : liveRun;
    await run.ready;
    return run;
  }
  return {
    source: persistence === 'a run' ? liveRun : policy,
    store,
    run: persistence === 'the messages' ? undefined : open,
  };
}

export const createLoopHost = (name, persistence: Persistence, providers): Host => ({
  features: {
    readsMessages: persistence === 'the messages' && (name.includes('runner') ? 'at each request' : 'at each step'),
    sharedRules: persistence !== 'the messages',
    callIds: name.includes('runner') ? 'unique' : 'reused in each step',
  },
  open(fixture) {
    const { source, run } = createRunSource(fixture, persistence);
    const { handlers, registerInputs } = createHandlers(fixture);
    const messages: any[] = [];
    return {
      run,
      async turn(steps, text) {
        registerInputs(steps);
        providers.runScript(steps);
        messages.push(createUserMessage(text));
        await LOOPS[name](providers, (await run?.()) ?? source, messages, handlers);
      },
    };
  },
});

/** The suite lets a step's other calls run while one waits for approval. Here they wait, so such steps have one call. */
export const createAgentHost = (persistence: Persistence, approvals: boolean): Host => ({
  features: {
    readsMessages: persistence === 'the messages' && 'at each request',
    sharedRules: persistence !== 'the messages',
    validates: true,
    ...(approvals && { approvals, width: 1 }),
  },
  open(fixture) {
    const { source, store, run } = createRunSource(fixture, persistence);
    const { handlers, registerInputs } = createHandlers(fixture);
    const schema = z.any().refine(({ amount }) => !Array.isArray(amount));
    const checkpointer = approvals ? new MemorySaver() : undefined;
    const { runScript, model } = createScriptedAgent(handlers, [toolRouteMiddleware(source, store && { store })], {
      schema,
      checkpointer,
    });
    let state: any = { messages: [] };
    return {
      run,
      async turn(steps, text) {
        registerInputs(steps);
        state = await runScript(steps, { messages: [...state.messages, createUserMessage(text)] });
        while (state.__interrupt__) {
          const [{ approved }] = steps[steps.length - model.steps.length - 1] as any;
          const decisions = [{ type: approved ? 'approve' : 'reject', message: 'No.' }];
          state = await runScript(model.steps, new Command({ resume: { decisions } }));
        }
      },
    };
  },
});

const INPUT = z.object({
  x: z.any().optional(),
  y: z.any().optional(),
  amount: z.union([z.number(), z.string()]).optional(),
  to: z.any().optional(),
  cc: z.any().optional(),
});

/** @param connect Returns a client of the guarded server, given the handlers, the run source and an elicitation handler. */
const createMcpHost = (persistence: Persistence, features, connect): Host => ({
  features: { width: 1, userMessages: false, callIds: 'none', sharedRules: true, ...features },
  async open(fixture) {
    const runSource = createRunSource(fixture, persistence);
    const { handlers, registerInputs } = createHandlers(fixture, createTextResult);
    let current: any;
    const respondToElicitation = () => ({ action: 'accept', content: { approve: current.approved } });
    const client = await connect(handlers, runSource, features.approvals ? respondToElicitation : undefined);
    return {
      run: runSource.run,
      close: () => client.close(),
      async turn(steps) {
        registerInputs(steps);
        for (current of steps.flat()) await client.callTool({ name: current.tool, arguments: current.input });
      },
    };
  },
});

const createGuardedServer = (version, handlers, { source, store }) =>
  guardServer(MCP[version].createServer(handlers, INPUT), source, store && { store, conversation: () => 'chat' });

export const createServerHost = (version, persistence: Persistence, approvals: boolean): Host =>
  createMcpHost(persistence, { validates: true, approvals }, (handlers, runSource, respondToElicitation) =>
    MCP[version].connect(createGuardedServer(version, handlers, runSource), respondToElicitation),
  );

/** Each request has a new server, as in a Worker. */
export const httpHost = createMcpHost(
  'a store',
  { validates: true, approvals: true },
  async (handlers, runSource, respondToElicitation) => {
    const handler = createMcpHandler(() => createGuardedServer('server 2', handlers, runSource));
    const client = new Client(INFO, {
      versionNegotiation: { mode: 'auto' },
      capabilities: { elicitation: { form: {} } },
    });
    client.setRequestHandler('elicitation/create', respondToElicitation);
    const fetch = (url, init) => handler.fetch(new Request(url, init));
    await client.connect(new StreamableHTTPClientTransport(new URL('http://localhost/mcp'), { fetch }));
    return client;
  },
);

/** The proxy's relay, with transports in place of its pipes. */
export const proxyHost = createMcpHost('a run', {}, async (handlers, { source }) => {
  const [clientEnd, front] = InMemoryTransport.createLinkedPair();
  const [back, serverEnd] = InMemoryTransport.createLinkedPair();
  const run = resolveRun(source);
  const relay = new Relay(() => run, {
    sendToClient: (line) => front.send(JSON.parse(line)),
    sendToServer: (line) => back.send(JSON.parse(line)),
    log: console.warn,
  });
  front.onmessage = (message) => relay.handleClientLine(JSON.stringify(message));
  back.onmessage = (message) => relay.handleServerLine(JSON.stringify(message));
  await MCP['server 2'].createServer(handlers, INPUT).connect(serverEnd);
  const client = new Client(INFO);
  await client.connect(clientEnd);
  return client;
});
