import type { ToolSet } from 'ai';
import { guide } from './adapters/ai-sdk/guide/guide.js';
import type { Settings } from './adapters/ai-sdk/guide/settings.js';
import { createDispatcher, type Dispatcher, type Route, resolveCaller } from './adapters/ai-sdk/resolve-caller.js';
import { createSdkRun, openSession, type Run, type RunOptions } from './adapters/ai-sdk/run.js';
import { getCurrentScope, hasScopes, prepareScopes, runInScope } from './adapters/ai-sdk/scope.js';
import { runWithoutScope } from './adapters/ai-sdk/scope-fallback.js';
import { SDK_VERSION, type SdkTools, validateSharedRules } from './adapters/ai-sdk/sdk-tool.js';
import type { Session } from './adapters/ai-sdk/session.js';
import type { Guide } from './adapters/ai-sdk/types.js';
import { wrapTools } from './adapters/ai-sdk/wrap-tool.js';
import type { SDKToolFor } from './define-tool.js';
import type { Definition } from './rules/definition.js';
import { buildPolicy, getPolicyContext, type Policy, type PolicyOptions as RouterOptions } from './runtime/policy.js';
import { throwError } from './support/errors.js';
import type { Checked } from './types/rule-errors.js';
import type { ToolRouteDef } from './types/tool-types.js';

/** The SDK tool set of some definitions. */
export type ToolsOf<DEF extends ToolRouteDef> = { [ONE in DEF as ONE['name']]: SDKToolFor<ONE> };

type AsToolSet<TOOLS> = TOOLS extends ToolSet ? TOOLS : ToolSet;

/** A router. Without type arguments, any router. */
export interface Router<
  // biome-ignore lint/suspicious/noExplicitAny: nothing narrower is assignable from every router.
  DEFS extends readonly ToolRouteDef[] = any,
  TOOLS extends ToolSet = unknown extends DEFS ? DEFS & ToolSet : AsToolSet<ToolsOf<DEFS[number]>>,
> extends Policy<keyof TOOLS & string> {
  /** The guarded tools, to pass to the SDK. Read inside `router.run`, they work only there. */
  readonly tools: TOOLS;
  /**
   * SDK settings that expose to the model only the tools that are legal at each step.
   *
   * @example
   * streamText({ model, messages, ...router.guide() });
   */
  readonly guide: Guide<TOOLS>;
  /**
   * Calls `fn` in a scope where `router.tools` belong to a new run, and returns what it returns.
   *
   * @example
   * router.run({ id, store }, () => streamText({ model, messages, tools: router.tools }));
   */
  run<RESULT>(fn: (run: Run<TOOLS>) => RESULT): RESULT;
  run<RESULT>(options: RunOptions, fn: (run: Run<TOOLS>) => RESULT): RESULT;
  /**
   * Opens a run that needs no scope.
   *
   * @example
   * streamText({ model, messages, tools: router.createRun({ id }).tools });
   */
  createRun(options?: RunOptions): Run<TOOLS>;
  /** Restarts the scope's run or, outside a scope, the router's own. */
  reset(): Promise<void>;
  /** Type-only: absent at run time. */
  readonly '~defs'?: DEFS;
}

type RunCallback = (run: Run) => unknown;

const dispatchers = new WeakMap<object, Dispatcher>();

/**
 * Builds a router from tool definitions and their rules. It does no I/O, and one router serves any number of runs.
 *
 * @example
 * const router = createRouterFromTools([search, review, commit], { strictMode: true });
 * streamText({ model, tools: router.tools, prompt });
 */
export function createRouterFromTools<DEFS extends readonly ToolRouteDef[] | readonly []>(
  definitions: DEFS extends Checked<DEFS> ? DEFS : Checked<DEFS>,
  options?: RouterOptions,
): Router<DEFS>;
export function createRouterFromTools(definitions: readonly ToolRouteDef[], options?: RouterOptions): object {
  const policy = buildPolicy(definitions as readonly Definition[], options, `+ai-sdk@${SDK_VERSION}`);
  const dispatcher = createDispatcher(getPolicyContext(policy));
  validateSharedRules(dispatcher.context.policy);
  const route = { dispatcher };
  const unscoped = wrapTools(route);
  const scoped = new WeakMap<Session, { route: Route; tools: SdkTools }>();
  prepareScopes();

  const router = {
    ...policy,
    get tools(): SdkTools {
      const { session: scopeSession } = getCurrentScope(dispatcher);
      if (!scopeSession) return unscoped;
      // After the tool set is copied, the next access may be for a subagent, so it gets a new set.
      if (scoped.get(scopeSession)?.route.isCopied) scoped.delete(scopeSession);
      const route = { dispatcher, scopeSession };
      return scoped.getOrInsertComputed(scopeSession, () => ({ route, tools: wrapTools(route) })).tools;
    },
    guide(settings?: Settings): object {
      const { session: scopeSession } = getCurrentScope(dispatcher);
      if (!scopeSession?.run.isPersistent) return guide(route, unscoped, settings);
      // A loop that a queue starts has another scope or none, and would skip the store.
      const scopedRoute = { dispatcher, scopeSession };
      return guide(scopedRoute, wrapTools(scopedRoute), settings);
    },
    reset: (): Promise<void> => resolveCaller(route, []).session.run.reset(),
    createRun: (runOptions?: RunOptions): Run => createSdkRun(dispatcher, openSession(dispatcher, runOptions)),
    run(optionsOrCallback: RunOptions | RunCallback, callback?: RunCallback): unknown {
      const fn = (callback ?? optionsOrCallback) as RunCallback;
      if (typeof fn !== 'function') throwError('router.run needs a function to call.');
      const session = openSession(dispatcher, callback && (optionsOrCallback as RunOptions));
      const run = createSdkRun(dispatcher, session);
      return hasScopes()
        ? runInScope(dispatcher, { session }, () => fn(run))
        : runWithoutScope(dispatcher.fallbackSessions, session, run, fn);
    },
  };
  dispatchers.set(router, dispatcher);
  return router;
}

export const getDispatcher = (router: Router): Dispatcher =>
  dispatchers.get(router) ?? throwError('Expected a router from createRouterFromTools.');
