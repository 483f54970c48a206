import { beforeEach, expect, it, vi } from 'vitest';
import { memoryStore } from './stores/memory-store.js';
import { createScriptedModel, getSentToolNames } from './support/model.js';
import { createUserMessage } from './support/sdk.js';

const identify = { tool: 'find_user_id_by_email', input: { email: 'customer@example.com' } };
const createOrderCall = (tool, order_id, more = {}) => ({ tool, input: { order_id, ...more } });
const createReadCall = (id) => createOrderCall('get_order_details', id);
const createCancelCall = (id) => createOrderCall('cancel_pending_order', id, { reason: 'no longer needed' });
const createExchangeInput = (from, to) => ({ item_ids: [from], new_item_ids: [to], payment_method_id: 'card_1' });
const createModifyCall = (to = 'lamp_black') =>
  createOrderCall('modify_pending_order_items', '#W1', createExchangeInput('lamp_white', to));
const returnItem = createOrderCall('return_delivered_order_items', '#W2', {
  item_ids: ['mug_small'],
  payment_method_id: 'gift_1',
});

let shop;
let store;
let warn;

beforeEach(async () => {
  vi.resetModules();
  shop = await import('../examples/retail/shop.js');
  store = memoryStore();
  warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  return () => warn.mockRestore();
});

/** Makes one request for each script. Resolves to the last request's model, and the tools that were refused. */
async function runChat(...scripts) {
  const { reply } = await import('../examples/retail/agent.js');
  let messages: any[] = [];
  let model;
  for (const script of scripts) {
    model = createScriptedModel(script);
    ({ messages } = await reply(model, [...messages, createUserMessage('Please help.')], { id: 'chat', store }));
  }
  return { model, refused: warn.mock.calls.map(([line]) => line.split("'")[1]) };
}

it('exposes more tools as the customer is identified and an order is read', async () => {
  const unknownUserLookup = {
    tool: 'find_user_id_by_name_zip',
    input: { first_name: 'Test', last_name: 'Customer', zip: '0' },
  };
  const { model, refused } = await runChat([unknownUserLookup, createReadCall('#W1'), identify, createReadCall('#W1')]);
  expect(getSentToolNames(model).map(({ length }) => length)).toEqual([4, 4, 4, 8, 14]);
  expect(refused).toEqual(['get_order_details']);
});

it('changes only an order that was read, in this request or an earlier one', async () => {
  const { refused } = await runChat(
    [identify, createReadCall('#W1')],
    [createCancelCall('#W3'), createCancelCall('#W1')],
  );
  expect(refused).toEqual(['cancel_pending_order']);
  expect(['#W1', '#W3'].map((id) => shop.orders.get(id).status)).toEqual(['cancelled', 'pending']);
});

it('makes no change after a change of items that succeeded', async () => {
  const pay = createOrderCall('modify_pending_order_payment', '#W1', { payment_method_id: 'gift_1' });
  const { refused } = await runChat(
    [identify, createReadCall('#W1'), createModifyCall('mug_small'), [createModifyCall(), pay]],
    [createCancelCall('#W1')],
  );
  expect(refused).toEqual(['modify_pending_order_payment', 'cancel_pending_order']);
  expect(shop.orders.get('#W1')).toMatchObject({
    status: 'pending',
    item_ids: ['lamp_black'],
    payment_method_id: 'card_1',
  });
});

it('changes the address after a change of items, with a warning', async () => {
  const address = { address1: '2 Elm St', address2: '', city: 'Salem', state: 'OR', country: 'USA', zip: '97301' };
  await runChat([
    identify,
    createReadCall('#W1'),
    createModifyCall(),
    createOrderCall('modify_pending_order_address', '#W1', address),
  ]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('modify_pending_order_address')]]);
  expect(shop.orders.get('#W1').address).toEqual(address);
});

it('remembers a change of items when the messages are gone', async () => {
  await runChat([identify, createReadCall('#W1'), createModifyCall()]);
  const { refused } = await runChat([identify, createReadCall('#W1'), createCancelCall('#W1')]);
  expect(refused).toEqual(['cancel_pending_order']);
  expect(shop.orders.get('#W1').status).toBe('pending');
});

it('takes no return after an exchange', async () => {
  const exchange = createOrderCall(
    'exchange_delivered_order_items',
    '#W2',
    createExchangeInput('mug_small', 'mug_large'),
  );
  const { refused } = await runChat([identify, createReadCall('#W2'), exchange, returnItem]);
  expect(refused).toEqual(['return_delivered_order_items']);
  expect(shop.orders.get('#W2')).toMatchObject({ status: 'exchange requested', item_ids: ['mug_large'] });
});

it('returns an item to the payment method that the customer chose', async () => {
  await runChat([identify, createReadCall('#W2'), returnItem]);
  expect(shop.orders.get('#W2')).toMatchObject({
    status: 'return requested',
    item_ids: [],
    payment_method_id: 'gift_1',
  });
});

it('runs nothing after the transfer to a person', async () => {
  const transfer = { tool: 'transfer_to_human_agents', input: { summary: 'Wants a manager.' } };
  const { refused } = await runChat([identify, createReadCall('#W1'), transfer], [createCancelCall('#W1'), identify]);
  expect(refused).toEqual(['cancel_pending_order', 'find_user_id_by_email']);
  expect(shop.orders.get('#W1').status).toBe('pending');
});
