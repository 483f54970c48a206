import { describe, expect, it } from 'vitest';
import { PIPELINE, REFUNDS } from '../support/routers.js';
import { createUserMessage } from '../support/sdk.js';
import { createCallMessage, createResultMessage, type Host, lookup, openChat, refund } from './chat.js';

const TOOLS = {
  ...PIPELINE,
  ...REFUNDS,
  receipt: { anytime: true, requires: [{ tool: 'refund', same: 'orderId' }] },
  email: { anytime: true, maxCalls: 2 },
  confirm: { anytime: true, clientSide: true },
  ship: { anytime: true, requires: [{ tool: 'confirm', same: 'orderId' }] },
};

const receipt = (orderId) => ({ tool: 'receipt', input: { orderId } });
const ship = { tool: 'ship', input: { orderId: 'fresh' } };

/**
 * The rows in fixtures/ are what 0.1 (commit 1bb9069) wrote to a real Redis and a real Durable Object. They are never
 * regenerated. After the message "hello", its run of these tools looked up six orders, sent one email, searched and
 * reviewed. `confirm` was waiting for the client when the server was killed. Each order is named for its refund:
 *
 * - `refunded` succeeded, and `fresh` has none.
 * - `lapsed` outlived its lease before the last write, and `overdue` after it.
 * - `running` has a lease of a thousand years.
 *
 * @param putRow Puts the store's row under an id.
 * @param reasonWhileRunning Why a second refund of `running` is refused.
 */
export function defineFormat1Suite(host: Host, putRow: (id: string) => Promise<unknown>, reasonWhileRunning: string) {
  describe.each([
    ['as it is', []],
    ['once it has been written again', [lookup('another')]],
  ])('a row that 0.1 wrote, %s', (_, earlier) => {
    async function serveRequest(script, more?) {
      const chat = openChat(host, TOOLS);
      await putRow(chat.id);
      await chat.turn(earlier);
      const { verdicts, faults } = await chat.turn(script, more);
      expect(faults).toEqual([]);
      return [chat.ran.slice(earlier.length), verdicts];
    }

    it('keeps the position', async () => {
      expect(await serveRequest(['review', 'commit'])).toEqual([['commit'], ['review:order']]);
    });

    it('keeps a limit', async () => {
      expect(await serveRequest(['email', 'email'])).toEqual([['email'], ['email:maxCalls']]);
    });

    it('keeps the bound values', async () => {
      const refunds = ['refunded', 'unknown', 'fresh', '日本語 "\u0000\ud800'].map((order) => refund(order));
      expect(await serveRequest([...refunds, receipt('refunded')])).toEqual([
        ['refund', 'refund', 'receipt'],
        ['refund:notAfter', 'refund:requires'],
      ]);
    });

    it.each([
      ['lapsed', 'notAfter'],
      ['overdue', 'notAfter'],
      ['running', reasonWhileRunning],
    ])('keeps the %s call, which restricts and unlocks nothing', async (order, reason) => {
      expect(await serveRequest([refund(order), receipt(order)])).toEqual([
        [],
        [`refund:${reason}`, 'receipt:requires'],
      ]);
    });

    it('keeps the waiting call, which only its own result settles', async () => {
      const createHistory = (id) => ({
        messages: [
          createUserMessage('hello'),
          createCallMessage('confirm', id, ship.input),
          createResultMessage('confirm', id),
        ],
      });
      expect(await serveRequest([ship], createHistory('waiting'))).toEqual([['ship'], []]);
      expect(await serveRequest([ship], createHistory('other'))).toEqual([[], ['ship:requires']]);
    });

    it('distinguishes a new user message from the last one', async () => {
      expect(await serveRequest(['search'])).toEqual([[], ['search:order']]);
      expect(await serveRequest(['search'], { messages: [createUserMessage('again')] })).toEqual([['search'], []]);
    });
  });
}
