import { defineTool } from 'toolroute';
import { z } from 'zod';
import { addressChange, afterIdentification, orderChange, untilTransfer } from './policy.ts';
import { changeOrder, findUserId, get, orders, products, removeItems, swapItems, users } from './shop.ts';

const text = z.string();
const order_id = text.describe("Such as '#W1'.");
const address = { address1: text, address2: text, city: text, state: text, country: text, zip: text };
const items = z.object({ order_id, item_ids: z.array(text), payment_method_id: text });
const swap = items.extend({ new_item_ids: z.array(text) });

export const tools = [
  defineTool({
    ...untilTransfer,
    name: 'find_user_id_by_email',
    description: 'Identifies the customer by email address.',
    inputSchema: z.object({ email: text }),
    execute: ({ email }) => findUserId((user) => user.email === email),
  }),
  defineTool({
    ...untilTransfer,
    name: 'find_user_id_by_name_zip',
    description: 'Identifies the customer by name and zip code.',
    inputSchema: z.object({ first_name: text, last_name: text, zip: text }),
    execute: ({ first_name, last_name, zip }) =>
      findUserId((user) => user.first_name === first_name && user.last_name === last_name && user.address.zip === zip),
  }),
  defineTool({
    ...untilTransfer,
    name: 'list_all_product_types',
    description: 'Lists the products and their ids.',
    inputSchema: z.object({}),
    execute: () => [...products].map(([product_id, { name }]) => ({ product_id, name })),
  }),
  defineTool({
    ...untilTransfer,
    name: 'transfer_to_human_agents',
    description: 'Hands the conversation to a person, for a request that the other tools cannot meet.',
    inputSchema: z.object({ summary: text }),
    execute: ({ summary }) => ({ transferred: true, summary }),
  }),

  defineTool({
    ...afterIdentification,
    name: 'get_user_details',
    description: "Reads a customer's address, payment methods and order ids.",
    inputSchema: z.object({ user_id: text }),
    execute: ({ user_id }) => ({
      ...get(users, user_id),
      order_ids: [...orders].filter(([, order]) => order.user_id === user_id).map(([id]) => id),
    }),
  }),
  defineTool({
    ...afterIdentification,
    name: 'get_order_details',
    description: "Reads an order's status and items.",
    inputSchema: z.object({ order_id }),
    execute: ({ order_id }) => ({ ...get(orders, order_id) }),
  }),
  defineTool({
    ...afterIdentification,
    name: 'get_product_details',
    description: "Reads a product's variants and their item ids.",
    inputSchema: z.object({ product_id: text }),
    execute: ({ product_id }) => get(products, product_id),
  }),
  defineTool({
    ...afterIdentification,
    name: 'modify_user_address',
    description: "Changes a customer's default address.",
    inputSchema: z.object({ user_id: text, ...address }),
    execute: ({ user_id, ...address }) => ({ ...Object.assign(get(users, user_id), { address }) }),
  }),

  defineTool({
    ...orderChange,
    name: 'cancel_pending_order',
    description: 'Cancels a pending order.',
    inputSchema: z.object({ order_id, reason: text }),
    execute: ({ order_id, ...request }) => changeOrder(order_id, 'pending', { status: 'cancelled', request }),
  }),
  defineTool({
    ...addressChange,
    name: 'modify_pending_order_address',
    description: 'Changes where a pending order is sent.',
    inputSchema: z.object({ order_id, ...address }),
    execute: ({ order_id, ...address }) => changeOrder(order_id, 'pending', { address }),
  }),
  defineTool({
    ...orderChange,
    name: 'modify_pending_order_payment',
    description: 'Changes how a pending order is paid.',
    inputSchema: z.object({ order_id, payment_method_id: text }),
    execute: ({ order_id, payment_method_id }) => changeOrder(order_id, 'pending', { payment_method_id }),
  }),
  defineTool({
    ...orderChange,
    name: 'modify_pending_order_items',
    description: 'Swaps items of a pending order for other variants. Make any other change to the order first.',
    inputSchema: swap,
    execute: ({ order_id, item_ids, new_item_ids, payment_method_id }) =>
      changeOrder(order_id, 'pending', { item_ids: swapItems(order_id, item_ids, new_item_ids), payment_method_id }),
  }),
  defineTool({
    ...orderChange,
    name: 'return_delivered_order_items',
    description: 'Returns items of a delivered order.',
    inputSchema: items,
    execute: ({ order_id, item_ids, payment_method_id }) =>
      changeOrder(order_id, 'delivered', {
        status: 'return requested',
        item_ids: removeItems(order_id, item_ids),
        payment_method_id,
        request: { item_ids },
      }),
  }),
  defineTool({
    ...orderChange,
    name: 'exchange_delivered_order_items',
    description: 'Exchanges items of a delivered order for other variants. An order gets one exchange.',
    inputSchema: swap,
    execute: ({ order_id, item_ids, new_item_ids, payment_method_id }) =>
      changeOrder(order_id, 'delivered', {
        status: 'exchange requested',
        item_ids: swapItems(order_id, item_ids, new_item_ids),
        payment_method_id,
        request: { item_ids },
      }),
  }),
] as const;
