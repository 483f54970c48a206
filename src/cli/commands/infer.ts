import { throwInputError } from '../../history/input.js';
import { formatCount } from '../../offline/format.js';
import { Evidence } from '../../offline/infer/evidence.js';
import { printRules } from '../../offline/infer/print-rules.js';
import { proposeRules } from '../../offline/infer/propose.js';
import { type Command, EXIT, parseArguments } from '../command.js';
import { LOG_OPTIONS, LOG_OPTIONS_HELP, LOGS_HELP, parseResultOptions } from '../logs/options.js';
import { readLogs } from '../logs/read-logs.js';

export const infer: Command = {
  summary: 'Propose rules from logs, as TypeScript to paste.',
  help: `Usage: toolroute infer <logs> [options]

Proposes entries, successors and prerequisites, those tied to one argument too, each with the count that supports it.
With no option the rules allow all that the logs show, mistakes included, so read them before you use them.

${LOGS_HELP}

Options:
  --min-count <n>    Leave out each rule that fewer than n calls support. The default is 1.
  --min-share <x>    Propose a prerequisite that this share of a tool's calls met, such as 0.95. The default is 1.
  ${LOG_OPTIONS_HELP}

Exit code: 0, or 2 if any input is bad.

Example:
  toolroute infer logs/*.jsonl --min-count 5 > src/rules.ts`,

  async run(args, io) {
    const { values, positionals } = parseArguments(args, {
      ...LOG_OPTIONS,
      'min-count': { type: 'string', default: '1' },
      'min-share': { type: 'string', default: '1' },
    });
    const minCount = Number(values['min-count']);
    const minShare = Number(values['min-share']);
    if (!Number.isInteger(minCount) || minCount < 1) throwInputError('--min-count takes a whole number, 1 or more.');
    if (!(minShare > 0 && minShare <= 1)) throwInputError('--min-share takes a number above 0 and up to 1.');

    const resultOptions = parseResultOptions(values);
    const evidence = new Evidence();
    const problems = await readLogs(positionals, values.reader, io, ({ events }) =>
      evidence.add(events, resultOptions),
    );
    if (!evidence.tools.size) throwInputError('There is no tool call to learn from.');
    const proposals = proposeRules(evidence, { minCount, minShare });
    if (!proposals.some(({ isEntry }) => isEntry))
      throwInputError(`No tool came first ${minCount} times. Lower --min-count.`);
    io.stdout.write(`${printRules(proposals, evidence.conversations)}\n`);
    if (problems.count)
      throwInputError(`The proposal is incomplete: the input has ${formatCount(problems.count, 'problem')}.`);
    return EXIT.clean;
  },
};
