import { describe, expect, it } from 'vitest';
import { PIPELINE, REFUNDS, sleep } from '../support/routers.js';
import { type Host, lookup, openChat, refund } from './chat.js';

const LEASE_MS = 100;

const sendConcurrently = (send) => Promise.all(Array.from({ length: 50 }, (_, index) => send(index)));
const collectField = (replies, field) => replies.flatMap((reply) => reply[field]);

/** Requests that overlap, and requests that never end. */
export function defineConcurrencySuite(host: Host) {
  describe('50 concurrent requests', () => {
    it('make one refund', async () => {
      const chat = openChat(host, REFUNDS);
      await chat.turn([lookup()]);
      const replies = await sendConcurrently(() => chat.send([refund()]));
      expect([chat.count('refund'), collectField(replies, 'verdicts').length, collectField(replies, 'faults')]).toEqual(
        [1, 49, []],
      );
    });

    it('make one commit', async () => {
      const chat = openChat(host, PIPELINE);
      await chat.turn(['search', 'review']);
      const replies = await sendConcurrently(() => chat.send(['commit']));
      expect([chat.count('commit'), collectField(replies, 'verdicts').length, collectField(replies, 'faults')]).toEqual(
        [1, 49, []],
      );
    });

    it('exhaust a limit exactly', async () => {
      const chat = openChat(host, { email: { maxCalls: 7 } });
      await sendConcurrently(() => chat.send(['email']));
      expect(chat.count('email')).toBe(7);
    });

    it('all run when all are legal, and none is lost', async () => {
      const chat = openChat(host, REFUNDS);
      const replies = await sendConcurrently((index) => chat.send([lookup(`${index}`), refund(`${index}`)]));
      expect([chat.count('refund'), collectField(replies, 'errors'), collectField(replies, 'faults')]).toEqual([
        50,
        [],
        [],
      ]);
      const again = await chat.turn([Array.from({ length: 50 }, (_, index) => refund(`${index}`))]);
      expect(again.verdicts).toEqual(Array(50).fill('refund:notAfter'));
    });
  });

  describe('a process killed between reserving and settling', () => {
    it.skipIf(host.expiresLeasesOnRestart)('blocks its step during the lease', async () => {
      const chat = openChat(host, PIPELINE);
      await chat.suspendInTool('review', ['search', 'review']);
      await host.kill();
      const reply = await chat.turn(['review', 'commit']);
      expect(reply.verdicts).toEqual(['review:parallel', 'commit:order']);
      expect(chat.ran).toEqual(['search', 'review']);
    });

    it('unlocks nothing, and lets the conversation continue after the lease', async () => {
      const chat = openChat(host, PIPELINE);
      await chat.turn(['search']);
      await chat.suspendInTool('review', ['review'], { leaseMs: LEASE_MS });
      await host.kill();
      await sleep(2 * LEASE_MS);
      const reply = await chat.turn(['commit', 'review', 'commit']);
      expect(reply.verdicts).toEqual(['commit:order']);
      expect(chat.ran).toEqual(['search', 'review', 'review', 'commit']);
    });

    it.each([
      ['during', 600_000, host.expiresLeasesOnRestart ? 'refund:notAfter' : 'refund:parallel'],
      ['after', LEASE_MS, 'refund:notAfter'],
    ])('leads to no second refund %s the lease', async (_, leaseMs, verdict) => {
      const chat = openChat(host, REFUNDS);
      await chat.turn([[lookup(), lookup('B')]]);
      await chat.suspendInTool('refund', [refund()], { leaseMs });
      await host.kill();
      await sleep(2 * LEASE_MS);
      const reply = await chat.turn([refund(), refund('B')]);
      expect([reply.verdicts, reply.results, chat.count('refund')]).toEqual([[verdict], ['refund done'], 2]);
    });
  });

  describe('a slow request', () => {
    it('counts once, and unlocks, when it ends after its lease', async () => {
      const tools = { email: { maxCalls: 2 }, log: { requires: ['email'] }, ...REFUNDS };
      const chat = openChat(host, tools);
      const slow = await chat.suspendInTool('email', ['email'], { leaseMs: LEASE_MS });
      await sleep(2 * LEASE_MS);
      expect((await chat.send([lookup(), 'log'])).verdicts).toEqual(['log:requires']);
      await slow.finish();
      expect((await chat.turn(['log', 'email', 'email'])).verdicts).toEqual(['email:maxCalls']);
      expect(chat.ran).toEqual(['email', 'lookup', 'log', 'email']);
    });

    it('does not overwrite a run that was deleted and recreated up to the same revision', async () => {
      const chat = openChat(host, REFUNDS);
      await chat.turn([lookup(), lookup('B')]);
      const slow = await chat.suspendInTool('lookup', [lookup()]);
      const { revision } = await host.store.load(chat.id);
      await host.deleteRow(chat.id);
      await chat.send([lookup()]);
      await chat.suspendInTool('refund', [refund()]);
      const recreated = await host.store.load(chat.id);
      if (recreated.revision < revision) await host.store.save(chat.id, recreated.snapshot, recreated.revision);
      expect((await host.store.load(chat.id)).revision).toBe(revision);
      await slow.finish();
      await chat.turn([refund()]);
      expect(chat.count('refund')).toBe(1);
    });
  });
}
