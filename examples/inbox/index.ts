import { createOpenAI } from '@ai-sdk/openai';
import type { D1Database, ExecutionContext } from '@cloudflare/workers-types';
import { createUIMessageStreamResponse, streamText, toUIMessageStream } from 'ai';
import { d1Store } from 'toolroute/cloudflare';
import { readMessages } from '../worker/messages.ts';
import { contacts, router } from './router.ts';

interface Env {
  readonly DB: D1Database;
  readonly MODEL_BASE_URL: string;
  readonly MODEL_API_KEY: string;
  readonly MODEL_ID: string;
}

export default {
  async fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    const id = new URL(request.url).pathname.match(/^\/chat\/([\w-]{1,100})$/)?.[1];
    if (request.method !== 'POST' || !id) return new Response('The agent is at POST /chat/<id>.', { status: 404 });
    const messages = await readMessages(request, router.tools);
    if (messages instanceof Response) return messages;

    const addressBook = env.DB.prepare('SELECT name, email FROM contacts').all<{ name: string; email: string }>();
    const run = router.createRun({
      id,
      store: d1Store(env.DB),
      waitUntil: (promise) => ctx.waitUntil(promise),
      async facts(facts) {
        for (const { name, email } of (await addressBook).results) facts(contacts).set(email, name);
      },
    });
    const { stream } = streamText({
      model: createOpenAI({ baseURL: env.MODEL_BASE_URL, apiKey: env.MODEL_API_KEY }).chat(env.MODEL_ID),
      instructions: `The user's contacts: ${JSON.stringify((await addressBook).results)}`,
      messages,
      ...run.guide(),
    });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream }) });
  },
};
