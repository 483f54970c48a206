import type { LanguageModel } from 'ai';
import type { Call } from './shop.ts';

type Model = Extract<LanguageModel, { specificationVersion: 'v4' }>;
type Response = Awaited<ReturnType<Model['doGenerate']>>;
type Chunk = Awaited<ReturnType<Model['doStream']>>['stream'] extends ReadableStream<infer PART> ? PART : never;

const usage: Response['usage'] = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

/** A model for one request, which makes the calls of `steps` and then stops. `latencyMs` delays each `doGenerate`. */
export function createScriptedModel(steps: readonly (readonly Call[])[], latencyMs = 0): Model {
  let step = 0;
  function createResponse() {
    const content = (steps[step++] ?? []).map(({ name, input }, index) => ({
      type: 'tool-call' as const,
      toolName: name,
      toolCallId: `call-${step}-${index}`,
      input: JSON.stringify(input),
    }));
    return { content, finishReason: { unified: content.length ? 'tool-calls' : 'stop', raw: undefined } as const };
  }

  return {
    specificationVersion: 'v4',
    provider: 'scripted',
    modelId: 'scripted',
    supportedUrls: {},
    async doGenerate() {
      if (latencyMs) await new Promise((resolve) => setTimeout(resolve, latencyMs));
      return { ...createResponse(), usage, warnings: [] };
    },
    async doStream() {
      const { content, finishReason } = createResponse();
      const stream = new ReadableStream<Chunk>({
        start(controller) {
          for (const part of content) controller.enqueue(part);
          controller.enqueue({ type: 'finish', finishReason, usage });
          controller.close();
        },
      });
      return { stream };
    },
  };
}
