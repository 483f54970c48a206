import { type Fields, throwInputError, tryParseJson } from '../../history/input.js';
import { formatCount } from '../../offline/format.js';
import { toSingleLine } from '../../reporting/violation.js';
import type { Policy } from '../../runtime/policy.js';
import type { RunOptions } from '../../runtime/run-options.js';
import type { RunStore } from '../../storage/run-store.js';
import type { CallInDoubt, SharedCallInDoubt } from '../../storage/shared-protocol.js';
import { type Command, EXIT, type Io, parseArguments } from '../command.js';
import { EXPORT_HELP, loadRouterModule, MODULE_OPTIONS } from '../load-router.js';

interface ListedCall extends CallInDoubt {
  readonly runId: string | undefined;
  readonly keys?: SharedCallInDoubt['keys'];
  readonly idempotencyKey?: string | undefined;
}

/** What the user's module exports. `store` holds runs, and is absent if they are in Durable Objects. */
interface Target {
  readonly policy: Policy;
  readonly store: RunStore | undefined;
  readonly sharedStore: RunStore;
}

export const doubt: Command = {
  summary: 'List the calls in doubt in a store, or resolve one.',
  help: `Usage: toolroute doubt list <module> [options]
       toolroute doubt resolve <module> <token> succeeded|failed [options]

list prints the calls in doubt under once and per rules, from all runs. resolve records the outcome of one, in its run
and in the shared records. After "failed", the call may be made again.

The module exports the router or policy, and its store as "store". If runs have a sharedStore, export that too.

Options:
  --run <id>         Use this run's calls in doubt, which include those under rules that are not shared.
  --json             For list: print one JSON object on each line.
  --output <json>    For resolve: what the tool would have returned, for remember and describeResult.
  ${EXPORT_HELP}

Exit code: 0, 1 if list finds any call, 2 if any input is bad or the call is not in doubt.

Example:
  toolroute doubt resolve src/policy.ts TOKEN succeeded --output '{"id":"re_1"}'`,

  async run(args, io) {
    const { values, positionals } = parseArguments(args, {
      ...MODULE_OPTIONS,
      run: { type: 'string' },
      json: { type: 'boolean' },
      output: { type: 'string' },
    });
    const [action, module, ...operands] = positionals;
    if (action !== 'list' && action !== 'resolve')
      throwInputError('Expected `doubt list` or `doubt resolve`. See --help.');
    const extra = operands[action === 'list' ? 0 : 2];
    if (extra !== undefined) throwInputError(`Unexpected argument '${extra}'.`);
    if (action === 'list') return printCalls(await loadTarget(module, values.export), values, io);

    const [token, outcome] = operands;
    if (!token || (outcome !== 'succeeded' && outcome !== 'failed')) {
      throwInputError('Expected a token, and then `succeeded` or `failed`. See --help.');
    }
    const output = tryParseJson(values.output);
    if (values.output !== undefined && output === undefined) throwInputError('--output is not valid JSON.');
    const target = await loadTarget(module, values.export);
    for await (const call of listCalls(target, values.run)) {
      if (call.token !== token) continue;
      await target.policy.createRun(getRunOptions(target, call.runId)).resolve(call, outcome, { output });
      io.stdout.write(`Resolved as ${outcome}: ${describeCall(call)}\n`);
      return EXIT.clean;
    }
    return throwInputError(
      `No call in doubt has the token '${token}'. It is resolved, is still running, or needs --run.`,
    );
  },
};

async function loadTarget(module: string | undefined, exportName: string | undefined): Promise<Target> {
  const { policy, exports } = await loadRouterModule(module, exportName);
  const [store, sharedStore] = [await getStore(exports, 'store'), await getStore(exports, 'sharedStore')];
  const shared =
    sharedStore ?? store ?? throwInputError(`${module} exports no \`store\`. Export the store of your runs.`);
  return { policy, store, sharedStore: shared };
}

async function getStore(exports: Fields, name: string): Promise<RunStore | undefined> {
  const store = await exports[name];
  if (store === undefined || typeof Object(store).load === 'function') return store as RunStore | undefined;
  return throwInputError(`The export \`${name}\` should be a store, such as sqliteStore(path).`);
}

const getRunOptions = ({ store, sharedStore }: Target, id: string | undefined): RunOptions => ({
  id,
  ...(store && id !== undefined && { store }),
  ...((sharedStore !== store || id === undefined) && { sharedStore }),
});

/** The calls in doubt of the run `runId`, or else those under shared rules in all runs. */
async function* listCalls(target: Target, runId: string | undefined): AsyncGenerator<ListedCall> {
  if (runId !== undefined) {
    if (!target.store) throwInputError('--run needs the module to export `store`.');
    if (!(await target.store.load(runId))) throwInputError(`--run: the store has no run with the id '${runId}'.`);
    const run = target.policy.createRun(getRunOptions(target, runId));
    await run.ready;
    yield* run.inDoubt.map((call) => ({ ...call, runId }));
    return;
  }
  let cursor: string | undefined;
  do {
    const page = await target.policy.listInDoubt({ store: target.sharedStore, cursor });
    yield* page.calls;
    cursor = page.cursor;
  } while (cursor !== undefined);
}

async function printCalls(target: Target, options: { run?: string; json?: boolean }, { stdout }: Io): Promise<number> {
  let callCount = 0;
  for await (const call of listCalls(target, options.run)) {
    const { token, runId, keys, tool, values, time, idempotencyKey } = call;
    const details = [
      `  token ${token}`,
      time !== undefined && `at ${new Date(time).toJSON()}`,
      idempotencyKey && `idempotency key ${idempotencyKey}`,
    ];
    const text = `${describeCall(call)}\n${toSingleLine(details.filter(Boolean).join(', '))}`;
    stdout.write(
      `${options.json ? JSON.stringify({ token, runId, keys, tool, values, time, idempotencyKey }) : text}\n`,
    );
    callCount++;
  }
  if (!options.json) stdout.write(`${formatCount(callCount, 'call')} in doubt.\n`);
  return callCount ? EXIT.found : EXIT.clean;
}

function describeCall({ tool, values, runId, keys = {} }: ListedCall): string {
  const parts = [
    `${tool} ${JSON.stringify(values)}`,
    runId !== undefined && `in run ${JSON.stringify(runId)}`,
    Object.keys(keys).length && `with keys ${JSON.stringify(keys)}`,
  ];
  return toSingleLine(parts.filter(Boolean).join(' '));
}
