import { expect, it, onTestFinished } from 'vitest';
import { installPacked } from './support/packed.js';
import { addProgram, PEERS } from './support/programs.js';

it.each([
  { api: '1.9.0', sdk: '2', tracing: '@opentelemetry/sdk-trace-base', provider: 'BasicTracerProvider' },
  { api: '1.10.0', sdk: '3', tracing: '@opentelemetry/sdk-trace', provider: 'TracerProvider' },
])('reports each violation once with OpenTelemetry API $api and SDK $sdk', async ({ api, sdk, tracing, provider }) => {
  const hasLogsApi = api !== '1.9.0';
  const project = await installPacked({
    dependencies: [
      ...PEERS.filter((peer) => !peer.startsWith('@opentelemetry/')),
      `@opentelemetry/api@${api}`,
      ...[tracing, '@opentelemetry/sdk-metrics', '@opentelemetry/context-async-hooks'].map((name) => `${name}@${sdk}`),
      ...(hasLogsApi ? [`@opentelemetry/sdk-logs@${sdk}`] : []),
    ],
  });
  onTestFinished(project.remove);

  const program = await addProgram(project, 'e2e/fixtures/telemetry.ts');
  const { stdout } = await project.run('node', [program, tracing, provider]);

  const rule = 'commit.order';
  expect(JSON.parse(stdout)).toEqual({
    events: [true, false].flatMap((blocked) => [
      { span: 'request', event: 'toolroute.violation', rule, blocked },
      { span: 'toolroute.violation', event: 'toolroute.violation', rule, blocked },
    ]),
    logEvents: (hasLogsApi ? [true, true, false, false] : []).map((blocked) => ({
      event: 'toolroute.violation',
      rule,
      blocked,
    })),
    counts: [true, false].map((blocked) => ({ rule, blocked, value: 2 })),
  });
});
