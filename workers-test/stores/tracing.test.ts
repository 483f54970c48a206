import { convertV4MiniflareOptions, Miniflare } from 'miniflare';
import { expect, it, onTestFinished } from 'vitest';
import { waitUntil } from '../../scripts/support/wait-until.js';
import { cloudflareTracing, durableObjectStore } from '../../src/cloudflare.js';
import { bundleBuilt } from '../../test/stores/bundle-built.js';

/** A streaming tail Worker, which is how workerd exports its spans. It logs each event. */
const TAIL = `export default {
  tailStream: () => ({ event, spanContext }) => console.log(JSON.stringify({ ...event, within: spanContext.spanId })),
};`;

const createWorkerOptions = (name, contents) => ({
  name,
  compatibilityDate: '2026-12-01',
  modules: [{ type: 'ESModule' as const, path: `${name}.js`, contents }],
});

it("makes a violation a span of workerd's own tracing, under the active one", async () => {
  const script = await bundleBuilt(new URL('traced-worker.ts', import.meta.url));
  const events: any[] = [];
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      host: '127.0.0.1',
      handleStructuredLogs: ({ message }) => message.startsWith('{') && events.push(JSON.parse(message)),
      workers: [{ ...createWorkerOptions('app', script), streamingTails: ['tail'] }, createWorkerOptions('tail', TAIL)],
    }),
  );
  onTestFinished(() => miniflare.dispose());

  expect(await (await fetch(await miniflare.ready)).json()).toEqual(['search']);
  await waitUntil(() => events.some(({ type }) => type === 'outcome'), 'the end of the trace');

  const [chat, span, ...others] = events.filter(({ type }) => type === 'spanOpen');
  expect([chat.name, span.name, span.within, others]).toEqual(['chat', 'toolroute.violation', chat.spanId, []]);
  const inSpan = events.filter(({ within }) => within === span.spanId);
  const attributes = inSpan.filter(({ type }) => type === 'attributes').flatMap(({ info }) => info);
  expect(Object.fromEntries(attributes.map(({ name, value }) => [name, value]))).toEqual({
    'toolroute.router': 'coder',
    'toolroute.prev': 'search',
    'toolroute.next': 'commit',
    'toolroute.legal_next': ['review'],
    'toolroute.reason': 'order',
    'toolroute.rule': 'commit.order',
    'toolroute.blocked': true,
    'toolroute.version': expect.stringMatching(/^toolroute@.+\+ai-sdk@/),
    'toolroute.run_id': 'run-1',
    'gen_ai.tool.name': 'commit',
    'gen_ai.tool.call.id': 'call-1-0',
  });
  expect(inSpan.at(-1).type).toBe('spanClose');
});

it('loads on Node, and names a wrong argument', () => {
  expect(() => cloudflareTracing({} as any)).toThrow("expected `tracing` from 'cloudflare:workers'");
  expect(() => durableObjectStore({} as any)).toThrow('expected the `ctx.storage`');
});
