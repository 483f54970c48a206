import { createReadStream, existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { throwInputError } from '../../history/input.js';
import { getPolicyContext } from '../../runtime/policy.js';
import { type Command, EXIT, parseArguments } from '../command.js';
import { describeRun } from '../inspect/describe-run.js';
import { readRun } from '../inspect/read-run.js';
import { EXPORT_HELP, loadRouter, MODULE_HELP, MODULE_OPTIONS } from '../load-router.js';

export const inspect: Command = {
  summary: 'Print a stored run as text.',
  help: `Usage: toolroute inspect <router module> <run> [options]

Prints a run's position, its calls, the limits that it has used, its facts and its calls in doubt. It changes nothing.
The run is a JSON file, or - for standard input. It holds a snapshot, or a row with a "snapshot" field.

${MODULE_HELP}

Options:
  ${EXPORT_HELP}

Exit code: 0, or 2 if any input is bad.

Examples:
  redis-cli HGET toolroute:chat-1 snapshot | toolroute inspect src/router.ts -
  psql -Atc "SELECT snapshot FROM toolroute_runs WHERE id = 'chat-1'" | toolroute inspect src/router.ts -`,

  async run(args, io) {
    const { values, positionals } = parseArguments(args, MODULE_OPTIONS);
    const [module, path, extra] = positionals;
    if (extra !== undefined) throwInputError(`Unexpected argument '${extra}'.`);
    const { policy } = getPolicyContext(await loadRouter(module, values.export));
    if (path === undefined) throwInputError("Name the run's file, or - for standard input. See --help.");
    if (path !== '-' && !existsSync(path)) throwInputError(`${path}: no such file.`);
    const state = readRun(await text(path === '-' ? io.stdin : createReadStream(path)), policy);
    io.stdout.write(`${describeRun(policy, state, Date.now())}\n`);
    return EXIT.clean;
  },
};
