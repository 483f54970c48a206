import { accessSync, constants, existsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { throwInputError } from '../../history/input.js';
import { checkEvents } from '../../offline/check-events.js';
import { getPolicyContext } from '../../runtime/policy.js';
import { type Command, EXIT, parseArguments } from '../command.js';
import { EXPORT_HELP, GIVEN_HELP, GIVEN_OPTIONS, loadRouter, MODULE_HELP, MODULE_OPTIONS } from '../load-router.js';
import { LOG_OPTIONS, LOG_OPTIONS_HELP, LOGS_HELP, parseResultOptions } from '../logs/options.js';
import { readLogs } from '../logs/read-logs.js';
import { renderHtmlReport } from '../report/html.js';
import { JsonReport } from '../report/json.js';
import { LatestRecords } from '../report/latest-records.js';
import { CheckSummary } from '../report/summary.js';
import { renderTextReport } from '../report/text.js';

export const check: Command = {
  summary: 'Replay logs against a router, and show what strict mode would block.',
  help: `Usage: toolroute check <router module> <logs> [options]

Replays recorded conversations as warn mode would, and prints each broken rule with its conversations, its calls and
some examples. It also says which rules the logs could not decide.

${MODULE_HELP}

${LOGS_HELP}

Options:
  --json             Print one JSON object, with every violation, in place of the text.
  --html <file>      Also write a self-contained .html report, with each example's calls and each tool's traffic.
  ${GIVEN_HELP}
  ${EXPORT_HELP}
  ${LOG_OPTIONS_HELP}

Exit code: 0 if the logs are clean, 1 if they have violations, 2 if any input is bad.

Example:
  toolroute check src/router.ts logs/*.jsonl --html report.html`,

  async run(args, io) {
    const { values, positionals } = parseArguments(args, {
      ...MODULE_OPTIONS,
      ...GIVEN_OPTIONS,
      ...LOG_OPTIONS,
      json: { type: 'boolean' },
      html: { type: 'string' },
    });
    const [module, ...files] = positionals;
    if (values.html !== undefined) checkReportPath(values.html);
    const resultOptions = { ...parseResultOptions(values), given: values.given };
    const policy = await loadRouter(module, values.export);
    const summary = new CheckSummary(getPolicyContext(policy).policy);
    const json = values.json ? new JsonReport(io.stdout, summary) : undefined;
    const latest = new LatestRecords((checked, source) => {
      summary.add(checked, source);
      for (const violation of checked.violations) json?.add(source, violation);
    });

    const problems = await readLogs(files, values.reader, io, (conversation, source) => {
      const { events, facts } = conversation;
      latest.add(conversation, checkEvents(policy, events, { ...resultOptions, facts }), source);
    });
    latest.release();
    if (json) json.end(problems);
    else io.stdout.write(`${renderTextReport(summary, problems)}\n`);
    if (values.html !== undefined) writeFileSync(values.html, renderHtmlReport(module as string, summary, problems));
    return problems.count ? EXIT.badInput : summary.violations ? EXIT.found : EXIT.clean;
  },
};

/** `--html logs/*.jsonl` must not overwrite the first log, and a long check must not end at a missing directory. */
function checkReportPath(path: string): void {
  if (!/\.html?$/i.test(path))
    throwInputError(`--html takes the name of the report to write, ending in .html, not '${path}'.`);
  if (!existsSync(dirname(path))) throwInputError(`--html: there is no directory ${dirname(path)}.`);
  accessSync(dirname(path), constants.W_OK);
}
