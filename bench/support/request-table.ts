import { describeTurns } from './history.ts';
import type { Job } from './sdk.ts';
import { describeRules, type Rules } from './shop.ts';
import { estimateRatio } from './statistics.ts';
import { createCostRow, formatEstimate, formatTarget, formatTime, type Report, type Row } from './table.ts';
import { type Batch, timeVariants } from './timing.ts';

export interface RequestHost {
  readonly name: string;
  createBatch(job: Job): Promise<Batch>;
  /** The duration of a case with weight 1. */
  readonly seconds: number;
  readonly batchMs?: number;
  /** The ratios of release 0.2 in the `zodSchema()` rows, by turn count and rules, in the order of `COLUMNS`. */
  readonly previousRatios: Record<number, Record<Rules, number[]>>;
}

const MAX_PLAIN_ZOD_RATIO = 1.15;
const RULE_SETS = ['order', 'every'] as const;

const CASES = [
  { turnCount: 0, weight: 1 },
  { turnCount: 50, weight: 1 },
  { turnCount: 500, weight: 2 },
  { turnCount: 50, weight: 1, isStreamed: true },
  { turnCount: 50, weight: 1, isSchemaCached: true },
  { turnCount: 500, weight: 2, isSchemaCached: true },
];

const COLUMNS = [
  { binding: 'tools', title: '`router.tools`' },
  { binding: 'guide', title: '`guide()`' },
  { binding: 'store', title: '`guide()` and a store' },
] as const;

/** Compares each binding of a router to a request with the bare SDK. */
export async function measureRequests(host: RequestHost): Promise<Report> {
  const table = [['Request', 'Rules', 'Bare SDK', ...COLUMNS.map(({ title }) => title), 'ai-tool-set']];
  const summary: Row[] = [];
  for (const { weight, ...request } of CASES) {
    const variants: Record<string, Batch> = {
      bare: await host.createBatch({ ...request, binding: 'bare', rules: 'order' }),
      toolSet: await host.createBatch({ ...request, binding: 'toolSet', rules: 'order' }),
    };
    for (const rules of RULE_SETS) {
      for (const { binding } of COLUMNS) {
        variants[`${binding} ${rules}`] = await host.createBatch({ ...request, binding, rules });
      }
    }
    const rounds = await timeVariants(variants, host.seconds * weight, host.batchMs);

    const { turnCount, isStreamed, isSchemaCached } = request;
    const name = `${describeTurns(turnCount)}${isStreamed ? ', streamed' : ''}${isSchemaCached ? ', `zodSchema()`' : ''}`;
    /** With cached schemas, the target is half the overhead of release 0.2. */
    function getMaxRatio(rules: Rules, column: number): number {
      const previous = isSchemaCached && host.previousRatios[turnCount]?.[rules][column];
      return previous ? 1 + (previous - 1) / 2 : MAX_PLAIN_ZOD_RATIO;
    }
    for (const rules of RULE_SETS) {
      const cells = COLUMNS.map(({ binding }, column) => {
        const ratio = estimateRatio(rounds, `${binding} ${rules}`, 'bare');
        return `${formatEstimate(ratio)} (${formatTarget(ratio, getMaxRatio(rules, column))})`;
      });
      const peer = rules === 'order' ? formatEstimate(estimateRatio(rounds, 'toolSet', 'bare')) : '';
      table.push([name, describeRules(rules), formatTime(rounds, 'bare'), ...cells, peer]);
    }
    if (turnCount === 500) {
      const work = `\`guide()\` on ${host.name}, ${name}`;
      summary.push(createCostRow(work, rounds, ['guide every', 'bare'], 'bare SDK', getMaxRatio('every', 1)));
    }
  }
  return { tables: [table], summary };
}
