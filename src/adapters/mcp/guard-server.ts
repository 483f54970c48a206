import type { CompiledPolicy } from '../../policy/compile.js';
import type { Facts } from '../../rules/facts.js';
import type { HostRun } from '../../runtime/host-run.js';
import { COMMON_OPTIONS, type RunOptions, validateRunOptions } from '../../runtime/run-options.js';
import { createError, throwError } from '../../support/errors.js';
import { toCanonicalJson } from '../../support/json.js';
import { validateExactShape } from '../../support/shape.js';
import { getCompiledPolicy, type RunSource, resolveRun } from '../run-source.js';
import { type Context, type Protocol, runWithApproval } from './approval.js';
import { findMismatches, findMissingFields, type ListedTool } from './tools.js';

/** An `McpServer` of `@modelcontextprotocol/server` 2 or `@modelcontextprotocol/sdk` 1. */
interface McpServer {
  readonly server: { fallbackRequestHandler?: ((request: never, context: never) => unknown) | undefined };
  registerTool(...args: never[]): unknown;
}

/** What that version of the SDK gives a tool's handler beside its input. */
type HandlerContext<SERVER extends McpServer> = Parameters<NonNullable<SERVER['server']['fallbackRequestHandler']>>[1];

/** Reads a value from a request. */
type RequestReader<CONTEXT, VALUE> = (
  context: CONTEXT,
  call: { name: string; input: unknown },
) => VALUE | Promise<VALUE>;

export interface GuardOptions<CONTEXT> extends Pick<RunOptions, 'store' | 'sharedStore' | 'leaseMs' | 'waitUntil'> {
  /** Returns the run id of a request, such as its authenticated user. It is required over HTTP, and with a store. */
  readonly conversation?: RequestReader<CONTEXT, string | undefined> | undefined;
  /** Returns the values that `per` names, such as the tenant of the authenticated user. */
  readonly keys?: RequestReader<CONTEXT, RunOptions['keys']> | undefined;
  /** Overlays the facts of a run, when that is opened. It may be async. */
  readonly facts?: ((facts: Facts, context: CONTEXT) => unknown) | undefined;
}

type ToolHandler = (tool: object, input: unknown, context: Context) => Promise<unknown>;

/** Neither version has a public hook between a call's validation and its handler. */
interface Internals {
  readonly server: Protocol;
  readonly _registeredTools: Readonly<Record<string, ListedTool>>;
  executeToolHandler: ToolHandler;
  validateToolOutput?(tool: object, result: unknown, name: string): Promise<void>;
  /** Version 1 runs a task's tool this way for a client that did not ask for a task. It takes the request. */
  handleAutomaticTaskPolling?: ToolHandler;
}

/** A server may be built for each request, and one line in the log is enough. */
const checkedPolicies = new WeakSet<CompiledPolicy>();

/**
 * Puts a policy on a server's tools, whenever they are registered, and returns the server. A refusal is a result with
 * `isError`. Without a store, a run lasts as long as its connection.
 *
 * @example
 * guardServer(server, policy, { store, conversation: ({ http }) => getUserId(http?.authInfo) });
 */
export function guardServer<SERVER extends McpServer>(
  server: SERVER,
  source: RunSource,
  options?: GuardOptions<HandlerContext<SERVER>>,
): SERVER {
  validateExactShape(
    options ?? {},
    { 'conversation?': 'function', 'keys?': 'function', ...COMMON_OPTIONS },
    'guardServer: options',
  );
  const { conversation, keys: readKeys, facts, ...rest } = (options ?? {}) as GuardOptions<Context>;
  validateRunOptions({ ...rest, id: 'guardServer' });
  const inner = server as unknown as Internals;
  if (!inner?.executeToolHandler || !inner._registeredTools) {
    throwError('guardServer takes an McpServer. Put `toolroute mcp` before any other kind of server.');
  }
  const policy = getCompiledPolicy(source, options);
  if (rest.store && !conversation)
    throwError('guardServer: a `store` needs `conversation`, to name the run of a request.');
  const logger = resolveRun(source);
  const connections = new WeakMap<object, Map<string | undefined, { run: HostRun; keysJson: string | undefined }>>();

  async function openRun(name: string, input: unknown, context: Context): Promise<HostRun> {
    const connection = inner.server.transport ?? {};
    const isHttp = !!(context.http ?? context.requestInfo ?? context.sessionId);
    if (isHttp && !conversation) rejectRequest('Over HTTP, guardServer needs `conversation`, to tell clients apart.');
    if (isHttp && !context.sessionId && !rest.store)
      rejectRequest('Over HTTP without sessions, guardServer needs a `store`.');

    const id = await conversation?.(context, { name, input });
    if (conversation && (!id || typeof id !== 'string')) rejectRequest('`conversation` gave no name for this request.');
    const keys = await readKeys?.(context, { name, input });
    const createRun = (): HostRun =>
      resolveRun(source, { ...rest, id, keys, facts: facts && ((known) => facts(known, context)) });
    if (rest.store) return createRun();

    const runs = connections.getOrInsertComputed(connection, () => new Map());
    const keysJson = toCanonicalJson(keys);
    const cached = runs.getOrInsertComputed(id, () => {
      const run = createRun();
      // If `facts` rejects, the next request tries again.
      run.ready?.catch(() => runs.delete(id));
      return { run, keysJson };
    });
    if (cached.keysJson !== keysJson) rejectRequest('`keys` changed within one conversation, which needs a `store`.');
    return cached.run;
  }

  /** The SDK shows a throw only to the client. */
  function rejectRequest(reason: string): never {
    const error = createError(`${reason} The tool did not run.`);
    logger.warn(error.message);
    throw error;
  }

  async function guardCall(
    registered: object,
    input: unknown,
    context: Context,
    execute: (context: Context, name?: string) => unknown,
  ): Promise<unknown> {
    const tools = inner._registeredTools;
    if (!checkedPolicies.has(policy)) {
      checkedPolicies.add(policy);
      // A missing tool is only a warning, since a server may show each user other tools.
      for (const line of findMismatches(policy, new Map(Object.entries(tools)))) logger.warn(`[ToolRoute] ${line}`);
    }
    const tool = [...policy.tools.values()].find(({ name }) => tools[name] === registered);
    if (!tool) return execute(context);
    const [mismatch] = policy.enforces ? findMissingFields(tool, registered) : [];
    if (mismatch) rejectRequest(mismatch);

    const run = await openRun(tool.name, input, context);
    if (run.ready) await run.ensureLoaded();
    return runWithApproval({ protocol: inner.server, context, run, tool, input }, ({ idempotencyKey }) =>
      execute(idempotencyKey ? { ...context, idempotencyKey } : context, tool.name),
    );
  }

  const executeHandler = inner.executeToolHandler.bind(inner);
  const pollTask = inner.handleAutomaticTaskPolling?.bind(inner);
  inner.executeToolHandler = (tool, input, context) =>
    guardCall(tool, input ?? {}, context, async (keyedContext, name) => {
      const result = await executeHandler(tool, input, keyedContext);
      // The SDK validates only after the call has settled. A mismatch has to count as a throw.
      if (name) await inner.validateToolOutput?.(tool, result, name);
      return result;
    });
  if (pollTask) {
    inner.handleAutomaticTaskPolling = (tool, request, context) =>
      guardCall(tool, Object(request).params.arguments ?? {}, context, (keyedContext) =>
        pollTask(tool, request, keyedContext),
      );
  }
  return server;
}
