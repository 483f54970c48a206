import { AsyncLocalStorage } from 'node:async_hooks';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { memoryStore } from '../stores/memory-store.js';
import { PIPELINE, sleep } from '../support/routers.js';

const EITHER_FIRST = { search: { nextAllowed: [], entry: true }, review: { nextAllowed: [], entry: true } };

afterEach(() => vi.resetModules());

/** Builds a router with a copy of the package that has seen no host but one with these globals. */
async function buildOn(globals) {
  vi.resetModules();
  const { buildRouter } = await import('../support/routers.js');
  for (const [name, value] of Object.entries(globals)) vi.stubGlobal(name, value);
  try {
    return { ...buildRouter(EITHER_FIRST), buildRouter };
  } finally {
    vi.unstubAllGlobals();
    await vi.dynamicImportSettled();
  }
}

describe.each([
  ['a global', { process: undefined, AsyncLocalStorage }],
  ['a built-in module', {}],
  ['an import in workerd', { process: undefined, navigator: { userAgent: 'Cloudflare-Workers' } }],
  ['an import in a workerd that has a process', { process: {}, navigator: { userAgent: 'Cloudflare-Workers' } }],
])('where AsyncLocalStorage is %s', (_, globals) => {
  it('router.tools belong to the enclosing run', async () => {
    const { router } = await buildOn(globals);
    const sendRequest = (tool) =>
      router.run(async (run) => {
        await sleep();
        await router.tools[tool].execute({});
        return run.prev;
      });
    expect(await Promise.all([sendRequest('search'), sendRequest('review')])).toEqual(['search', 'review']);
  });
});

it("finds a router's run through the scopes of routers that were built since it began", async () => {
  const { router, buildRouter } = await buildOn({});
  const prevs = await router.run((outer) =>
    buildRouter(PIPELINE).router.run(async (inner) => {
      await router.tools.search.execute({});
      return [outer.prev, inner.prev];
    }),
  );
  expect(prevs).toEqual(['search', null]);
});

describe.each([
  ['a browser', { process: undefined, document: {} }],
  ['a host with an older process', { process: {} }],
  ['a host without the module', { process: { getBuiltinModule: () => undefined } }],
  ['a host that refuses the module', { process: { getBuiltinModule: () => JSON.parse('{') } }],
])('with no AsyncLocalStorage, as in %s', (_, globals) => {
  const ADVICE = 'This runtime has no AsyncLocalStorage: inside router.run, use run.tools or run.guide().';

  it('isolates runs through run.tools, in a conversation too', async () => {
    const { router } = await buildOn(globals);
    const options = { toolCallId: 'call', messages: [{ role: 'user', content: 'go' }] };
    const sendRequest = (tool) => router.run(async (run) => [await run.tools[tool].execute({}, options), run.prev]);
    expect(await Promise.all([sendRequest('search'), sendRequest('review')])).toEqual([
      ['search done', 'search'],
      ['review done', 'review'],
    ]);
  });

  it('refuses a direct call through router.tools until router.run has ended', async () => {
    const { router, ran } = await buildOn(globals);
    await expect(router.run(() => router.tools.search.execute({}))).rejects.toThrow(ADVICE);
    expect(ran).toEqual([]);
    expect(await router.tools.search.execute({})).toBe('search done');
  });

  it('does not accept messages as a substitute for a store', async () => {
    const { router } = await buildOn(globals);
    const options = { messages: [{ role: 'user', content: 'go' }] };
    const executeSearch = () => router.tools.search.execute({}, options);
    await expect(router.run({ id: 'chat', store: memoryStore() }, executeSearch)).rejects.toThrow(ADVICE);
  });
});
