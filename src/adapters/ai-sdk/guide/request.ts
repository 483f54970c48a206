// Narrows a request to the legal tools, in a form that its provider accepts.

import { getParts, type Message } from '../../../history/model-messages.js';
import { bindsThinking, dropStaleThinking, mayBeClaude, type SentTools } from './claude.js';
import type { Model, ModelRequest, ToolDeclaration } from './model.js';
import { hasAllowList, isFromSdk5, withAllowList } from './openai.js';
import type { StepToolSet } from './step-tool-set.js';

export interface Narrowing {
  readonly toolSet: StepToolSet;
  readonly hide: boolean | undefined;
  /** Whether to ask for a call while a required tool is outstanding. */
  readonly force: boolean;
  /** Whether OpenAI's `allowedTools` is `guide()`'s to set. */
  readonly allowList: boolean;
  readonly sent: SentTools;
}

const PLACEHOLDER: ToolDeclaration = {
  type: 'function',
  name: 'no_tool',
  description: 'No tool is available now. Do not call this.',
  inputSchema: { type: 'object', properties: {} },
};

const hidesTools = (model: Model, { hide }: Narrowing): boolean => hide ?? !(mayBeClaude(model) || hasAllowList(model));

/** Whether `narrowRequest` needs the run's state. If not, the request may be sent while the store is read. */
export function needsState({ toolChoice }: ModelRequest, model: Model, narrowing: Narrowing): boolean {
  const { toolSet, force, allowList } = narrowing;
  if (force || (toolChoice?.type ?? 'auto') !== 'auto') return true;
  const isListed = allowList && (hasAllowList(model) || model.modelId.startsWith('openai/'));
  return toolSet.mayHide(hidesTools(model, narrowing) || isListed);
}

export function narrowRequest(request: ModelRequest, model: Model, narrowing: Narrowing): ModelRequest {
  const { toolSet, force, sent } = narrowing;
  const { tools: active = [], prompt } = request;
  if (!active.length) return request;
  const hide = hidesTools(model, narrowing);
  const allowed = active.map(({ name }) => name).filter((name) => !toolSet.illegal.has(name));
  const takesList = hasAllowList(model) || (narrowing.hide === false && !isFromSdk5(model));
  const isListed = narrowing.allowList && takesList && toolSet.isEvaluated;

  let calledTools: Map<string | undefined, boolean | undefined> | undefined;
  /** The tools that the history has calls of, and whether the provider ran each. */
  const getCalledTools = (): NonNullable<typeof calledTools> => (calledTools ??= listCalledTools(prompt));
  /** A provider writes the past calls of its own and of background tools by their definitions. */
  const isNeeded = ({ name, id, providerOptions }: ToolDeclaration): boolean =>
    !!(id ?? providerOptions?.anthropic?.async) &&
    getCalledTools().has(name) &&
    (!getCalledTools().get(name) || (isListed && hasAllowList(model)));

  let tools = active.filter(
    (tool) => !toolSet.illegal.has(tool.name) || (!hide && toolSet.isGuardExecuted(tool.name)) || isNeeded(tool),
  );
  // Providers drop or reject the tool history of a request that has no tools. One that the guard refuses is best.
  if (!tools.length) tools = active.filter(({ name }) => toolSet.isGuardExecuted(name)).slice(0, 1);
  if (!tools.length && getCalledTools().size) tools = [PLACEHOLDER];

  const isForced = force && toolSet.needsCall(allowed);
  let toolChoice =
    isForced && (request.toolChoice?.type ?? 'auto') === 'auto' ? { type: 'required' } : request.toolChoice;
  if (!canMeet(toolChoice?.toolName ? { toolName: toolChoice.toolName } : toolChoice?.type, allowed))
    toolChoice = { type: 'auto' };
  // An empty list can't be sent, and nothing else would keep the provider from running its tool.
  if (!allowed.length && tools.some(({ name, id }) => id && getCalledTools().get(name))) toolChoice = { type: 'none' };

  const removed = active.filter((tool) => tool.id && getCalledTools().get(tool.name) && !tools.includes(tool));
  let narrowed: ModelRequest = { ...request, tools, toolChoice, prompt: removed.reduce(renameProviderCalls, prompt) };
  if (isListed && (!hide || tools.length > allowed.length)) narrowed = withAllowList(narrowed, model, allowed);
  const mayChange = hide || active.some(({ name }) => toolSet.isExternallyExecuted(name));
  return mayChange && bindsThinking(model) ? dropStaleThinking(narrowed, model, sent) : narrowed;
}

export type ToolChoice = string | { readonly toolName: string };

/** Whether a legal call could meet the choice. */
export const canMeet = (choice: ToolChoice | undefined, allowed: readonly string[]): boolean =>
  typeof choice === 'object' ? allowed.includes(choice.toolName) : choice !== 'required' || allowed.length > 0;

const listCalledTools = (prompt: readonly Message[]): Map<string | undefined, boolean | undefined> =>
  new Map(
    prompt
      .flatMap(getParts)
      .flatMap((part) => (part.type === 'tool-call' ? [[part.toolName, part.providerExecuted]] : [])),
  );

/** Without its definition, a provider knows the past calls of a tool that it ran only by its own name for that tool. */
function renameProviderCalls(prompt: readonly Message[], { name, id = '' }: ToolDeclaration): readonly Message[] {
  const toolName = id.replace(/^[^.]*\.|_\d{8}$/g, '').replace(/^tool_search_/, '$&tool_');
  return prompt.map((message) =>
    message.role === 'assistant'
      ? {
          ...message,
          content: getParts(message).map((part) => (part.toolName === name ? { ...part, toolName } : part)),
        }
      : message,
  );
}
