import * as fc from 'fast-check';
import { z } from 'zod';

const inputSchema = z.looseObject({ id: z.number() });

export const TOOLS = {
  open: { entry: true, nextAllowed: ['open', 'edit'], inputSchema },
  edit: {
    nextAllowed: ['edit', 'close'],
    requires: [{ tool: 'open', same: { id: 'output.id' } }],
    succeeded: (output) => output.id !== 2,
    inputSchema,
  },
  close: { nextAllowed: [], notAfter: [{ tool: 'close', same: 'id' }], inputSchema },
  note: { maxCalls: 2, inputSchema },
};

/** Some calls fail, and some have invalid input. */
const call = fc
  .tuple(fc.constantFrom(...Object.keys(TOOLS)), fc.constantFrom(1, 1, 1, 2, 'invalid'), fc.nat(5))
  .map(([tool, id, luck]) => ({ tool, input: { id, output: { id }, fail: !luck } }));
const scripts = fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { minLength: 2, maxLength: 6 });

export const summarizeViolations = (violations) =>
  violations.map(({ toolCallId, prev, next, reason }) => `${toolCallId} ${prev} ${next} ${reason}`).sort();

export const assertForScripts = (test, numRuns) => fc.assert(fc.asyncProperty(scripts, test), { seed: 6, numRuns });
