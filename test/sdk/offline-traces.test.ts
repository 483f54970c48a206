import { LegacyOpenTelemetry, OpenTelemetry } from '@ai-sdk/otel';
import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { afterAll, describe, expect, it } from 'vitest';
import { serveJson } from '../../scripts/support/json-server.js';
import { assertForScripts, summarizeViolations, TOOLS } from '../offline/agreement.js';
import { checkLogs } from '../offline/logs.js';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE, REFUNDS, sleep } from '../support/routers.js';
import { createUserMessage, loops } from '../support/sdk.js';

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

let received;
const collector = await serveJson((body, _request, response) => {
  received = body;
  response.end('{}');
});
const otlp = new OTLPTraceExporter({ url: collector.url });
afterAll(collector.close);

const TELEMETRY =
  SDK_MAJOR === 7
    ? {
        '@ai-sdk/otel': (tracer, id, options) => {
          const enrichSpan = () => ({ 'gen_ai.conversation.id': id });
          return { telemetry: { ...options, integrations: [new OpenTelemetry({ tracer, enrichSpan })] } };
        },
        "@ai-sdk/otel's older spans": (tracer, conversationId, options) => ({
          runtimeContext: { conversationId },
          telemetry: {
            ...options,
            includeRuntimeContext: { conversationId: true },
            integrations: [new LegacyOpenTelemetry({ tracer })],
          },
        }),
      }
    : {
        experimental_telemetry: (tracer, sessionId, options) => ({
          experimental_telemetry: { ...options, isEnabled: true, tracer, metadata: { sessionId } },
        }),
      };

describe.each(Object.keys(TELEMETRY))('%s', (kind) => {
  /** Runs requests with telemetry on, and checks what a collector gets: a span a line, the last first. */
  function record(router, options = {}) {
    const exporter = new InMemorySpanExporter();
    const tracer = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }).getTracer('test');
    return {
      tracer,
      async request(
        script,
        history: any[] = [createUserMessage('go')],
        { id, loop = 'generateText', ...settings }: any = {},
      ) {
        const telemetry = TELEMETRY[kind](tracer, id, options);
        const model = createScriptedModel(script);
        const { messages } = await loops[loop]({
          model,
          messages: history,
          tools: router.tools,
          ...telemetry,
          ...settings,
        });
        // A user is not as quick as the clock of spans.
        await sleep(2);
        return [...history, ...messages];
      },
      async check() {
        await new Promise((resolve) => otlp.export(exporter.getFinishedSpans(), resolve));
        const lines = received.resourceSpans[0].scopeSpans[0].spans.map((span) => ({
          resourceSpans: [{ scopeSpans: [{ spans: [span] }] }],
        }));
        return checkLogs(router, lines.reverse());
      },
    };
  }

  describe.each(['generateText', 'streamText'])('%s', (loop) => {
    it.each([true, false])('gives the live verdicts of two turns, with strictMode %s', (strictMode) =>
      assertForScripts(async (script) => {
        const { router, violations } = buildRouter(TOOLS, { strictMode });
        const { request, check } = record(router);
        const first = await request(script, undefined, { id: 'chat', loop });
        await request(script, [...first, createUserMessage('again')], { id: 'chat', loop });
        const { conversations, found, problems } = await check();
        expect([conversations.map(({ id }) => id), problems]).toEqual([['chat'], []]);
        expect(summarizeViolations(found)).toEqual(summarizeViolations(violations));
      }, 10),
    );
  });

  it('gives the live verdicts of calls that guide() hid', () =>
    assertForScripts(async (script) => {
      const { router, violations } = buildRouter(TOOLS, { strictMode: true });
      const { request, check } = record(router);
      await request(script, undefined, router.guide({ maxViolations: 50, hide: true }));
      const { found, problems } = await check();
      expect([summarizeViolations(found), problems]).toEqual([summarizeViolations(violations), []]);
    }, 10));

  const order = (tool, orderId) => ({ tool, input: { orderId } });

  it('takes the earlier turns from the prompt where there is no conversation id, and reports a call once', async () => {
    const { router, violations } = buildRouter(REFUNDS, { strictMode: false });
    const { request, check } = record(router);
    const first = await request([order('lookup', 1), order('refund', 2)]);
    await request([order('refund', 1), order('refund', 1)], [...first, createUserMessage('again')]);
    const { conversations, found } = await check();
    expect(conversations.map(({ calls }) => calls.length)).toEqual([2, 2]);
    expect([found.length, summarizeViolations(found)]).toEqual([2, summarizeViolations(violations)]);
  });

  it("keeps a subagent's calls and prompt out of its parent's conversation", async () => {
    const execute = () => tracer.startActiveSpan('own', (span) => request(['search']).finally(() => span.end()));
    const { router } = buildRouter({ ...PIPELINE, review: { ...PIPELINE.review, execute } }, { strictMode: false });
    const { request, check, tracer } = record(router);
    await request(['search', 'review', 'search']);
    const { conversations, found } = await check();
    expect(conversations.map(({ calls }) => calls.length)).toEqual([3, 1]);
    expect(found).toMatchObject([{ index: 2, prev: 'review', next: 'search' }]);
  });

  it.skipIf(SDK_MAJOR === 5).each([true, false])('follows a call to its approval of %s', async (approved) => {
    const review = { ...PIPELINE.review, needsApproval: true };
    const { router, verdicts } = buildRouter({ ...PIPELINE, review }, { strictMode: false });
    const { request, check } = record(router);
    const asked = await request(['search', 'review'], undefined, { id: 'chat' });
    const { approvalId } = asked.at(-1).content.at(-1);
    const answer = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved, reason: 'So.' }] };
    await request(['commit'], [...asked, answer], { id: 'chat' });
    const { conversations, found } = await check();
    expect(conversations).toMatchObject([{ calls: { length: 3 } }]);
    expect(verdicts()).toEqual(approved ? [] : ['commit:order']);
    expect(found.map(({ next, reason }) => `${next}:${reason}`)).toEqual(verdicts());
  });

  it('does not silently take a call that was aborted for a success', async () => {
    const controller = new AbortController();
    const execute = async (_input, { abortSignal }) => {
      controller.abort();
      await sleep(5);
      abortSignal.throwIfAborted();
    };
    const { router } = buildRouter({ ...PIPELINE, search: { ...PIPELINE.search, execute } });
    const { request, check } = record(router);
    await request(['search'], undefined, { abortSignal: controller.signal, loop: 'streamText' }).catch(() => {});
    await sleep(20);
    const [{ calls, assumed = 0 }] = (await check()).conversations;
    expect([calls[0].status, assumed]).toBeOneOf([
      ['in doubt', 0],
      ['succeeded', 1],
    ]);
  });

  it('checks order without inputs and outputs, and says which rules it could not check', async () => {
    const tools = { ...REFUNDS, close: { anytime: true, maxCalls: 1 } };
    const { router } = buildRouter(tools, { strictMode: false });
    const { request, check } = record(router, { recordInputs: false, recordOutputs: false });
    const script = [order('lookup', 1), order('refund', 1), 'close', 'close'];
    await request((_request, step) => sleep(3).then(() => script[step]));
    const { conversations, found } = await check();
    expect(found).toMatchObject([{ index: 3, reason: 'maxCalls' }]);
    expect(conversations[0].unchecked.map(({ id }) => id)).toContain('refund.requires.lookup');
  });
});
