import { describe, expect, it } from 'vitest';
import { PIPELINE, REFUNDS } from '../support/routers.js';
import { type Host, lookup, openChat, refund } from './chat.js';
import { defineConcurrencySuite } from './concurrency-suite.js';
import { defineFaultSuite } from './fault-suite.js';
import { defineHistorySuite } from './history-suite.js';

/** What a run guarantees with any store. Each store's test file runs it on a host of its own. */
export function defineStoreSuite(host: Host) {
  defineHistorySuite(host);
  defineConcurrencySuite(host);
  defineFaultSuite(host);

  describe('the store', () => {
    it('writes only at the revision that it holds', async () => {
      const { id } = openChat(host, {});
      const { load, save } = host.store;
      const snapshot = { text: '"日本語" \\ 🧭 \ud800\n', empty: [], big: Number.MAX_SAFE_INTEGER, small: 0.1 + 0.2 };
      expect([await load(id), await save(id, {}, 1)]).toEqual([undefined, false]);
      expect([await save(id, {}, 0), await save(id, {}, 0), await save(id, {}, 2)]).toEqual([true, false, false]);
      expect([await save(id, snapshot, 1), await load(id)]).toEqual([true, { snapshot, revision: 2 }]);
    });

    it.each([false, true])(
      'is read once a request and written to reserve and to settle a call, guided: %s',
      async (guided) => {
        const chat = openChat(host, PIPELINE, { guided });
        // `guide()` saves the user's message while the model answers.
        const firstWrites = guided ? 5 : 4;
        expect((await chat.turn(['search', 'review'])).counts).toEqual({ load: 1, save: firstWrites });
        expect((await chat.turn(['search'])).counts).toEqual({ load: 1, save: 0 });
        expect((await chat.turn(['commit'])).counts).toEqual({ load: 1, save: 2 });
      },
    );

    it('holds more for a new bound value, and no more for another call', async () => {
      const chat = openChat(host, REFUNDS);
      const getSizeAfter = async (script) => {
        await chat.turn(script);
        // These two lists grow up to a fixed length.
        const { writers, noEffectIds, ...snapshot } = (await host.store.load(chat.id)).snapshot;
        return JSON.stringify(snapshot).replace(/[\d.e-]+/g, '0').length;
      };
      const size = await getSizeAfter([lookup()]);
      // A refusal makes no write, so the last step is a legal call: a step that ended in one may still list it as open.
      expect(await getSizeAfter([...Array(10).fill([lookup(), lookup(), refund('B')]), lookup()])).toBe(size);
      expect(await getSizeAfter([lookup('C')])).toBeGreaterThan(size);
    });

    it('keeps its limits when tools are added, removed and renamed', async () => {
      const chat = openChat(host, { ...PIPELINE, ...REFUNDS });
      await chat.turn([lookup(), refund(), 'search']);
      const renamed = { find: { nextAllowed: ['commit'] }, commit: { nextAllowed: [] } };
      expect((await chat.turn(['find'], { tools: renamed })).results).toEqual(['find done']);
      const reply = await chat.turn([refund(), 'commit'], { tools: { ...REFUNDS, ...renamed } });
      expect([reply.verdicts, reply.results]).toEqual([['refund:notAfter'], ['commit done']]);
    });

    it('refuses a snapshot of a newer format by name, and leaves it', async () => {
      const chat = openChat(host, PIPELINE);
      await host.store.save(chat.id, { version: 4 }, 0);
      const reply = await chat.turn(['search']);
      expect([chat.ran, reply.faults[0]]).toEqual([
        [],
        expect.stringContaining('Snapshot format version 4 is unknown'),
      ]);
      expect(await host.store.load(chat.id)).toEqual({ snapshot: { version: 4 }, revision: 1 });
    });
  });
}
