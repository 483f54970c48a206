import { createOpenAI } from '@ai-sdk/openai';
import type { DurableObjectState } from '@cloudflare/workers-types';
import { trace } from '@opentelemetry/api';
import { createUIMessageStreamResponse, streamText, toUIMessageStream } from 'ai';
import type { Router } from 'toolroute';
import { type D1Binding, d1Store, durableObjectStore } from 'toolroute/cloudflare';
import { codingRouter } from './coding.ts';
import { readMessages } from './messages.ts';
import { supportRouter } from './support.ts';
import { flushSpans, type TelemetryEnv } from './telemetry.ts';

export interface Env extends TelemetryEnv {
  readonly CHATS: { getByName(name: string): Chat };
  readonly DB: D1Binding;
  /** Any server that implements OpenAI's chat completions API. */
  readonly MODEL_BASE_URL?: string;
  readonly MODEL_API_KEY?: string;
  readonly MODEL_ID?: string;
}

/** Returns `chat/<id>` for the coding agent and `support/<id>` for the support agent. */
const getChatId = (request: Request): string | undefined =>
  new URL(request.url).pathname.match(/^\/((?:chat|support)\/[\w-]{1,100})$/)?.[1];

/** One chat's Durable Object. Its run is in its storage, where the client can't rewrite it. */
export class Chat {
  readonly #ctx: DurableObjectState;
  readonly #env: Env;

  constructor(ctx: DurableObjectState, env: Env) {
    this.#ctx = ctx;
    this.#env = env;
  }

  /** Handles a request from the SDK's `useChat`. */
  async fetch(request: Request): Promise<Response> {
    const id = getChatId(request);
    const agentPath = id?.split('/')[0];
    const router: Router = agentPath === 'support' ? supportRouter : codingRouter;
    const messages = await readMessages(request, router.tools);
    if (messages instanceof Response) return messages;

    const { MODEL_BASE_URL: baseURL, MODEL_API_KEY: apiKey, MODEL_ID: modelId } = this.#env;
    if (!baseURL || !apiKey || !modelId) {
      return new Response('Set MODEL_BASE_URL, MODEL_API_KEY and MODEL_ID.', { status: 503 });
    }
    const model = createOpenAI({ baseURL, apiKey }).chat(modelId);
    // `once` spans all chats, so its records are in D1.
    const run = router.createRun({
      id,
      store: durableObjectStore(this.#ctx.storage),
      sharedStore: d1Store(this.#env.DB),
    });

    return trace.getTracer('example').startActiveSpan(`POST /${agentPath}/:id`, (span) => {
      const result = streamText({ model, messages, ...run.guide() });
      // The tools run after the response has begun, so the span stays open until the stream has ended.
      this.#ctx.waitUntil(
        Promise.resolve(result.consumeStream()).then(() => {
          span.end();
          return flushSpans(this.#env);
        }),
      );
      return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream: result.stream }) });
    });
  }
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    const id = getChatId(request);
    if (request.method !== 'POST' || !id) {
      return new Response('Not found. The agents are at POST /chat/<id> and POST /support/<id>.', { status: 404 });
    }
    // Check here that the signed-in user owns this chat. Whoever can choose a new id gets a new run.
    return env.CHATS.getByName(id).fetch(request);
  },
};
