import { afterAll, expect, it, onTestFinished, vi } from 'vitest';
import { HOSTS, runConversation } from './chats.js';
import { startProviders } from './providers.js';

const providers = await startProviders();
afterAll(providers.close);

const call = (id, tool, input) => ({ id, tool, input });
const identify = (id, email) => call(id, 'find_user_id_by_email', { email });
const read = (id, order_id) => call(id, 'get_order_details', { order_id });
const cancel = (id, order_id) => call(id, 'cancel_pending_order', { order_id, reason: 'no longer needed' });
const onLamp = { order_id: '#W1', payment_method_id: 'gift_1' };
const recolor = call('recolor', 'modify_pending_order_items', {
  ...onLamp,
  item_ids: ['lamp_white'],
  new_item_ids: ['lamp_black'],
});

const TURNS = [
  [[identify('stranger', 'nobody@example.com')], [read('unidentified', '#W1')]],
  [[identify('customer', 'customer@example.com')], [read('read', '#W1')], [cancel('unread', '#W3')]],
  [[recolor, call('beside', 'modify_pending_order_payment', onLamp)]],
  [[cancel('changed', '#W1'), read('other', '#W3')], [cancel('cancel', '#W3')]],
  [[call('transfer', 'transfer_to_human_agents', { summary: 'Wants a manager.' })], [read('late', '#W2')]],
];

it.each(HOSTS)("gives the retail example's verdicts in %s", async (host) => {
  vi.resetModules();
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { router } = await import('../../examples/retail/agent.js');
  const { tools } = await import('../../examples/retail/tools.js');
  const { orders } = await import('../../examples/retail/shop.js');
  const handlers = Object.fromEntries(tools.map(({ name, execute }) => [name, execute]));
  const run = router.createRun();

  await runConversation(host, TURNS, { run, providers, handlers });
  expect(run.violations.map(({ toolCallId, reason }) => `${toolCallId}: ${reason}`)).toEqual([
    'unidentified: requires',
    'unread: requires',
    'beside: parallel',
    'changed: notAfter',
    'late: notAfter',
  ]);
  expect(['#W1', '#W3'].map((id) => orders.get(id))).toMatchObject([
    { status: 'pending', item_ids: ['lamp_black'] },
    { status: 'cancelled' },
  ]);
});
