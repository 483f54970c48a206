// An app for Prometheus to scrape. A POST of `{ router, prompt }` runs one chat. It prints its port.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAI } from '@ai-sdk/openai';
import { metrics } from '@opentelemetry/api';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { generateText } from 'ai';
import { createRouterFromTools, defineTool } from 'toolroute';
import { z } from 'zod';

const exporter = new PrometheusExporter({ preventServerStart: true });
metrics.setGlobalMeterProvider(new MeterProvider({ readers: [exporter] }));

const body = { inputSchema: z.object({}), execute: () => 'ok' };
const tools = [
  defineTool({ name: 'search', nextAllowed: ['review'], entry: true, ...body }),
  defineTool({ name: 'review', nextAllowed: ['commit'], required: true, ...body }),
  defineTool({ name: 'commit', nextAllowed: [], ...body }),
];
const shop = [
  defineTool({ name: 'lookup', anytime: true, ...body }),
  defineTool({
    name: 'refund',
    anytime: true,
    requires: ['lookup'],
    limits: [{ id: 'refund-once', max: 1, mode: 'warn' }],
    ...body,
  }),
  defineTool({ name: 'email', anytime: true, notAfter: [{ id: 'leak', tool: 'lookup', mode: 'ask' }], ...body }),
];
const payments = [
  defineTool({
    name: 'charge',
    anytime: true,
    maxCalls: 1,
    inputSchema: z.object({}),
    execute() {
      throw new DOMException('The payment provider did not respond.', 'TimeoutError');
    },
  }),
];
const model = createOpenAI({ apiKey: 'unused' }).chat('scripted');

const server = createServer(async (request, response) => {
  if (request.method === 'GET') return exporter.getMetricsRequestHandler(request, response);
  const { router: name, prompt } = await json(request);
  const options = { name, strictMode: name !== 'lenient', warn() {} };
  const run = createRouterFromTools({ shop, payments }[name] ?? tools, options).createRun();
  await generateText({ model, prompt, ...run.guide({ hide: false }) });
  run.finish();
  response.end();
}).listen(0, '127.0.0.1', () => console.log(`Listening on 127.0.0.1:${server.address().port}`));
