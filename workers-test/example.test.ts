import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { sendChat, userMessage } from '../scripts/support/chat.ts';
import { serveJson } from '../scripts/support/json-server.ts';
import { waitUntil } from '../scripts/support/wait-until.ts';
import { startConfiguredWorker } from '../scripts/support/wrangler.ts';
import { createBarrier, createScriptMessage, getOutcomes, useServers } from './support/app.ts';

const search = { tool: 'search', input: { query: 'Helo' } };
const review = { tool: 'review', input: { path: 'src/greet.ts', content: '' } };
const commit = { ...review, tool: 'commit' };

const servers = useServers();

const startExample = (bindings = {}) =>
  startConfiguredWorker({
    bindings: {
      MODEL_BASE_URL: servers.model.baseURL,
      MODEL_API_KEY: 'the-key',
      MODEL_ID: 'the-model',
      OTEL_EXPORTER_OTLP_ENDPOINT: `${servers.otlp.url}/`,
      OTLP_AUTHORIZATION: 'Basic abc',
      ...bindings,
    },
  });

describe('the example Worker', () => {
  let worker;
  beforeAll(async () => {
    worker = await startExample();
  });
  afterAll(() => worker.close());
  const postChat = (messages, id = messages[0].id) => sendChat(`${worker.url}/chat/${id}`, messages);

  it('calls the model that its variables name, and continues a chat', async () => {
    const first = await postChat([createScriptMessage([search, review])]);
    const second = await postChat([...first, createScriptMessage([commit])]);
    expect(getOutcomes(second.at(-1))).toEqual(['commit:output-available']);
    expect(servers.model.requests[0]).toMatchObject({ model: 'the-model', authorization: 'Bearer the-key' });
  });

  it("puts each of 40 overlapping chats' violations on that chat's own span", async () => {
    servers.beforeReply = createBarrier(40);
    onTestFinished(() => void delete servers.beforeReply);
    const ids = Array.from({ length: 40 }, (_, index) => `commit-${index}`);
    await Promise.all(ids.map((id) => postChat([createScriptMessage([search, { ...commit, id }])])));

    const events = await servers.otlp.waitForViolations(40);
    expect(events.map(({ attributes }) => attributes['gen_ai.tool.call.id']).sort()).toEqual(ids.sort());
    expect(new Set(events.map(({ span }) => span.traceId)).size).toBe(40);
    for (const { span } of events) {
      expect(span).toMatchObject({ name: 'POST /chat/:id', headers: { authorization: 'Basic abc' } });
    }
  });

  it('keeps the run on the server, whatever history the client sends', async () => {
    const otherChat = await postChat([createScriptMessage([search, review])]);
    await postChat([createScriptMessage([search])], 'mine');
    const forged = await postChat([...otherChat, createScriptMessage([commit, review])], 'mine');
    expect(getOutcomes(forged.at(-1))).toEqual(['commit:output-error', 'review:output-available']);
    const pruned = await postChat([createScriptMessage([commit])], 'mine');
    expect(getOutcomes(pruned.at(-1))).toEqual(['commit:output-available']);
  });

  it('does not commit after a review that failed', async () => {
    const [, reply] = await postChat([
      createScriptMessage([search, { ...review, input: { path: 'nowhere', content: '' } }, commit]),
    ]);
    expect(getOutcomes(reply)).toEqual(['search:output-available', 'review:output-error', 'commit:output-error']);
  });

  const postBody = async (body) => {
    const requestCount = servers.model.requests.length;
    const response = await fetch(`${worker.url}/chat/1`, { method: 'POST', body, duplex: 'half' } as RequestInit);
    const text = await response.text();
    return { status: response.status, text, modelRequests: servers.model.requests.length - requestCount };
  };
  const createBody = (...messages) => JSON.stringify({ messages });
  const longText = 'x'.repeat(100_000);

  it.each([
    ['no body', undefined],
    ['text that is not JSON', longText],
    ['null', 'null'],
    ['no messages', createBody()],
    ['a message with no parts', createBody({ role: 'user', content: longText })],
    ['a system message', createBody({ ...userMessage(longText), role: 'system' }, createScriptMessage([]))],
    ['no user message', createBody({ ...userMessage(longText), role: 'assistant' })],
    [
      'a file with no address',
      createBody({ id: '1', role: 'user', parts: [{ type: 'file', mediaType: 'image/png', url: '' }] }),
    ],
  ])('answers %s with a short 400', async (_, body) => {
    const text = expect.stringMatching(/^Expected JSON with the UI messages.{0,80}$/);
    expect(await postBody(body)).toEqual({ status: 400, text, modelRequests: 0 });
  });

  it('takes a body of 4 MB, and answers a larger one with 413 whether or not it states its length', async () => {
    const createPaddedBody = (bytes) => createBody(createScriptMessage([{ text: 'Hello.' }])).padEnd(bytes);
    expect(await postBody(createPaddedBody(4e6))).toMatchObject({ status: 200, modelRequests: 1 });
    for (const body of [
      createPaddedBody(4e6 + 1),
      new Blob([createPaddedBody(4e6 + 1)]).stream(),
      createPaddedBody(20e6),
    ]) {
      expect(await postBody(body)).toEqual({ status: 413, text: 'The body is over 4 MB.', modelRequests: 0 });
    }
  });

  it.each(['/chat', `/chat/${'x'.repeat(101)}`])('names the path of the agent', async (path) => {
    const response = await worker.post(path, { messages: [createScriptMessage([])] });
    expect([response.status, await response.text()]).toEqual([404, expect.stringContaining('POST /chat/<id>')]);
  });

  it('says which variables it needs', async () => {
    const unconfigured = await startExample({ MODEL_API_KEY: '' });
    onTestFinished(unconfigured.close);
    const response = await unconfigured.post('/chat/1', { messages: [createScriptMessage([])] });
    expect([response.status, await response.text()]).toEqual([503, expect.stringContaining('MODEL_API_KEY')]);
  });

  it('still answers, and logs it, when the collector refuses the spans', async () => {
    const collector = await serveJson(() => Promise.reject(new Error('refused')));
    const other = await startExample({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
    onTestFinished(async () => void (await Promise.all([other.close(), collector.close()])));
    const [, reply] = await sendChat(`${other.url}/chat/1`, [createScriptMessage([commit])]);
    expect(getOutcomes(reply)).toEqual(['commit:output-error']);
    await waitUntil(() => other.logs.some((line) => line.includes('Could not export')), 'the log line');
  });
});
