import { createShopPolicy } from '../support/shop.ts';

export const order = createShopPolicy('order');
export const every = createShopPolicy('every');
