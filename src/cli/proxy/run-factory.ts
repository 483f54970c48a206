import { resolveRun } from '../../adapters/run-source.js';
import type { Fields } from '../../history/input.js';
import type { HostRun } from '../../runtime/host-run.js';
import type { Policy } from '../../runtime/policy.js';
import type { RunOptions } from '../../runtime/run-options.js';
import { sha256 } from '../../support/hash.js';

/**
 * Resolves to a function that returns the proxy's run, with the options that the policy's module exports. With a
 * `store`, each call of it loads the run again.
 *
 * @param command The server's command line, from which the default run id is derived.
 */
export async function createRunFactory(
  policy: Policy,
  exports: Fields,
  command: readonly string[],
): Promise<() => HostRun> {
  const { store, sharedStore, runId, keys, facts } = exports;
  const options = {
    id: runId ?? (store ? `mcp-${sha256(JSON.stringify(command)).slice(0, 16)}` : undefined),
    ...('store' in exports && { store: await store }),
    sharedStore: await sharedStore,
    keys,
    // A table from `defineFacts` may be exported under that name too.
    facts: typeof facts === 'function' ? facts : undefined,
  } as RunOptions;
  if (store) return () => resolveRun(policy, options);
  const run = resolveRun(policy, options);
  return () => run;
}
