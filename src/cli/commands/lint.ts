import { formatCount } from '../../offline/format.js';
import { lint as findFaults } from '../../offline/lint.js';
import { toSingleLine } from '../../reporting/violation.js';
import { getPolicyContext } from '../../runtime/policy.js';
import { type Command, EXIT, getOnlyArgument, parseArguments } from '../command.js';
import { EXPORT_HELP, GIVEN_HELP, GIVEN_OPTIONS, loadRouter, MODULE_HELP, MODULE_OPTIONS } from '../load-router.js';

export const lint: Command = {
  summary: 'Find tools that can never be called, and other errors in the rules.',
  help: `Usage: toolroute lint <router module> [options]

Finds tools that can never be called, rules that no call can pass, and facts that a rule reads and no tool remembers.
Each finding names its fix.

${MODULE_HELP}

Options:
  --json             Print the findings as a JSON list.
  ${GIVEN_HELP}
  ${EXPORT_HELP}

Exit code: 0 if there is no finding, 1 if there is any, 2 if the module is bad.

Example:
  toolroute lint src/router.ts`,

  async run(args, io) {
    const { values, positionals } = parseArguments(args, {
      ...MODULE_OPTIONS,
      ...GIVEN_OPTIONS,
      json: { type: 'boolean' },
    });
    const { policy } = getPolicyContext(await loadRouter(getOnlyArgument(positionals), values.export));
    const findings = findFaults(policy, values.given);
    const paragraphs = [
      ...findings.map(({ kind, problem, fix }) => `${kind}: ${toSingleLine(problem)}\n  Fix: ${toSingleLine(fix)}`),
      `${findings.length ? formatCount(findings.length, 'finding') : 'No findings'} in ${formatCount(policy.tools.size, 'tool')}.`,
    ];
    io.stdout.write(`${values.json ? JSON.stringify(findings) : paragraphs.join('\n\n')}\n`);
    return findings.length ? EXIT.found : EXIT.clean;
  },
};
