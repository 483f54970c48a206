import { describe, expect, it } from 'vitest';
import { PIPELINE, REFUNDS } from '../support/routers.js';
import { getOutcomeCounts, type Host, lookup, openChat, refund } from './chat.js';

const EMAILS = { email: { maxCalls: 2 } };

const formatLogLine = (verb, detail) => `[ToolRoute] The store could not ${verb} the run: ${detail}`;

/** What the model reads, which has none of the store's own message. */
const formatModelError = (verb) => `[ToolRoute] The store could not ${verb} the run, so the tool did not run.`;

/** A store that is down, slow, damaged, or leaves it unclear whether it wrote. */
export function defineFaultSuite(host: Host) {
  describe.each([false, true])('a store that fails, guided: %s', (guided) => {
    it.each(['load', 'save'])('runs no body in strict mode when it cannot %s', async (verb) => {
      const chat = openChat(host, PIPELINE, { guided });
      const reply = await chat.turn(['search'], { faults: { [verb]: 'down' } });
      const line = formatLogLine(verb, 'connection refused');
      expect([chat.ran, reply.errors, reply.verdicts]).toEqual([[], [formatModelError(verb)], []]);
      expect(reply.faults).toContain(line);
    });

    it.each(['load', 'save'])('is reported in warn mode when it cannot %s, and the agent continues', async (verb) => {
      const chat = openChat(host, PIPELINE, { guided, strictMode: false });
      const reply = await chat.turn(['search', 'review', 'commit'], { faults: { [verb]: 'down' } });
      expect([chat.ran, reply.errors, reply.verdicts]).toEqual([['search', 'review', 'commit'], [], []]);
      expect(reply.faults).toContain(formatLogLine(verb, 'connection refused'));
    });

    it('is used again once it is back', async () => {
      const chat = openChat(host, PIPELINE, { guided });
      await chat.turn(['search']);
      const faults = { load: { 0: 'down', 1: 'down' }, save: { 0: 'down' } };
      const reply = await chat.turn(['review', 'review', 'review', 'commit'], { faults });
      expect([chat.ran, reply.errors.length, reply.verdicts]).toEqual([['search', 'review', 'commit'], 2, []]);
    });

    it.each([true, false])('never overwrites a damaged value, strict: %s', async (strictMode) => {
      const chat = openChat(host, PIPELINE, { guided, strictMode });
      await host.writeDamagedRow(chat.id);
      const before = await host.readRawRow(chat.id);
      const reply = await chat.turn(['search']);
      expect(chat.ran).toEqual(strictMode ? [] : ['search']);
      expect(reply.faults[0]).toContain(formatLogLine('load', 'Damaged'));
      expect(await host.readRawRow(chat.id)).toEqual(before);
    });
  });

  describe('a write that fails', () => {
    it('times out when the store does not reply', async () => {
      const chat = openChat(host, PIPELINE);
      const [saving, loading] = await Promise.all([
        chat.send(['search'], { faults: { save: { 0: 'hang' } } }),
        chat.send(['search'], { faults: { load: { 0: 'hang', 1: 'down' } } }),
      ]);
      expect([saving.errors, saving.faults]).toEqual([
        [formatModelError('save')],
        [formatLogLine('save', 'timed out after 5000 ms.')],
      ]);
      expect(loading.faults[0]).toBe(formatLogLine('load', 'timed out after 5000 ms.'));
      expect(chat.ran).toEqual([]);
    });

    it('keeps the result, and the limit, when a settle fails', async () => {
      const chat = openChat(host, REFUNDS);
      await chat.turn([lookup()]);
      const reply = await chat.turn([refund()], { faults: { save: { 1: 'down' } } });
      expect([reply.results, reply.faults]).toEqual([['refund done'], [formatLogLine('save', 'connection refused')]]);
      await chat.turn([refund()]);
      expect(chat.count('refund')).toBe(1);
    });

    it.each([
      ['reservation', 'lost', 0],
      ['reservation', 'resent', 0],
      ['settle', 'lost', 1],
      ['settle', 'resent', 1],
    ])('counts a call once when its %s is applied and %s', async (_, fault, saveIndex) => {
      const chat = openChat(host, EMAILS);
      await chat.turn(['email', 'email', 'email', 'email'], {
        faults: { save: { [saveIndex]: fault } },
      });
      expect(chat.count('email')).toBe(2);
      const { snapshot } = await host.store.load(chat.id);
      expect([getOutcomeCounts(snapshot, 'email'), snapshot.open]).toEqual([{ succeeded: 2 }, []]);
    });

    it('counts a call once in warn mode when a write of both its start and its end is applied and lost', async () => {
      const chat = openChat(host, EMAILS, { strictMode: false });
      const reply = await chat.turn(['email', 'email'], {
        faults: { save: { 0: 'down', 1: 'lost' } },
      });
      expect([chat.count('email'), reply.verdicts]).toEqual([2, []]);
    });

    it('releases a call that was refused because the reply to its reservation was lost', async () => {
      const chat = openChat(host, REFUNDS);
      await chat.turn([lookup()]);
      const reply = await chat.turn([refund()], { faults: { save: { 0: 'lost' } } });
      expect([reply.errors, chat.ran]).toEqual([[formatModelError('save')], ['lookup']]);
      // The reservation is released in the background.
      await expect.poll(async () => (await host.store.load(chat.id)).snapshot.open, { timeout: 10_000 }).toEqual([]);
      expect((await chat.turn([refund()])).results).toEqual(['refund done']);
    });
  });
}
