// The parts of the SDK's language model interface that `guide()` uses.

import { gateway } from 'ai';
import type { Message, ProviderOptions } from '../../../history/model-messages.js';
import type { ToolCall } from '../session.js';

/** A tool in a model request. */
export interface ToolDeclaration {
  readonly type: string;
  readonly name: string;
  /** Of a provider's own tool: `anthropic.web_search_20250305`. */
  readonly id?: string;
  readonly description?: string;
  readonly inputSchema?: object;
  readonly providerOptions?: ProviderOptions;
}

export interface ModelRequest {
  readonly prompt: readonly Message[];
  readonly tools?: readonly ToolDeclaration[] | undefined;
  readonly toolChoice?: { readonly type: string; readonly toolName?: string } | undefined;
  readonly providerOptions?: ProviderOptions | undefined;
  readonly reasoning?: string;
  readonly responseFormat?: { readonly type: string };
  readonly abortSignal?: AbortSignal;
}

/** Why a response ended, and what it cost. */
export interface Finish {
  /** A string on ai 5. */
  readonly finishReason?: string | { readonly unified: string };
  readonly usage?: unknown;
}

export const getFinishReason = ({ finishReason }: Finish = {}): string | undefined =>
  typeof finishReason === 'object' ? finishReason.unified : finishReason;

/** A part of a response's content or stream. */
export interface ResponsePart extends ToolCall, Finish {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly providerMetadata?: ProviderOptions;
  readonly providerExecuted?: boolean;
  readonly result?: unknown;
  readonly isError?: boolean;
  readonly preliminary?: boolean;
}

export interface Model {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  readonly supportedUrls: unknown;
  doGenerate(request: ModelRequest): PromiseLike<Finish & { content: ResponsePart[] }>;
  doStream(request: ModelRequest): PromiseLike<{ stream: ReadableStream<ResponsePart> }>;
}

/** By wrapped model. `WorkflowAgent` passes each step the model that the previous one returned. */
export const originals = new WeakMap<Model, Model>();

/** The model itself, as the SDK would find it. */
export function resolveModel(model: Model | string): Model {
  if (typeof model !== 'string') return originals.get(model) ?? model;
  const { AI_SDK_DEFAULT_PROVIDER: provider = gateway } = globalThis as { AI_SDK_DEFAULT_PROVIDER?: typeof gateway };
  return provider.languageModel(model) as unknown as Model;
}
