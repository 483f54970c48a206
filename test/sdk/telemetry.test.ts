import { OpenTelemetry } from '@ai-sdk/otel';
import { context, logs, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { InMemoryLogRecordExporter, LoggerProvider, SimpleLogRecordProcessor } from '@opentelemetry/sdk-logs';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { AlwaysOffSampler, InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { afterEach, describe, expect, it } from 'vitest';
import { createScriptedModel, SDK_MAJOR } from '../support/model.js';
import { buildRouter, PIPELINE } from '../support/routers.js';
import { loops } from '../support/sdk.js';

const EVENT = 'toolroute.violation';

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** Registers the stock OpenTelemetry SDK, exporting to memory. */
function registerSdk({ contextManager = true, sampler = undefined } = {}) {
  const exporter = new InMemorySpanExporter();
  const reader = new Reader();
  trace.setGlobalTracerProvider(
    new TracerProvider({ sampler, spanProcessors: [new SimpleSpanProcessor({ exporter })] }),
  );
  const logExporter = new InMemoryLogRecordExporter();
  logs.setGlobalLoggerProvider(
    new LoggerProvider({ processors: [new SimpleLogRecordProcessor({ exporter: logExporter })] }),
  );
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  if (contextManager) context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  return {
    getLogRecords: () => logExporter.getFinishedLogRecords(),
    getSpanEvents: () =>
      exporter
        .getFinishedSpans()
        .flatMap((span) =>
          span.events.filter(({ name }) => name === EVENT).map(({ attributes }) => ({ span, attributes })),
        ),
    async getDataPoints(name) {
      const allMetrics = (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
      const dataPoints = allMetrics.find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [];
      return dataPoints.map(({ attributes, value }) => ({ attributes, value }));
    },
  };
}

const runInSpan = (fn) => trace.getTracer('test').startActiveSpan('route', fn);

afterEach(() => {
  for (const api of [trace, metrics, logs, context]) api.disable();
});

describe.each(Object.keys(loops))('%s', (loop) => {
  describe.each([true, false])('with strictMode: %s', (strictMode) => {
    /** Builds a router at once. The function that it returns breaks one rule, and checks the other sinks. */
    function createScenario() {
      const { router, warnings, violations } = buildRouter(PIPELINE, { strictMode, name: 'coder' });
      return async (settings = {}) => {
        const run = router.createRun({ id: 'run-1' });
        const model = createScriptedModel(['search', { tool: 'commit', id: 'call-1', input: { token: 'secret' } }]);
        await loops[loop]({ model, prompt: 'go', tools: run.tools, ...settings });
        expect(violations).toMatchObject([{ next: 'commit', blocked: strictMode }]);
        expect(run.violations).toEqual(violations);
        expect(warnings).toEqual([violations[0].message]);
        return router;
      };
    }

    const labels = {
      'toolroute.router': 'coder',
      'toolroute.prev': 'search',
      'toolroute.next': 'commit',
      'toolroute.reason': 'order',
      'toolroute.rule': 'commit.order',
      'toolroute.blocked': strictMode,
    };

    it('puts one event on the active span, and counts', async () => {
      const { getSpanEvents, getDataPoints } = registerSdk();
      const router = await runInSpan((span) => createScenario()().finally(() => span.end()));
      expect(getSpanEvents().map(({ span, attributes }) => [span.name, attributes])).toEqual([
        [
          'route',
          {
            ...labels,
            'toolroute.legal_next': ['review'],
            'toolroute.version': router.routerVersion,
            'toolroute.run_id': 'run-1',
            'gen_ai.tool.name': 'commit',
            'gen_ai.tool.call.id': 'call-1',
          },
        ],
      ]);
      expect(await getDataPoints('toolroute.violations')).toEqual([{ attributes: labels, value: 1 }]);
      expect(await getDataPoints('toolroute.calls')).toEqual(
        ['search', 'commit'].map((tool) => ({
          attributes: { 'toolroute.router': 'coder', 'toolroute.next': tool },
          value: 1,
        })),
      );
    });

    it('emits one log event with the trace id when the trace is not sampled', async () => {
      const { getSpanEvents, getLogRecords } = registerSdk({ sampler: new AlwaysOffSampler() });
      const { traceId } = await runInSpan((span) => createScenario()().then(() => span.spanContext()));
      expect(getSpanEvents()).toEqual([]);
      expect(getLogRecords()).toMatchObject([{ eventName: EVENT, severityNumber: 13, spanContext: { traceId } }]);
    });

    it("gives the log event the span event's attributes, and no body", async () => {
      const { getSpanEvents, getLogRecords } = registerSdk();
      await createScenario()();
      expect(getLogRecords().map(({ attributes, body }) => [attributes, body])).toEqual([
        [getSpanEvents()[0].attributes, undefined],
      ]);
    });

    it("exports one event when the SDK's telemetry is on", async () => {
      const { getSpanEvents } = registerSdk();
      await createScenario()(
        SDK_MAJOR === 7
          ? { telemetry: { integrations: [new OpenTelemetry()] } }
          : { experimental_telemetry: { isEnabled: true } },
      );
      expect(getSpanEvents()).toHaveLength(1);
      // A blocked call is reported inside the SDK's span for that tool.
      if (strictMode) expect(getSpanEvents()[0].span.name).not.toBe(EVENT);
    });

    it("makes a span in the same trace when the route's has ended", async () => {
      const { getSpanEvents } = registerSdk();
      const traceId = await runInSpan((span) => {
        span.end();
        return createScenario()().then(() => span.spanContext().traceId);
      });
      expect(getSpanEvents().map(({ span }) => [span.name, span.spanContext().traceId])).toEqual([[EVENT, traceId]]);
    });

    it('makes a span with no context manager', async () => {
      const { getSpanEvents } = registerSdk({ contextManager: false });
      await runInSpan((span) => createScenario()().finally(() => span.end()));
      expect(getSpanEvents().map(({ span }) => span.name)).toEqual([EVENT]);
    });

    it('works with no provider, and finds one that is registered after the router was built', async () => {
      const [before, after] = [createScenario(), createScenario()];
      await before();
      const { getSpanEvents, getDataPoints } = registerSdk();
      await after();
      expect(getSpanEvents()).toHaveLength(1);
      expect(await getDataPoints('toolroute.violations')).toEqual([{ attributes: labels, value: 1 }]);
    });

    it('continues when the providers throw', async () => {
      const throwError = () => {
        throw new Error('broken');
      };
      metrics.setGlobalMeterProvider({ getMeter: throwError });
      logs.setGlobalLoggerProvider({ getLogger: throwError });
      // Only for this package: the SDK asks for tracers too.
      const workingProvider = new TracerProvider({});
      trace.setGlobalTracerProvider({
        getTracer: (name) => (name === 'toolroute' ? throwError() : workingProvider.getTracer(name)),
      });
      await createScenario()();
    });
  });

  it.each([
    ['a timeout', () => Promise.reject(new DOMException('No response.', 'TimeoutError')), 1],
    ['a success', () => 'charged', 0],
  ])('counts calls in doubt after %s', async (_, execute, expectedCount) => {
    const { getDataPoints } = registerSdk();
    const { router } = buildRouter({ charge: { anytime: true, maxCalls: 1, execute } });
    await loops[loop]({ model: createScriptedModel(['charge']), prompt: 'go', tools: router.createRun().tools });
    const attributes = { 'toolroute.router': 'default', 'toolroute.next': 'charge' };
    expect(await getDataPoints('toolroute.calls_in_doubt')).toEqual(
      expectedCount ? [{ attributes, value: expectedCount }] : [],
    );
  });

  it('counts a client-side call once, and labels the start', async () => {
    const { getSpanEvents, getDataPoints } = registerSdk();
    const { router } = buildRouter({ ...PIPELINE, commit: { nextAllowed: [], execute: undefined } });
    await loops[loop]({ model: createScriptedModel(['commit']), prompt: 'go', tools: router.tools });
    expect(getSpanEvents()[0].attributes).toMatchObject({ 'toolroute.prev': '<start>', 'toolroute.router': 'default' });
    expect(getSpanEvents()[0].attributes).not.toHaveProperty(['toolroute.run_id']);
    expect(await getDataPoints('toolroute.calls')).toMatchObject([{ value: 1 }]);
  });
});
