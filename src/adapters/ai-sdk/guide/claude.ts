// Claude binds each block of thinking to the tools and messages before it, and rejects a request in which those differ.

import { getParts, type Message, type Part } from '../../../history/model-messages.js';
import type { Model, ModelRequest } from './model.js';

type Named = Pick<Model, 'provider' | 'modelId'>;

/** The id of a Bedrock application profile does not say what is behind it. */
export const mayBeClaude = ({ provider, modelId }: Named): boolean =>
  /claude|anthropic|application-inference-profile/i.test(`${provider} ${modelId}`);

/** The models before Claude 5 don't. */
export const bindsThinking = (model: Named): boolean =>
  mayBeClaude(model) && !/claude-(?:[a-z]+-)?[34]\b/.test(model.modelId);

/** What one loop last sent: the names of its tools, and how many messages came before those. */
export interface SentTools {
  tools?: string;
  staleMessages?: number;
}

const isThinking = ({ type }: Part): boolean => type === 'reasoning';

/** A step's messages, less the thinking from before its tools last changed. */
export function withoutStaleThinking(
  messages: readonly Message[],
  names: readonly string[],
  sent: SentTools,
): Message[] {
  const tools = JSON.stringify(names);
  if (tools !== sent.tools) Object.assign(sent, { tools, staleMessages: messages.length });
  return messages.flatMap((message, index) => {
    if (index >= (sent.staleMessages ?? 0) || !getParts(message).some(isThinking)) return message;
    const content = getParts(message).filter((part) => !isThinking(part));
    return content.length ? { ...message, content } : [];
  });
}

/** For a request whose tools may differ from those that the model's earlier thinking saw. */
export function dropStaleThinking(request: ModelRequest, model: Model, sent: SentTools): ModelRequest {
  const { prompt, tools = [], providerOptions, reasoning = 'provider-default' } = request;
  // A `thinking` option overrides the one that the provider derives from `reasoning`.
  const implied = reasoning === 'none' ? { type: 'disabled' } : { type: 'adaptive', display: 'summarized' };
  const own = (providerOptions?.anthropic?.thinking ?? (reasoning === 'provider-default' ? {} : implied)) as {
    type?: string;
  };
  // Other providers and thinking types have no `blockBinding` option, so the blocks are removed here.
  if (!model.provider.includes('anthropic') || (own.type ?? 'adaptive') !== 'adaptive') {
    const names = tools.map(({ name }) => name);
    return { ...request, prompt: withoutStaleThinking(prompt, names, sent) };
  }
  if (!prompt.some((message) => getParts(message).some(isThinking))) return request;
  const thinking = { blockBinding: { prefixMismatchBehavior: 'drop_block' }, ...own };
  return {
    ...request,
    providerOptions: { ...providerOptions, anthropic: { ...providerOptions?.anthropic, thinking } },
  };
}
