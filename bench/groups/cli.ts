import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createEarlierTurns, OPENAI_CHAT } from '../support/history.ts';
import { CLI, getProgramPath } from '../support/paths.ts';
import { createProcessBatch } from '../support/process.ts';
import { createCalls, createOutput, range } from '../support/shop.ts';
import { createCostReport, createCostRow, type Report, type Row } from '../support/table.ts';
import { timeVariants } from '../support/timing.ts';

/** One conversation in this many ends in a second refund. */
const VIOLATION_INTERVAL = 10;

function createLogLine(id: number): string {
  const duplicateRefund = createCalls(0, 4)
    .slice(id % VIOLATION_INTERVAL ? 4 : 3)
    .flatMap((call) => [
      OPENAI_CHAT.call('duplicate', call),
      OPENAI_CHAT.result('duplicate', call, createOutput(call.input)),
    ]);
  const line = JSON.stringify({ id, messages: [...createEarlierTurns(OPENAI_CHAT, 12), ...duplicateRefund] });
  return `${line.replaceAll('order-', `order-${id}-`)}\n`;
}

const MAX_CHECK_RATIO = 4;

export async function measure(): Promise<Report> {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'toolroute-bench-'));
  const log = join(directory.path, 'log.jsonl');
  const rows: Row[] = [];
  for (const conversationCount of [400, 2500]) {
    const text = range(conversationCount, createLogLine).join('');
    writeFileSync(log, text);
    const check = [CLI, 'check', getProgramPath('policies.ts'), log, '--export', 'every'];
    const variants = {
      parse: createProcessBatch([getProgramPath('parse-lines.mjs'), log], 0, ''),
      check: createProcessBatch(check, 1, `\n${conversationCount / VIOLATION_INTERVAL} violations`),
      infer: createProcessBatch([CLI, 'infer', log], 0, "'quote_refund'"),
    };
    const rounds = await timeVariants(variants, 2);
    const size = `${(text.length / 1e6).toFixed()} MB`;
    rows.push(
      createCostRow(`\`toolroute check\`, ${size}`, rounds, ['check', 'parse'], 'parsing', MAX_CHECK_RATIO),
      createCostRow(`\`toolroute infer\`, ${size}`, rounds, ['infer', 'parse'], 'parsing'),
    );
  }
  return createCostReport(rows, 2);
}
