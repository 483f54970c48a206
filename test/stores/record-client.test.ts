import { afterEach, describe, expect, it, vi } from 'vitest';
import { executeStep } from '../support/direct.js';
import { buildRouter, PIPELINE, sleep } from '../support/routers.js';
import { getOutcomeCounts } from './chat.js';
import { withFaults } from './faults.js';
import { memoryStore } from './memory-store.js';

afterEach(() => vi.useRealTimers());

function createFixture(tools: any = PIPELINE, options = {}) {
  const built = buildRouter(tools, options);
  const memory = memoryStore();
  const open = (faults?, more?) => built.router.createRun({ id: 'chat', store: withFaults(memory, faults), ...more });
  return { ...built, memory, open };
}

describe('a run with a store', () => {
  it('needs an id', () => {
    expect(() => createFixture().open({}, { id: '' })).toThrow('A run with a store needs an id.');
  });

  it('shows what is stored once it is ready, and has no snapshot before', async () => {
    const { open } = createFixture();
    await open().tools.search.execute({});
    const run = open();
    expect(() => run.snapshot()).toThrow('Await `run.ready` first.');
    await run.ready;
    expect([run.prev, run.legalNext()]).toEqual(['search', ['review']]);
  });

  it('starts the calls of one step after one write, and settles them in few more', async () => {
    const memory = memoryStore();
    let writes = 0;
    async function save(id, snapshot, revision) {
      await sleep();
      writes++;
      return memory.save(id, snapshot, revision);
    }
    const startedAfter: number[] = [];
    const { open } = createFixture({ note: { maxCalls: 50, execute: () => startedAfter.push(writes) } });

    await executeStep(open({}, { store: { ...memory, save } }), Array(50).fill('note'));
    expect(startedAfter).toEqual(Array(50).fill(1));
    expect(writes).toBeLessThanOrEqual(3);
    const { snapshot } = await memory.load('chat');
    expect([getOutcomeCounts(snapshot, 'note'), snapshot.open]).toEqual([{ succeeded: 50 }, []]);
  });

  it('rejects ready for a failed load in strict mode alone', async () => {
    await expect(createFixture().open({ load: 'down' }).ready).rejects.toThrow(
      'could not load the run: connection refused',
    );
    await expect(createFixture(PIPELINE, { strictMode: false }).open({ load: 'down' }).ready).resolves.toBeUndefined();
  });

  it.each([
    [{ snapshot: {} }, 'no revision'],
    [{ revision: 1 }, 'Damaged snapshot'],
    ['{"revision":1}', 'no revision'],
  ])('refuses to start from a load that gives %o', async (value, message) => {
    const store = { load: async () => value, save: async () => true };
    await expect(createFixture().open({}, { store }).ready).rejects.toThrow(message);
  });

  it('fails after 64 conflicts in a row, and runs no body', async () => {
    vi.useFakeTimers();
    const { open, ran, warnings } = createFixture();
    const outcome = open({ save: 'conflict' })
      .tools.search.execute({})
      .catch(({ message }) => message);
    await vi.advanceTimersByTimeAsync(64 * 200);
    expect([await outcome, ran]).toEqual([expect.stringContaining('could not save the run'), []]);
    expect(warnings).toEqual([expect.stringContaining('had 64 consecutive compare-and-set conflicts')]);
  });

  it('holds a lease for five minutes by default', async () => {
    const started = Promise.withResolvers<void>();
    const { open } = createFixture({
      ...PIPELINE,
      search: { ...PIPELINE.search, entry: true, execute: () => new Promise(() => started.resolve()) },
    });
    vi.setSystemTime(0);
    open().tools.search.execute({});
    await started.promise;
    const run = open();
    await run.ready;
    vi.setSystemTime(299_999);
    expect(run.legalNext()).toEqual([]);
    vi.setSystemTime(300_000);
    expect(run.legalNext()).toEqual(['search']);
  });

  it('keeps a reservation that was sent twice, when another request has built on it in between', async () => {
    const { open, memory, ran } = createFixture({
      search: { nextAllowed: ['review'], entry: true, maxCalls: 1 },
      review: { nextAllowed: ['review'], entry: true },
    });
    const save = vi.fn(memory.save).mockImplementationOnce(async (...args) => {
      await memory.save(...args);
      await open().tools.review.execute({});
      return memory.save(...args);
    });
    await open({}, { store: { ...memory, save } }).tools.search.execute({});
    const { snapshot } = await memory.load('chat');
    expect([ran, snapshot.open, snapshot.position.prev]).toEqual([['review', 'search'], [], 'review']);
  });

  it('is reset in the store too', async () => {
    const { router, memory, open } = createFixture();
    await open().tools.search.execute({});
    const pending: any[] = [];
    router.run({ id: 'chat', store: memory, waitUntil: (promise) => pending.push(promise) }, () => router.reset());
    await Promise.all(pending);
    const run = open();
    await run.ready;
    expect(run.prev).toBeNull();
  });

  it('streams a generator, and gives the last value of a stream that a plain function returns', async () => {
    async function* streamProgress() {
      yield 'half';
      yield 'all';
    }
    const { open } = createFixture({
      a: { nextAllowed: ['b'], execute: streamProgress },
      b: { nextAllowed: [], execute: () => streamProgress() },
    });
    expect(await Array.fromAsync(open().tools.a.execute({}))).toEqual(['half', 'all']);
    expect(await open().tools.b.execute({})).toBe('all');
  });
});
