export interface Address {
  address1: string;
  address2: string;
  city: string;
  state: string;
  country: string;
  zip: string;
}

interface User {
  first_name: string;
  last_name: string;
  email: string;
  address: Address;
  payment_method_ids: string[];
}

interface Order {
  user_id: string;
  status: 'pending' | 'delivered' | 'cancelled' | 'return requested' | 'exchange requested';
  item_ids: string[];
  address: Address;
  payment_method_id: string;
  /** What was asked for when the order left its status: a reason, or the items concerned. */
  request?: object;
}

interface Product {
  name: string;
  /** Each variant's description, by its item id. */
  variants: Record<string, string>;
}

const home: Address = {
  address1: '1 Example Street',
  address2: '',
  city: 'Austin',
  state: 'TX',
  country: 'USA',
  zip: '78701',
};
const bought = { user_id: 'user_1', address: home, payment_method_id: 'card_1' };

// Sample data, in place of your database.
export const users = new Map<string, User>([
  [
    'user_1',
    {
      first_name: 'Test',
      last_name: 'Customer',
      email: 'customer@example.com',
      address: home,
      payment_method_ids: ['card_1', 'gift_1'],
    },
  ],
]);

export const orders = new Map<string, Order>([
  ['#W1', { ...bought, status: 'pending', item_ids: ['lamp_white'] }],
  ['#W2', { ...bought, status: 'delivered', item_ids: ['mug_small'] }],
  ['#W3', { ...bought, status: 'pending', item_ids: ['mug_large'] }],
]);

export const products = new Map<string, Product>([
  ['lamp', { name: 'Desk lamp', variants: { lamp_white: 'White', lamp_black: 'Black' } }],
  ['mug', { name: 'Mug', variants: { mug_small: '250 ml', mug_large: '400 ml' } }],
]);

// Each of these throws when it can't do its job. They throw before they write, so the tools are `retryable`.

export function get<ROW>(table: Map<string, ROW>, id: string): ROW {
  const row = table.get(id);
  if (!row) throw new Error(`'${id}' was not found.`);
  return row;
}

export function findUserId(matches: (user: User) => boolean): string {
  for (const [id, user] of users) if (matches(user)) return id;
  throw new Error('No such customer.');
}

/** Changes an order that has the given status. */
export function changeOrder(id: string, status: Order['status'], change: Partial<Order>): Order {
  const order = get(orders, id);
  if (order.status !== status) throw new Error(`The order is ${order.status}, not ${status}.`);
  const payment = change.payment_method_id;
  if (payment !== undefined && !get(users, order.user_id).payment_method_ids.includes(payment)) {
    throw new Error(`The customer has no payment method '${payment}'.`);
  }
  return { ...Object.assign(order, change) };
}

/** An order's items without the given ones. */
export function removeItems(orderId: string, itemIds: string[]): string[] {
  const remaining = [...get(orders, orderId).item_ids];
  for (const id of itemIds) {
    if (!remaining.includes(id)) throw new Error(`The order has no item '${id}'.`);
    remaining.splice(remaining.indexOf(id), 1);
  }
  return remaining;
}

/** An order's items with some replaced, each by a variant of the same product. */
export function swapItems(orderId: string, itemIds: string[], newItemIds: string[]): string[] {
  const getProduct = (id: string): Product | undefined =>
    [...products.values()].find(({ variants }) => Object.hasOwn(variants, id));
  if (
    itemIds.length !== newItemIds.length ||
    itemIds.some((id, i) => getProduct(id) !== getProduct(newItemIds[i] as string))
  ) {
    throw new Error('Each item needs one replacement of the same product.');
  }
  return [...removeItems(orderId, itemIds), ...newItemIds];
}
