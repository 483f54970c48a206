import { randomUUID } from 'node:crypto';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import * as toolroute from '../../src/index.js';
import { createScriptedModel } from '../support/model.js';
import { createUserMessage, loops } from '../support/sdk.js';
import { answerApprovals } from './chat.js';
import MESSAGES from './fixtures/messages-v2.json' with { type: 'json' };
import { createFixtureRouter, LONG_ORDER_ID } from './format-2-policy.js';

// The fixtures named *-v2.json are what 0.2 (commit f73239a) wrote to a real Postgres, Redis and Durable Object, and to
// a chat's messages. They are never regenerated. messages-v2.json lists the calls; each order is named for its outcome.
// Before them the run recorded the user messages 'message-1' and 'message-2'. After them another request started a
// refund of 'running', which never ended.

const HOUR_MS = 3_600_000;

export const createCall = (tool, input = {}) => ({ tool, input });
export const callEach = (tool, ...orderIds) => orderIds.map((orderId) => createCall(tool, { orderId }));

/** Serves one request, and gives each call's outcome: 'ran', 'undecidable' or the reason of its violation. */
export async function serveRequest(runOptions, script, messages: unknown[] = [createUserMessage('hello')]) {
  const outcomes: string[] = [];
  const router = createFixtureRouter(toolroute, () => outcomes.push('ran'), {
    onViolation: ({ reason }) => outcomes.push(reason),
    warn: (line) => line.includes("that the messages don't have") && outcomes.push('undecidable'),
  });
  await loops.generateText({ model: createScriptedModel(script), messages, tools: router.createRun(runOptions).tools });
  return outcomes;
}

/**
 * @param putRow Puts the store's row under an id.
 * @param snapshot The snapshot in that row.
 * @param keepsLeases Whether a stored running call is still running when it is loaded.
 */
export function defineFormat2Suite({ store, putRow, snapshot, keepsLeases = true }) {
  const writtenAt = snapshot.open.at(-1).time;

  describe.each([
    ['as it is', []],
    ['once it has been written again', [createCall('draft')]],
  ])('a row that 0.2 wrote, %s', (_, earlierCalls) => {
    let id;
    const serve = (script, messages?) => serveRequest({ id, store }, script, messages);

    async function openRun() {
      const run = createFixtureRouter(toolroute, () => {}).createRun({ id, store });
      await run.ready;
      return run;
    }

    beforeEach(async () => {
      vi.setSystemTime(writtenAt + 1000);
      id = randomUUID();
      await putRow(id);
      await serve(earlierCalls);
      expect((await store.load(id)).snapshot.version).toBe(earlierCalls.length ? 3 : 2);
    });
    afterEach(() => void vi.useRealTimers());

    it('keeps the position', async () => {
      expect(await serve(['review', 'search', 'commit'])).toEqual(['order', 'order', 'ran']);
    });

    it('keeps the facts', async () => {
      const script = callEach('cancel', 'refunded', 'unknown', 'fresh', 'hidden');
      expect(await serve(script)).toEqual(['check', 'check', 'ran', 'ran']);
    });

    it('keeps the bound values of inputs and outputs', async () => {
      const refunds = callEach('refund', 'refunded', 'unknown', 'fresh', '日本語 "\u0000\ud800');
      expect(await serve(refunds)).toEqual(['notAfter', 'requires', 'ran', 'ran']);
      const publications = ['draft-2', 'draft-1'].map((draftId) => createCall('publish', { draftId }));
      expect(await serve(publications)).toEqual(['requires', 'ran']);
    });

    it('keeps a bound value of 405 characters, to its last one', async () => {
      const script = [...callEach('refund', LONG_ORDER_ID), ...callEach('receipt', LONG_ORDER_ID, `${LONG_ORDER_ID}0`)];
      expect(await serve(script)).toEqual(['notAfter', 'ran', 'requires']);
    });

    it('keeps a sum, with the call that threw', async () => {
      expect(await serve([29.71, 29.7].map((amount) => createCall('credit', { amount })))).toEqual(['limit', 'ran']);
    });

    it('keeps a window, which ends on time', async () => {
      expect(await serve(['email', 'email'])).toEqual(['ran', 'limit']);
      vi.setSystemTime(writtenAt + HOUR_MS + 500);
      expect(await serve(['email', 'email'])).toEqual(['ran', 'limit']);
    });

    it('keeps a failure, which unlocks nothing', async () => {
      expect(await serve(['e2e', 'unit'].map((suite) => createCall('deploy', { suite })))).toEqual(['requires', 'ran']);
    });

    it.each([
      ['threw', 'notAfter'],
      ['cut-short', 'notAfter'],
      ['running', keepsLeases ? 'parallel' : 'notAfter'],
    ])("keeps the refund of '%s', which restricts any input and unlocks nothing", async (orderId, reason) => {
      const script = [createCall('refund', { orderId, reason: 'another' }), createCall('receipt', { orderId })];
      expect(await serve(script)).toEqual([reason, 'requires']);
    });

    it('lists the calls in doubt, and resolves them', async () => {
      vi.setSystemTime(writtenAt + HOUR_MS);
      const run = await openRun();
      expect(run.inDoubt.map(({ tool }) => tool)).toEqual(['refund', 'refund', 'credit', 'charge', 'refund']);
      const [threw, aborted] = run.inDoubt;
      await run.resolve(threw, 'failed');
      await run.resolve(aborted, 'succeeded');
      const script = [...callEach('refund', 'threw', 'running'), ...callEach('receipt', 'cut-short')];
      expect(await serve(script)).toEqual(['ran', 'notAfter', 'ran']);
    });

    it('runs the call that waited for approval, once', async () => {
      const approved = answerApprovals(MESSAGES);
      expect(await serve([createCall('confirmTransfer', { amount: 60 })], approved)).toEqual(['ran', 'ran']);
      expect(await serve([], approved)).not.toContain('ran');
    });

    it('refuses the approval of a call whose input was changed', async () => {
      const changed = JSON.parse(JSON.stringify(MESSAGES).replace('"amount":60', '"amount":900'));
      expect(await serve([], answerApprovals(changed))).toEqual(['approval']);
    });

    it('distinguishes a new user message from the last one', async () => {
      expect(await serve(['comment'])).toEqual(['limit']);
      expect(await serve(['comment'], [createUserMessage('again')])).toEqual(['ran']);
    });

    it('distinguishes a new message id from a recorded one', async () => {
      await (await openRun()).userMessage('message-1');
      expect(await serve(['comment'])).toEqual(['limit']);
      await (await openRun()).userMessage('message-3');
      expect(await serve(['comment'])).toEqual(['ran']);
    });
  });
}
