// The tools as `guide()` gives them to the SDK.

import type { CompiledPolicy } from '../../../policy/compile.js';
import type { Tool } from '../../../rules/rule.js';
import { throwError } from '../../../support/errors.js';
import { validateShape } from '../../../support/shape.js';
import { createBodyScope, getPinnedCaller, type Route, resolveCaller } from '../resolve-caller.js';
import { type CallOptions, callExecute, type SdkTool, type SdkTools } from '../sdk-tool.js';
import { bindStreamToScope, isStream } from '../stream.js';
import { guardedToolOptions } from '../wrap-tool.js';
import { formatRules } from './describe-rules.js';
import type { ToolDeclaration } from './model.js';

const rulesTextCache = new WeakMap<Tool, string>();

const getRulesText = (policy: CompiledPolicy, tool: Tool): string =>
  rulesTextCache.getOrInsertComputed(tool, () => formatRules(policy, tool));

const joinParagraphs = (...texts: (string | undefined)[]): string | undefined =>
  texts.filter(Boolean).join('\n\n') || undefined;

export function createGuidedTools(route: Route, routed: SdkTools, unrouted: SdkTools): SdkTools {
  const { policy } = route.dispatcher.context;
  return Object.fromEntries([
    ...Object.entries(routed).map(([name, tool]) => [
      name,
      createGuidedTool(route, tool, policy.tools.get(name) as Tool),
    ]),
    ...Object.entries(unrouted).map(([name, tool]) => {
      validateShape(tool, 'object', `guide() options.tools.${name}`);
      if (policy.tools.has(name)) throwError(`guide() was given the tool '${name}', which the router already has.`);
      return [name, wrapUnroutedTool(route, tool)];
    }),
  ]);
}

/** Whether a request declares a routed tool that did not come from the router. A wrapper may have replaced one field. */
export function isUnguarded(
  policy: CompiledPolicy,
  { type, name, description = '', providerOptions }: ToolDeclaration,
): boolean {
  const tool = policy.tools.get(name);
  if (!tool || type !== 'function' || guardedToolOptions.has(providerOptions as object)) return false;
  return !description.includes(getRulesText(policy, tool));
}

export const throwToolsReplaced = (): never =>
  throwError("Another `tools` has replaced guide()'s own with unguarded tools. Pass more tools as guide({ tools }).");

/** A routed tool with its rules in its description. It throws if called in a step that `guide()` did not prepare. */
function createGuidedTool({ dispatcher }: Route, wrapped: SdkTool, tool: Tool): SdkTool {
  const guided: SdkTool = {
    ...wrapped,
    onInputAvailable(options) {
      if (options.messages?.length && !getPinnedCaller(dispatcher, options.messages)) {
        throwError("Another prepareStep has replaced guide()'s own. Pass it as guide({ prepareStep }).");
      }
      return wrapped.onInputAvailable?.(options);
    },
  };
  if (wrapped.type?.startsWith('provider')) return guided;
  const rules = getRulesText(dispatcher.context.policy, tool);
  const { description: own } = wrapped;
  const description =
    typeof own === 'function' ? (options: unknown) => joinParagraphs(own(options), rules) : joinParagraphs(own, rules);
  return { ...guided, description };
}

/** Runs an unrouted tool in a body scope, so that a loop that it starts is a subagent's. */
function wrapUnroutedTool(route: Route, tool: SdkTool): SdkTool {
  const { execute } = tool;
  if (!execute) return tool;
  const value = (input: unknown, options?: CallOptions): unknown => {
    const inside = createBodyScope(route.dispatcher, resolveCaller(route, options?.messages ?? []));
    const result = inside(() => callExecute(tool, execute, input, options));
    return isStream(result) ? bindStreamToScope(result, inside) : result;
  };
  // By descriptors, since the SDK hides fields of its own on some tools.
  return Object.create(tool, { ...Object.getOwnPropertyDescriptors(tool), execute: { value, enumerable: true } });
}
