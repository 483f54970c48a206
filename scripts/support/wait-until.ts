import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 30_000;

/** Polls until `predicate` returns a truthy value. `description` names the condition in the timeout error. */
export async function waitUntil(predicate: () => unknown, description: string): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  while (!(await predicate())) {
    if (Date.now() > deadline) throw new Error(`Timed out after ${TIMEOUT_MS / 1000} s waiting for ${description}.`);
    await sleep(10);
  }
}
