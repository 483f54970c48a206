import { z } from 'zod';
import { createRouterFromTools, defineTool } from '../../src/index.js';

/** Takes any fields. `fail: true` makes the default body throw, and `delay` makes it wait that many milliseconds. */
export const inputSchema = z.looseObject({});

export const sleep = (durationMs = 0) => new Promise((resolve) => setTimeout(resolve, durationMs));

/**
 * A router from `{ name: fields }`, strict unless told otherwise, that records the bodies run, the violations and
 * the warnings. `execute: undefined` makes a client-side tool.
 */
export function buildRouter(tools, options = {}) {
  const ran: string[] = [];
  const violations: any[] = [];
  const warnings: string[] = [];
  const definitions = Object.entries<any>(tools).map(([name, fields]) =>
    defineTool({
      name,
      inputSchema,
      async execute(input) {
        ran.push(name);
        if (input.delay) await sleep(input.delay);
        if (input.fail) throw new Error(`${name} failed`);
        return input.output ?? `${name} done`;
      },
      ...fields,
    }),
  );
  const router: any = createRouterFromTools(definitions as any, {
    strictMode: true,
    warn: (line) => warnings.push(line),
    onViolation: (violation) => violations.push(violation),
    ...options,
  });
  /** The violations so far, as `tool:reason`. */
  const verdicts = () => violations.map(({ next, reason }) => `${next}:${reason}`);
  return { router, ran, violations, warnings, verdicts };
}

/** search, review, commit. */
export const PIPELINE = {
  search: { nextAllowed: ['review'] },
  review: { nextAllowed: ['commit'] },
  commit: { nextAllowed: [] },
};

/** Refund only an order that was looked up, and each only once. */
export const REFUNDS = {
  lookup: { anytime: true },
  refund: {
    anytime: true,
    requires: [{ tool: 'lookup', same: 'orderId' }],
    notAfter: [{ tool: 'refund', same: 'orderId' }],
  },
};
