import { describe, expect, it } from 'vitest';
import { lookup, openChat, refund } from '../../test/stores/chat.js';
import { serveChatRequest } from '../../test/stores/serve.js';
import { REFUNDS } from '../../test/support/routers.js';
import { createUserMessage } from '../../test/support/sdk.js';
import { usePostgres, useRedis } from './hosts.js';

const STALL_MS = 12_000;

describe.each([
  ['Redis', useRedis],
  ['Postgres', usePostgres],
])('%s', (_, useHost) => {
  const host = useHost();

  /** A write that failed is retried in the background. */
  const waitForNoOpenCalls = (id) =>
    expect.poll(async () => (await host.store.load(id)).snapshot.open, { timeout: 60_000 }).toEqual([]);

  it('runs or cleanly fails each of 200 concurrent requests', async () => {
    const chat = openChat(host, REFUNDS);
    const orders = Array.from({ length: 200 }, (_, index) => `${index}`);
    const replies = await Promise.all(orders.map((order) => chat.send([lookup(order), refund(order)])));
    const refunded = replies.map(({ results }) => results.includes('refund done'));
    expect(chat.count('refund')).toBe(refunded.filter(Boolean).length);
    for (const { errors, results } of replies) {
      if (results.length < 2) expect(errors[0]).toMatch(/store could not/);
    }
    await waitForNoOpenCalls(chat.id);

    // Exactly the refunds that did not run are still allowed.
    const again = await chat.turn([orders.map((order) => lookup(order)), orders.map((order) => refund(order))]);
    expect(again.verdicts).toEqual(refunded.filter(Boolean).map(() => 'refund:notAfter'));
    expect(chat.count('refund')).toBe(200);
  });

  it('does not block a refund that never ran because its reservation stalled', async () => {
    let stall;
    const stalling = {
      load: host.store.load,
      async save(...args) {
        stall ??= await host.database.stall(STALL_MS);
        return host.store.save(...args);
      },
    };
    const chat = openChat(host, REFUNDS);
    await chat.turn([lookup()]);
    const request = { id: chat.id, tools: REFUNDS, script: [refund()], messages: [createUserMessage('hello')] };
    const reply = await serveChatRequest(stalling, request, async (tool) => chat.ran.push(tool));
    expect([chat.ran, reply.errors]).toEqual([['lookup'], [expect.stringMatching(/store could not/)]]);

    await stall.ended;
    // The reservation arrives late, as the third write.
    await expect.poll(async () => (await host.store.load(chat.id)).revision).toBeGreaterThan(2);
    await waitForNoOpenCalls(chat.id);
    expect((await chat.turn([refund(), refund()])).verdicts).toEqual(['refund:notAfter']);
    expect(chat.ran).toEqual(['lookup', 'refund']);
  });
});
