import type { Round } from './timing.ts';

export interface Estimate {
  readonly value: number;
  /** The margin of error, in either direction. */
  readonly margin: number;
}

/** The median, with the wider side of its 95% confidence interval. That comes from ranks, and assumes no distribution. */
export function estimateMedian(samples: readonly number[]): Estimate {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (rank: number): number => sorted.at(rank) as number;
  const value = (at(Math.floor((sorted.length - 1) / 2)) + at(Math.floor(sorted.length / 2))) / 2;
  const outlierCount = Math.max(0, Math.floor((sorted.length - 1.96 * Math.sqrt(sorted.length) - 1) / 2));
  return { value, margin: Math.max(value - at(outlierCount), at(-1 - outlierCount) - value) };
}

/** The time of `variant` divided by that of `baseline`, within each round. */
export const estimateRatio = <NAME extends string>(rounds: Round<NAME>[], variant: NAME, baseline: NAME): Estimate =>
  estimateMedian(rounds.map((round) => round[variant] / round[baseline]));
