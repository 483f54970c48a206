import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { TracerProvider } from '@opentelemetry/sdk-trace';
import { generateText } from 'ai';
import type { ToolRouteViolation } from '../../dist/core.js';
import { createCoreRunner } from '../support/core.ts';
import { createRequestBody, describeTurns } from '../support/history.ts';
import { createScriptedModel } from '../support/model.ts';
import { createShopRouter, FORMAT } from '../support/sdk.ts';
import { createShopPolicy, LEGAL_CALLS, OUT_OF_ORDER_CALLS } from '../support/shop.ts';
import { createCostReport, createCostRow, formatKilobytes, type Report, type Row } from '../support/table.ts';
import { type Batch, repeat, timeVariants } from '../support/timing.ts';
import { verifyVariant } from '../support/verify.ts';

const VIOLATION_COUNT = 200;

class Reader extends MetricReader {
  protected override async onForceFlush(): Promise<void> {}
  protected override async onShutdown(): Promise<void> {}
}

/** The stock providers, with no exporter. */
async function measureTelemetry(): Promise<Row[]> {
  let spans = 0;
  const reader = new Reader();
  const meters = new MeterProvider({ readers: [reader] });
  const tracers = new TracerProvider({
    spanProcessors: [{ onStart() {}, onEnd: () => void spans++, async forceFlush() {}, async shutdown() {} }],
  });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

  const runCalls = createCoreRunner(createShopPolicy('every'));
  const legal = LEGAL_CALLS.slice(0, OUT_OF_ORDER_CALLS.length);
  const noViolation = repeat(await verifyVariant('The core', runCalls, { legal, illegal: OUT_OF_ORDER_CALLS }));
  const off = repeat(() => runCalls(OUT_OF_ORDER_CALLS));
  const on: Batch = async (count) => {
    metrics.setGlobalMeterProvider(meters);
    trace.setGlobalTracerProvider(tracers);
    await off(count);
    metrics.disable();
    trace.disable();
  };
  const rounds = await timeVariants({ noViolation, off, on }, 2);

  const { scopeMetrics } = (await reader.collect()).resourceMetrics;
  if (!spans || !scopeMetrics.length) throw new Error('OpenTelemetry did not get both spans and counts.');
  return [
    createCostRow('Three calls, one refused', rounds, ['off', 'noViolation'], 'none refused'),
    createCostRow('The same with OpenTelemetry on', rounds, ['on', 'off'], 'off'),
  ];
}

async function measureHeapUsed(): Promise<number> {
  await setImmediate();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
  return process.memoryUsage().heapUsed;
}

/** The heap that is freed when an app releases the violations of finished requests. */
async function measureRetainedHeap(turnCount: number): Promise<Row> {
  const retained: ToolRouteViolation[] = [];
  const router = createShopRouter({ rules: 'every' }, { onViolation: (violation) => void retained.push(violation) });
  const body = createRequestBody(FORMAT, turnCount);
  await repeat(() => {
    const model = createScriptedModel(OUT_OF_ORDER_CALLS.map((call) => [call]));
    return generateText({ model, messages: JSON.parse(body), ...router.guide() });
  })(VIOLATION_COUNT);
  if (retained.length !== VIOLATION_COUNT)
    throw new Error(`${VIOLATION_COUNT} requests had ${retained.length} violations.`);

  await measureHeapUsed();
  const before = await measureHeapUsed();
  retained.length = 0;
  const freedBytes = before - (await measureHeapUsed());
  const work = `Heap retained by a violation, ${describeTurns(turnCount)}`;
  return [work, formatKilobytes(freedBytes / VIOLATION_COUNT), `its request, ${formatKilobytes(body.length)}`, '', ''];
}

export const measure = async (): Promise<Report> =>
  createCostReport([...(await measureTelemetry()), await measureRetainedHeap(0), await measureRetainedHeap(500)], 0);
