import sdk from 'ai/package.json' with { type: 'json' };
import { afterEach, describe, expect, it } from 'vitest';
import own from '../package.json' with { type: 'json' };
import { sendChat } from '../scripts/support/chat.ts';
import { waitUntil } from '../scripts/support/wait-until.ts';
import {
  createBarrier,
  createScriptMessage,
  formatVerdicts,
  getOutcomes,
  getToolParts,
  useApp,
  useServers,
} from './support/app.ts';
import { HOSTS } from './support/hosts.ts';

const VERSION = `toolroute@${own.version}+ai-sdk@${sdk.version}`;
const LINE = `ToolRouteViolation: 'commit' called after 'search'; legal next: [review] (${VERSION})`;
const NOTICE =
  '[ToolRoute] Edge runtime detected. console.warn may be suppressed; pipe runtime logs to capture violations.';

const servers = useServers();
afterEach(() => {
  servers.beforeReply = undefined;
});

describe.each(HOSTS)('$name', (host) => {
  const app = useApp(host, servers);

  // First, since under nodejs_als the scope has to be ready for an isolate's first chat.
  const commitInScope = () =>
    sendChat('/resumed/scopedWithState', [createScriptMessage([{ tool: 'commit', id: 'scoped' }])], app.fetch);

  if (host.scopes === 'none') {
    it('stops the stream, and reports the cause, for router.tools in a scope with a state', async () => {
      const error = await commitInScope().then(
        () => undefined,
        (error) => error,
      );
      expect(error).toBeDefined();
      // workerd logs the error of a response's stream, and the VM passes it to the reader.
      await waitUntil(() => [error, ...app.logs].join().includes('no AsyncLocalStorage'), 'the cause');
      expect((await app.describe()).ran).not.toContain('scoped');
    });
  } else {
    it("keeps a scope's run for a stream that is read after the scope has returned", async () => {
      expect(getOutcomes((await commitInScope())[1])).toEqual(['commit:output-available']);
    });
  }

  it('resumes from a snapshot through run.tools', async () => {
    const { reply } = await app.chat('/resumed/runToolsWithState', [createScriptMessage(['commit', 'commit'])]);
    expect(getOutcomes(reply)).toEqual(['commit:output-available', 'commit:output-error']);
  });

  it('still serves unscoped calls after scopes with a state have used their runs', async () => {
    await app.chat('/pipeline/runToolsWithState', [createScriptMessage(['commit'])]);
    const { reply } = await app.chat('/pipeline/afterStatus', [createScriptMessage(['search'])]);
    expect(getOutcomes(reply)).toEqual(['search:output-available']);
  });

  it('reports its runtime and both versions', async () => {
    expect(await app.describe()).toMatchObject({
      runtime: host.runtime,
      routerVersion: VERSION,
      hasGetBuiltinModule: host.scopes === 'builtin',
    });
  });

  it.each([
    ['pipeline', true],
    ['lenient', false],
  ])('sends a violation of the %s router to the console and by OTLP', async (router, blocked) => {
    const id = `${host.name} ${router}`;
    const countLogLines = () => app.logs.filter((line) => line === LINE).length;
    const listViolationEvents = () =>
      servers.otlp.violations.filter(({ attributes }) => attributes['gen_ai.tool.call.id'] === id);
    const linesBefore = countLogLines();

    const { reply, ran } = await app.chat(`/${router}/unscoped`, [
      createScriptMessage(['search', { tool: 'commit', id }]),
    ]);
    await waitUntil(() => listViolationEvents().length && countLogLines() > linesBefore, 'the line and the event');

    expect(ran.includes(id)).toBe(!blocked);
    expect(getToolParts(reply)[1].errorText).toBe(blocked ? LINE : undefined);
    expect(countLogLines()).toBe(linesBefore + 1);
    expect(listViolationEvents().map(({ attributes }) => attributes)).toEqual([
      {
        'toolroute.router': router,
        'toolroute.prev': 'search',
        'toolroute.next': 'commit',
        'toolroute.legal_next': ['review'],
        'toolroute.reason': 'order',
        'toolroute.rule': 'commit.order',
        'toolroute.blocked': blocked,
        'toolroute.version': VERSION,
        'gen_ai.tool.name': 'commit',
        'gen_ai.tool.call.id': id,
      },
    ]);
  });

  it('streams a refusal to the client while the model is still responding', async () => {
    const { promise, resolve } = Promise.withResolvers<void>();
    servers.beforeReply = (step) => step === 2 && promise;
    const body = JSON.stringify({ messages: [createScriptMessage(['search', 'commit', { text: 'Sorry.' }])] });
    const response = await app.fetch('/pipeline/scoped', { method: 'POST', body });

    let text = '';
    for await (const chunk of response.body) {
      text += new TextDecoder().decode(chunk);
      if (text.includes(LINE)) resolve();
    }
    expect(text).toContain('Sorry.');
  });

  it('gives 56 overlapping chats, half of them with illegal calls, each its own verdicts', async () => {
    const bindingModes = ['unscoped', 'scoped', 'runTools', 'createRun', 'guide', 'runGuide', 'agent'];
    // At each step some chats are allowed the very tool that others are refused. `!` marks an illegal call.
    const plans = [
      ['search', 'review', 'commit'],
      ['search', '!commit', 'review'],
      ['review', 'commit'],
      ['!commit', 'search', '!search'],
    ];
    const chats = bindingModes.flatMap((bindingMode) =>
      [...plans, ...plans].map((plan, chat) => ({
        bindingMode,
        calls: plan.map((call, step) => ({
          tool: call.replace('!', ''),
          id: `${host.name}/${bindingMode}/${chat}/${step}/${call}`,
        })),
      })),
    );
    const inStep = createBarrier(chats.length);
    servers.beforeReply = (step) => step < 3 && inStep(step);

    await Promise.all(
      chats.map(({ bindingMode, calls }) =>
        sendChat(`/pipeline/${bindingMode}`, [createScriptMessage(calls)], app.fetch),
      ),
    );

    const ids = chats.flatMap(({ calls }) => calls.map(({ id }) => id)).sort();
    const filterOwnIds = (seen) => seen.filter((id) => ids.includes(id)).sort();
    const illegal = ids.filter((id) => id.includes('!'));
    const { ran, violations } = await app.describe();
    expect(filterOwnIds(ran)).toEqual(ids.filter((id) => !illegal.includes(id)));
    expect(filterOwnIds(violations.map(({ toolCallId }) => toolCallId))).toEqual(illegal);
    const listExportedIds = () =>
      filterOwnIds(servers.otlp.violations.map(({ attributes }) => attributes['gen_ai.tool.call.id']));
    await waitUntil(() => listExportedIds().length >= illegal.length, 'the events');
    expect(listExportedIds()).toEqual(illegal);
  });

  it('unlocks nothing by a failure or by a call of the same step', async () => {
    const script = [
      'search',
      { tool: 'review', input: { fail: true } },
      'commit',
      ['review', 'commit'],
      ['commit', 'commit'],
    ];
    const { ran, violations } = await app.chat('/pipeline/unscoped', [createScriptMessage(script)]);
    expect(formatVerdicts(violations)).toEqual(['commit:order', 'commit:order', 'commit:parallel']);
    expect(ran).toHaveLength(4);
  });

  it('applies every kind of rule', async () => {
    const createCall = (tool, input, verdict?) => ({ tool, input, verdict });
    const script = [
      createCall('by_email', { output: 'unknown' }),
      createCall('lookup', { id: 'a' }, 'requires'),
      createCall('by_zip', {}),
      createCall('lookup', { id: 'p', output: 'pending' }),
      createCall('refund', { id: 'p' }, 'order'),
      createCall('lookup', { id: 'a' }),
      createCall('refund', { id: 'b' }, 'requires'),
      createCall('refund', { id: 'a' }),
      createCall('refund', { id: 'a' }, 'notAfter'),
      createCall('coupon', {}),
      createCall('coupon', {}, 'maxCalls'),
    ];
    const { ran, violations } = await app.chat('/support/finished', [createScriptMessage(script)]);
    const refused = script.filter(({ verdict }) => verdict).map(({ tool, verdict }) => `${tool}:${verdict}`);
    expect(formatVerdicts(violations)).toEqual([...refused, 'survey:incomplete']);
    expect(ran).toHaveLength(script.length - refused.length);
  });

  it('sends the model only the legal tools under guide()', async () => {
    const from = servers.model.requests.length;
    const { reply, violations } = await app.chat('/pipeline/guide', [
      createScriptMessage(['search', 'commit', 'review', 'commit']),
    ]);
    const sentTools = servers.model.requests.slice(from).map(({ tools }) => tools.map((tool) => tool.function.name));
    expect(sentTools.slice(0, 4)).toEqual([['search', 'review'], ['review'], ['review'], ['commit']]);
    expect(formatVerdicts(violations)).toEqual(['commit:order']);
    expect(reply.parts.at(-1)).toMatchObject({ text: 'done' });
  });

  it('has printed the edge notice once, for five routers and all those requests', async () => {
    await waitUntil(() => app.logs.includes(NOTICE), 'the notice');
    expect(app.logs.filter((line) => line === NOTICE)).toHaveLength(1);
  });

  it('prints no notice for a router with a warn sink', async ({ onTestFinished }) => {
    const isolate = await host.start('own-sink');
    onTestFinished(async () => void (await isolate.close()));
    await isolate.fetch('/');
    await waitUntil(() => isolate.logs.length, "the sink's line");
    expect(isolate.logs).toEqual([expect.stringMatching(/^sink: ToolRouteViolation: 'close' called after <start>/)]);
  });
});
