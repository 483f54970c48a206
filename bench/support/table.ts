import { type Estimate, estimateMedian, estimateRatio } from './statistics.ts';
import type { Round } from './timing.ts';

export type Row = string[];

/** The first row is the header. */
export type Table = Row[];

/** What a group measured. */
export interface Report {
  /** The full results, which are only printed. */
  readonly tables: Table[];
  /** Its rows for docs/performance.md. */
  readonly summary: Row[];
}

export const formatNumber = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const formatKilobytes = (bytes: number): string => `${formatNumber(bytes / 1000)} kB`;

export function formatTime<NAME extends string>(rounds: Round<NAME>[], name: NAME): string {
  const ms = estimateMedian(rounds.map((round) => round[name])).value;
  return ms < 1 ? `${formatNumber(ms * 1000)} µs` : `${formatNumber(ms)} ms`;
}

export const formatEstimate = ({ value, margin }: Estimate, unit = 'x'): string =>
  `${value.toFixed(2)}${unit} ±${margin.toFixed(2)}`;

/** Whether `result` is at most `max`. A number is exact. */
export function getVerdict(result: Estimate | number, max: number): string {
  const { value, margin } = typeof result === 'number' ? { value: result, margin: 0 } : result;
  if (margin > Math.abs(max - value)) return 'inconclusive';
  return value <= max ? 'met' : '**missed**';
}

export const formatTarget = (result: Estimate | number, max: number, unit = 'x'): string =>
  `≤${formatNumber(max)}${unit}: ${getVerdict(result, max)}`;

export const COST_HEADER: Row = ['Work', 'Cost', 'Baseline', 'Ratio', 'Target'];

/** A row under `COST_HEADER`. `maxRatio` is the target. */
export function createCostRow<NAME extends string>(
  work: string,
  rounds: Round<NAME>[],
  [variant, baseline]: [NAME, NAME],
  baselineLabel: string,
  maxRatio?: number,
): Row {
  const ratio = estimateRatio(rounds, variant, baseline);
  const target = maxRatio === undefined ? '' : formatTarget(ratio, maxRatio);
  return [work, formatTime(rounds, variant), baselineLabel, formatEstimate(ratio), target];
}

/** A report whose only table has `rows` under `COST_HEADER`. Its summary is the rows at `summaryIndexes`. */
export const createCostReport = (rows: Row[], ...summaryIndexes: number[]): Report => ({
  tables: [[COST_HEADER, ...rows]],
  summary: summaryIndexes.map((index) => rows.at(index) as Row),
});

export const toMarkdown = ([header = [], ...rows]: Table): string =>
  [header, header.map(() => '---'), ...rows].map((cells) => `|${cells.join('|')}|`).join('\n');

/** Aligns the columns, for a terminal. */
export function toPlainText(table: Table): string {
  const getWidth = (column: number): number => Math.max(...table.map((row) => row[column]?.length ?? 0));
  const formatRow = (row: Row): string => row.map((cell, column) => cell.padEnd(getWidth(column))).join('  ');
  return table.map((row) => formatRow(row).trimEnd()).join('\n');
}
