import { type Call, getBodyCount, LEGAL_CALLS } from './shop.ts';

export type RunCalls = (calls: readonly Call[]) => unknown;

interface VerifyOptions {
  readonly legal?: readonly Call[];
  /** Only its last call is illegal. A variant with no guard has none. */
  readonly illegal?: readonly Call[] | undefined;
  /** How many tool bodies have run, if that is in another process. */
  readonly count?: () => number | Promise<number>;
}

/** Checks that the legal calls run and that an illegal one does not. Returns the operation to time, which makes the legal calls. */
export async function verifyVariant(
  variantName: string,
  runCalls: RunCalls,
  options: VerifyOptions,
): Promise<() => unknown> {
  const { legal = LEGAL_CALLS, illegal, count = getBodyCount } = options;
  async function expectBodies(calls: readonly Call[], expected: number): Promise<void> {
    const before = await count();
    await runCalls(calls);
    const bodyCount = (await count()) - before;
    if (bodyCount !== expected) throw new Error(`${variantName} ran ${bodyCount} tool bodies; expected ${expected}.`);
  }
  if (illegal) await expectBodies(illegal, illegal.length - 1);
  await expectBodies(legal, legal.length);
  return () => runCalls(legal);
}
