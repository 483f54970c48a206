// Each rule alone, in a stored run, against the same calls with no rule.
import { createPolicy, type PolicyTool, ToolRouteViolation } from '../../dist/core.js';
import { memoryStore } from '../../dist/testing.js';
import { type Call, execute, OPTIONS, range } from '../support/shop.ts';
import { createCostReport, createCostRow, type Report, type Row } from '../support/table.ts';
import { type Batch, repeat, timeVariants } from '../support/timing.ts';
import { type RunCalls, verifyVariant } from '../support/verify.ts';

interface Case {
  readonly label: string;
  /** The rules of the tool `refund`. */
  readonly rules: object;
  readonly legal: Call[];
  /** Only its last call is illegal. */
  readonly illegal: Call[];
  /** The user's message. */
  readonly text?: string;
}

const createCall = (name: string, order: number): Call => ({ name, input: { orderId: `order-${order}`, amount: 1 } });
const createRefunds = (count: number): Call[] => range(count, (order) => createCall('refund', order));

function createSharedCases(count: number): Case[] {
  const legal = createRefunds(count);
  const illegal = [...legal, createCall('refund', 0)];
  const limit = { id: 'budget', max: count, sum: 'amount', withinMs: 60_000, per: 'customer' };
  return [
    { label: `\`once\`, ${count} calls`, rules: { once: 'orderId' }, legal, illegal },
    { label: `\`per\`, ${count} calls`, rules: { limits: [limit] }, legal, illegal },
  ];
}

/** The order's id is at the end of a message of `length` characters, in which no word repeats. */
const createProvenanceCase = (label: string, length: number): Case => ({
  label: `\`provenance\`, ${label} message`,
  rules: { provenance: [{ fields: ['orderId'], from: ['<user>'] }] },
  legal: createRefunds(1),
  illegal: createRefunds(2),
  text: `${range(length / 10, (index) => `w${index}`.padEnd(9, 'x')).join(' ')} order-0`,
});

/** `finish` stands for the end of the request, and its body runs only if no obligation is outstanding. */
function createObligationCase(count: number): Case {
  const calls = range(count, (index) => createCall(index % 2 ? 'refund' : 'lookup', index));
  return {
    label: `\`required.after\`, ${count} calls`,
    rules: { required: { after: ['lookup'] } },
    legal: [...calls, createCall('finish', 0)],
    illegal: [...calls, createCall('lookup', 0), createCall('finish', 0)],
  };
}

function createRunner(rules: object, text = 'Please refund my order.'): RunCalls {
  const policy = createPolicy([{ name: 'lookup' }, { name: 'refund', ...rules }] as PolicyTool[], OPTIONS);
  const requestBody = JSON.stringify({ text });
  return async (calls) => {
    const run = policy.createRun({ id: 'chat', store: memoryStore(), keys: { customer: 'customer-1' } });
    await run.userMessage('message-1', JSON.parse(requestBody));
    try {
      for (const { name, input } of calls) {
        if (name !== 'finish' || !run.getObligations().length) await run.step().call(name, input, () => execute(input));
      }
    } catch (error) {
      if (!ToolRouteViolation.isInstance(error)) throw error;
    }
  };
}

async function measureCase({ label, rules, legal, illegal, text }: Case): Promise<Row> {
  const variants: Record<'rule' | 'none', Batch> = {
    rule: repeat(await verifyVariant(label, createRunner(rules, text), { legal, illegal })),
    none: repeat(await verifyVariant('No rule', createRunner({}, text), { legal })),
  };
  return createCostRow(label, await timeVariants(variants, 1), ['rule', 'none'], 'no rule');
}

export async function measure(): Promise<Report> {
  const cases = [
    ...createSharedCases(2),
    ...createSharedCases(200),
    createProvenanceCase('100 B', 100),
    createProvenanceCase('1 MB', 1_000_000),
    createObligationCase(2),
    createObligationCase(200),
  ];
  return createCostReport(await Array.fromAsync(cases, measureCase), 0, 1, 5, 6);
}
