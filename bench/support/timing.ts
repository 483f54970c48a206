/** Runs a variant's operation `count` times. */
export type Batch = (count: number) => Promise<void>;

/** The milliseconds that one operation of each variant took in one round. */
export type Round<NAME extends string> = Record<NAME, number>;

/** The fewest samples whose range is a 95% confidence interval for their median. */
export const MIN_ROUND_COUNT = 6;

export const repeat =
  (operation: () => unknown): Batch =>
  async (count) => {
    for (let index = 0; index < count; index++) await operation();
  };

/** With a fixed order, each variant would always collect the garbage of the same predecessor. */
const shuffle = <T>(items: readonly T[]): T[] =>
  items
    .map((item) => ({ item, sortKey: Math.random() }))
    .sort((a, b) => a.sortKey - b.sortKey)
    .map(({ item }) => item);

/**
 * Times `variants` in rounds of one short batch each, so that a change in machine load affects all of them. The first
 * quarter of `seconds` is a warm-up, which also sizes each batch to about `batchMs`.
 */
export async function timeVariants<NAME extends string>(
  variants: Record<NAME, Batch>,
  seconds: number,
  batchMs = 20,
): Promise<Round<NAME>[]> {
  const entries = Object.entries<Batch>(variants).map(([name, batch]) => ({ name, batch, count: 1 }));

  async function runRound(isWarmUp: boolean): Promise<Round<NAME>> {
    const round: Round<string> = {};
    for (const entry of shuffle(entries)) {
      const start = performance.now();
      await entry.batch(entry.count);
      const ms = (performance.now() - start) / entry.count;
      round[entry.name] = ms;
      if (isWarmUp) entry.count = Math.ceil((entry.count + batchMs / ms) / 2);
    }
    return round;
  }

  const start = performance.now();
  const getProgress = (): number => (performance.now() - start) / 1000 / seconds;
  while (getProgress() < 0.25) await runRound(true);
  const rounds: Round<NAME>[] = [];
  while (getProgress() < 1 || rounds.length < MIN_ROUND_COUNT) rounds.push(await runRound(false));
  return rounds;
}
