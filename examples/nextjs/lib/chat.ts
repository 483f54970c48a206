import { openai } from '@ai-sdk/openai';
import { metrics } from '@opentelemetry/api';
import type { MeterProvider } from '@opentelemetry/sdk-metrics';
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  safeValidateUIMessages,
  streamText,
  toUIMessageStream,
} from 'ai';
import { after } from 'next/server';
import type { RunStore } from 'toolroute';
import { router } from './router';

/** Answers a request from `useChat`. */
export async function handleChat(request: Request, store: RunStore): Promise<Response> {
  const body = await request.json().catch(() => undefined);
  const history = await safeValidateUIMessages({ messages: body?.messages });
  if (!history.success || typeof body.id !== 'string' || !body.id) {
    return new Response('Expected JSON with a string `id` and a list of UI `messages`.', { status: 400 });
  }
  // An instance may be frozen once it has responded, and `@vercel/otel` flushes only spans before that.
  after(() => (metrics.getMeterProvider() as MeterProvider).forceFlush());

  const run = router.createRun({ id: body.id, store, waitUntil: after });
  const messages = await convertToModelMessages(history.data, { tools: run.tools, ignoreIncompleteToolCalls: true });
  const { stream } = streamText({ model: openai.chat('gpt-5-mini'), messages, ...run.guide() });
  return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream }) });
}
