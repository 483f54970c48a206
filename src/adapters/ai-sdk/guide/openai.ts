// OpenAI's Responses API can narrow the choice of tools and leave their definitions alone.

import type { SdkTool } from '../sdk-tool.js';
import type { Model, ModelRequest } from './model.js';

interface ToolLocation {
  readonly deferLoading?: boolean;
  readonly experimental_toolCaller?: unknown;
}

/** The providers of ai 5 have no `allowedTools`. */
export const isFromSdk5 = (model: Model): boolean => model.specificationVersion === 'v2';

export const hasAllowList = (model: Model): boolean =>
  /^(openai|azure)\.responses$/.test(model.provider) && !isFromSdk5(model);

/** `allowedTools` can name only what is at the top of the request's tool list. These options move tools off it. */
export function fitsAllowList(tool: SdkTool & ToolLocation): boolean {
  const { deferLoading, namespace, omitFromRequestTools } = tool.providerOptions?.openai ?? {};
  return !(tool.deferLoading || tool.experimental_toolCaller || deferLoading || namespace || omitFromRequestTools);
}

export function withAllowList(request: ModelRequest, { provider }: Model, toolNames: readonly string[]): ModelRequest {
  const { providerOptions, toolChoice } = request;
  const mode = toolChoice?.type ?? 'auto';
  if (!toolNames.length || (mode !== 'auto' && mode !== 'required')) return request;
  // Azure reads its own options if there are any, and otherwise OpenAI's.
  const key = provider.includes('azure') && providerOptions?.azure ? 'azure' : 'openai';
  const options = { ...providerOptions?.[key], allowedTools: { toolNames, mode } };
  return { ...request, providerOptions: { ...providerOptions, [key]: options } };
}
