import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { redisStore } from '../../src/redis.js';
import { lookup, openChat, refund } from '../../test/stores/chat.js';
import { createScriptedModel } from '../../test/support/model.js';
import { buildRouter, REFUNDS } from '../../test/support/routers.js';
import { createUserMessage, loops } from '../../test/support/sdk.js';
import { usePostgres, useRedis } from './hosts.js';

const waitForDisconnectLog = (host) =>
  expect.poll(host.getStderr, { timeout: 30_000 }).toContain("[ToolRoute] The store's connection failed: ");

/** Resolves once a request reaches the database again. */
const waitForReconnection = (host) =>
  expect
    .poll(async () => (await openChat(host, REFUNDS).turn([lookup()])).results, { timeout: 60_000 })
    .toEqual(['lookup done']);

describe.each(['redis', 'redis, a pool', 'ioredis'])('a process with %s and no error listener', (client) => {
  const host = useRedis([client]);

  it('survives a restart of Redis, logs it, and works again', async () => {
    await waitForReconnection(host);
    await host.database.restart(() => waitForDisconnectLog(host));
    await waitForReconnection(host);
  });
});

describe('a Redis with no append-only file', () => {
  const host = useRedis(['redis'], []);

  it.each([
    ['notAfter', false, REFUNDS.refund],
    ['notAfter', true, REFUNDS.refund],
    ['once', false, { anytime: true, once: 'orderId' }],
  ])('repeats no refund under %s after a crash back to an older copy, guided: %s', async (reason, guided, rules) => {
    const { admin, restart } = host.database;
    const store = redisStore(admin, { allowDataLoss: true });
    const [id, orderId] = [randomUUID(), randomUUID()];
    const { router, ran, verdicts } = buildRouter({ ...REFUNDS, refund: rules });
    async function serveRequest(script, messages) {
      const run = router.createRun({ id, store });
      const settings = guided ? run.guide() : { tools: run.tools };
      const reply = await loops.generateText({ model: createScriptedModel(script), messages, ...settings });
      return [...messages, ...reply.messages];
    }

    const history = await serveRequest([lookup(orderId)], [createUserMessage('hello')]);
    await admin.sendCommand(['SAVE']);
    const olderCopy = await store.load(id);
    const historyWithRefund = await serveRequest(
      [{ ...refund(orderId), id: 'first' }],
      [...history, createUserMessage('refund it')],
    );
    await restart();
    await expect.poll(() => store.load(id), { timeout: 30_000 }).toEqual(olderCopy);

    await serveRequest([refund(orderId)], [...historyWithRefund, createUserMessage('again')]);
    await serveRequest([refund(orderId)], [createUserMessage('with no history')]);
    expect([ran, verdicts()]).toEqual([['lookup', 'refund'], Array(2).fill(`refund:${reason}`)]);
  });

  it.each([false, true])(
    'repeats no refund that the history shows after it restarts empty, guided: %s',
    async (guided) => {
      const chat = openChat(host, REFUNDS, { guided });
      const { history } = await chat.turn([lookup(), refund()]);
      await host.database.restart();
      await waitForReconnection(host);
      expect(await host.readRawRow(chat.id)).toEqual({});

      const reply = await chat.turn([lookup(), refund()], { messages: [...history, createUserMessage('again')] });
      // The store has it from then on, whatever the history shows.
      const later = await chat.turn([refund()], { messages: [createUserMessage('once more')] });
      expect([reply.verdicts, later.verdicts]).toEqual([['refund:notAfter'], ['refund:notAfter']]);
      expect(chat.ran).toEqual(['lookup', 'refund', 'lookup']);
    },
  );
});

describe.each(['pg, a pool', 'postgres', 'neon', 'neon, a pool'])('a process with %s and no listener', (client) => {
  const host = usePostgres([client]);

  it('runs nothing while Postgres is down, and has its runs once it is back', async () => {
    const chat = openChat(host, REFUNDS);
    await chat.turn([lookup(), lookup('B'), refund()]);
    await host.database.restart(async () => {
      // A pool emits its error only for an idle connection, so no request may take that connection first.
      if (client.endsWith('a pool')) await waitForDisconnectLog(host);
      expect((await chat.turn([refund('B')])).errors).toEqual([expect.stringMatching(/store could not/)]);
    });
    await waitForReconnection(host);
    const reply = await chat.turn([refund(), refund('B')]);
    expect([reply.verdicts, chat.count('refund')]).toEqual([['refund:notAfter'], 2]);
  });
});

describe("a process with pg's Client, which never connects again", () => {
  const host = usePostgres(['pg, a client']);

  it('survives a restart of Postgres, logs it, and runs nothing', async () => {
    await waitForReconnection(host);
    await host.database.restart(() => waitForDisconnectLog(host));
    const chat = openChat(host, REFUNDS);
    const { faults } = await chat.turn([lookup()]);
    expect([chat.ran, faults[0]]).toEqual([[], expect.stringContaining('encountered a connection error')]);
  });
});
