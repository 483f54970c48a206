import { getCurrentScope } from './adapters/ai-sdk/scope.js';
import { wrapTools } from './adapters/ai-sdk/wrap-tool.js';
import { getDispatcher, type Router } from './router.js';
import { getSuccessors } from './rules/graph.js';
import { throwError } from './support/errors.js';
import type { ToolRouteDef, TypesOf } from './types/tool-types.js';

type DefsOf<ROUTER extends Router> = NonNullable<ROUTER['~defs']>[number];

type ExplicitEntryNames<DEF extends ToolRouteDef> = DEF extends unknown
  ? true extends TypesOf<DEF>['entry']
    ? DEF['name']
    : never
  : never;

type AnytimeNames<DEF extends ToolRouteDef> = DEF extends unknown
  ? true extends TypesOf<DEF>['anytime'] | ([TypesOf<DEF>['nextAllowed']] extends [never] ? true : never)
    ? DEF['name']
    : never
  : never;

type NamesWithSuccessors<DEF extends ToolRouteDef> = DEF extends unknown
  ? [TypesOf<DEF>['next']] extends [never]
    ? never
    : DEF['name']
  : never;

/** The first tool with successors. If `DEFS` is not a tuple, any of them may be. */
type FirstWithSuccessors<DEFS extends readonly ToolRouteDef[]> = DEFS extends readonly [
  infer HEAD extends ToolRouteDef,
  ...infer REST extends readonly ToolRouteDef[],
]
  ? [NamesWithSuccessors<HEAD>] extends [never]
    ? FirstWithSuccessors<REST>
    : HEAD['name']
  : NamesWithSuccessors<DEFS[number]>;

/** The tools in the `nextAllowed` of another tool. */
type ListedNames<DEF extends ToolRouteDef> = DEF extends unknown ? Exclude<TypesOf<DEF>['next'], DEF['name']> : never;

type WithFallback<NAMES, FALLBACK> = [NAMES] extends [never] ? FALLBACK : NAMES;

type EntryNames<DEFS extends readonly ToolRouteDef[]> = WithFallback<
  ExplicitEntryNames<DEFS[number]>,
  string extends ListedNames<DEFS[number]>
    ? NamesWithSuccessors<DEFS[number]>
    : WithFallback<Exclude<NamesWithSuccessors<DEFS[number]>, ListedNames<DEFS[number]>>, FirstWithSuccessors<DEFS>>
>;

type SuccessorNames<DEF extends ToolRouteDef, NAME> = DEF extends { name: NAME } ? TypesOf<DEF>['next'] : never;

type NextNames<DEFS extends readonly ToolRouteDef[], PREV> =
  (PREV extends null ? EntryNames<DEFS> : SuccessorNames<DEFS[number], PREV>) | AnytimeNames<DEFS[number]>;

type Prev<DEF extends ToolRouteDef> = DEF['name'] | null;

/** The tools that may follow `PREV`, or come first if it is `null`. */
export type NextTools<ROUTER extends Router, PREV extends Prev<DefsOf<ROUTER>>> = PREV extends unknown
  ? { [NAME in keyof ROUTER['tools'] & NextNames<NonNullable<ROUTER['~defs']>, PREV>]: ROUTER['tools'][NAME] }
  : never;

/**
 * The guarded tools that may follow `prev`, or come first if it is `null`, with the `anytime` tools.
 *
 * @example
 * await generateText({ model, prompt, tools: nextTools(router, 'search') });
 */
export function nextTools<ROUTER extends Router, const PREV extends Prev<DefsOf<ROUTER>>>(
  router: ROUTER,
  prev: PREV,
): NextTools<ROUTER, PREV> {
  const dispatcher = getDispatcher(router);
  const { tools, graph } = dispatcher.context.policy;
  if (prev !== null && !tools.has(prev)) throwError(`nextTools was given the unknown tool '${prev}'.`);
  if (prev !== null && !graph.next.has(prev)) {
    throwError(`'${prev}' is anytime and never moves the position. Give nextTools the tool before it.`);
  }
  const route = { dispatcher, prev, scopeSession: getCurrentScope(dispatcher).session };
  return wrapTools(route, getSuccessors(graph, { prev, reopened: false })) as NextTools<ROUTER, PREV>;
}
