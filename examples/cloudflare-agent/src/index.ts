import { createOpenAI } from '@ai-sdk/openai';
import { AIChatAgent } from '@cloudflare/ai-chat';
import { routeAgentRequest } from 'agents';
import { convertToModelMessages, createUIMessageStreamResponse, streamText, toUIMessageStream } from 'ai';
import { d1Store, durableObjectStore } from 'toolroute/cloudflare';
import { handleInDoubt, type Resolution } from './admin';
import { router } from './router';

export class SupportAgent extends AIChatAgent {
  override async onChatMessage(_onFinish: unknown, options?: { abortSignal?: AbortSignal }): Promise<Response> {
    const run = this.#openRun();
    const openai = createOpenAI({ apiKey: this.env.OPENAI_API_KEY, baseURL: this.env.OPENAI_BASE_URL });
    const { stream } = streamText({
      model: openai.chat('gpt-5-mini'),
      messages: await convertToModelMessages(this.messages, { tools: run.tools, ignoreIncompleteToolCalls: true }),
      abortSignal: options?.abortSignal,
      ...run.guide(),
    });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream }) });
  }

  /** For the Worker's RPC only. It is not `@callable`, so a client can't reach it. */
  resolveCall({ call, outcome, output }: Resolution): Promise<void> {
    return this.#openRun().resolve(call, outcome, { output });
  }

  #openRun(): ReturnType<typeof router.createRun> {
    return router.createRun({
      id: this.name,
      // The client can rewrite `this.messages`, so the run is kept in the agent's storage.
      store: durableObjectStore(this.ctx.storage),
      // `once` spans all agents, so its records are in D1.
      sharedStore: d1Store(this.env.DB),
      waitUntil: (promise) => this.ctx.waitUntil(promise),
    });
  }
}

export default {
  async fetch(request, env) {
    if (new URL(request.url).pathname === '/admin/in-doubt') return handleInDoubt(request, env);
    return (await routeAgentRequest(request, env)) ?? new Response('Not found', { status: 404 });
  },
} satisfies ExportedHandler<Cloudflare.Env>;
