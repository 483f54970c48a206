import { vi } from 'vitest';
import { createPolicy } from '../../src/core.js';

export const createStrictPolicy = (tools, warn: any = () => {}) =>
  createPolicy(tools as any, { strictMode: true, warn });

export const defineRules = (name, rules = {}) => ({ name, ...rules });

/** A quote comes before the payment, which is made once. */
export const createShopPolicy = (pay = {}) =>
  createStrictPolicy([defineRules('quote'), defineRules('pay', { requires: ['quote'], maxCalls: 1, ...pay })]);

export const createSpies = (wrap: any = (output) => output) => ({
  quote: vi.fn((..._: any[]): any => wrap({ price: 5 })),
  pay: vi.fn((..._: any[]): any => wrap('paid')),
  other: vi.fn((..._: any[]): any => wrap('outside')),
});

export const createUserMessage = (content = 'Go.') => ({ role: 'user' as const, content });
