import { describe, expect, it, vi } from 'vitest';
import { MAX_WRITERS } from '../../src/engine/reduce.js';
import { memoryStore } from '../../src/testing.js';
import { createTestPolicy, runSteps } from './support.js';

/** A store whose next write is applied, followed by `interleave`, and then answered with an error or sent again. */
function loseNextReply(store, interleave, reply: 'error' | 'resend') {
  let isPending = true;
  async function save(...args) {
    if (!isPending) return store.save(...args);
    isPending = false;
    await store.save(...args);
    await interleave();
    if (reply === 'error') throw new Error('connection reset');
    return store.save(...args);
  }
  return { ...store, save };
}

function createFixture(tools) {
  const policy = createTestPolicy(tools);
  const store = memoryStore();
  const writes: unknown[] = [];
  const openRun = (ownStore = store) =>
    policy.createRun({ id: 'chat', store: ownStore, waitUntil: (it) => writes.push(it) });
  return { openRun, store, waitForRetries: () => Promise.all(writes) };
}

describe.each(['error', 'resend'] as const)(
  'a write that is applied, and answered by %s after another request wrote',
  (reply) => {
    it('resets once, so a later refund is not paid again', async () => {
      const { openRun, store, waitForRetries } = createFixture({ refund: { maxCalls: 1 } });
      await runSteps(openRun(), 'refund');
      const refundAgain = async () => expect(await runSteps(openRun(), 'refund')).toBe('ok');
      await openRun(loseNextReply(store, refundAgain, reply))
        .reset()
        .catch(() => {});
      await waitForRetries();
      expect(await runSteps(openRun(), 'refund')).toBe('maxCalls');
    });

    it('counts one user message once', async () => {
      const { openRun, store, waitForRetries } = createFixture({ send: { limits: [{ max: 1, since: ['<user>'] }] } });
      await openRun(loseNextReply(store, () => runSteps(openRun(), 'send'), reply)).userMessage();
      await waitForRetries();
      expect(await runSteps(openRun(), 'send')).toBe('limit');
    });
  },
);

it('does not repeat an unconfirmed write after so many writers that the run no longer names its own', async () => {
  const { openRun, store, waitForRetries } = createFixture({ refund: { maxCalls: 1 }, read: {} });
  async function interleave() {
    await runSteps(openRun(), 'refund');
    for (let index = 0; index <= MAX_WRITERS; index++) await runSteps(openRun(), 'read');
  }
  await expect(openRun(loseNextReply(store, interleave, 'error')).reset()).rejects.toThrow('connection reset');
  await waitForRetries();
  expect(await runSteps(openRun(), 'refund')).toBe('maxCalls');
  expect((await store.load('chat')).snapshot.writers).toHaveLength(MAX_WRITERS);
});

it('evaluates a call again if its start was in a failed write, however many writes the run has missed', async () => {
  const { openRun, store, waitForRetries } = createFixture({ refund: { maxCalls: 1 }, note: { maxCalls: 1000 } });
  const save = vi.fn(store.save).mockRejectedValueOnce(new Error('connection reset'));
  const stale = openRun({ ...store, save });
  await stale.ready;
  await runSteps(openRun(), 'refund', ...Array(MAX_WRITERS).fill('note'));
  expect((await runSteps(stale, ['note', 'refund'])).split('+')[1]).toBe('maxCalls');
  await waitForRetries();
});
