import { VERSION } from '../reporting/version.js';
import { toSingleLine } from '../reporting/violation.js';
import { getErrorDetail } from '../support/errors.js';
import { type Command, EXIT, type Io } from './command.js';
import { check } from './commands/check.js';
import { doubt } from './commands/doubt.js';
import { graph } from './commands/graph.js';
import { infer } from './commands/infer.js';
import { inspect } from './commands/inspect.js';
import { lint } from './commands/lint.js';
import { mcp } from './commands/mcp.js';

const COMMANDS = new Map<string | undefined, Command>(
  Object.entries({ check, graph, lint, infer, inspect, doubt, mcp }),
);

const HELP = `Usage: toolroute <command> [options]

${[...COMMANDS].map(([name, { summary }]) => `  ${name?.padEnd(8)} ${summary}`).join('\n')}

Run toolroute <command> --help for a command's options, and toolroute --version for the version.`;

const isHelp = (arg: string | undefined): boolean => arg === '--help' || arg === '-h';

/** Runs the command line, and resolves to its exit code. */
export async function main([name, ...args]: string[], io: Io): Promise<number> {
  const command = COMMANDS.get(name);
  const printLine = (text: string): number => {
    io.stdout.write(`${text}\n`);
    return EXIT.clean;
  };
  if (isHelp(name)) return printLine(HELP);
  if (name === '--version') return printLine(`toolroute@${VERSION}`);
  if (!command) {
    io.stderr.write(`${name === undefined ? '' : `toolroute: Unknown command '${toSingleLine(name)}'.\n\n`}${HELP}\n`);
    return EXIT.badInput;
  }
  // What follows `--` is another program's.
  if (isHelp(args.find((arg) => isHelp(arg) || arg === '--'))) return printLine(command.help);

  try {
    return await command.run(args, io);
  } catch (error) {
    io.stderr.write(`toolroute ${name}: ${toSingleLine(getErrorDetail(error))}\n`);
    return EXIT.badInput;
  }
}
