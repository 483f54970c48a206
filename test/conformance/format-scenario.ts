import { inspect } from 'node:util';

const formatValue = (value) => inspect(value, { depth: 9, breakLength: Infinity, compact: 9 });

function formatCall({ id, tool, input, error, output, duration }, verdict) {
  const behavior = error
    ? `throws ${error.cause?.name ?? error.name}, isRetryable: ${error.isRetryable}`
    : formatValue({ ...output, x: output.x });
  const result =
    verdict && [verdict.asked && 'asked', verdict.blocked ? 'blocked' : formatValue(verdict.outcomes)].filter(Boolean);
  return `    ${id} ${tool}(${formatValue(input)}) ${output?.constructor.name ?? ''} ${behavior}${duration ? `, runs ${duration}` : ''} => ${result ?? 'not evaluated'}`;
}

/** A scenario, for the message of a failing test. */
export const formatScenario = ({ tools, options, turns }) =>
  [
    formatValue(options),
    ...Object.entries(tools).map(([name, tool]) => `${name}: ${formatValue(tool)}`),
    ...turns.flatMap(({ time, message, steps, operation }) => [
      `turn at ${time} ms: ${message.text}`,
      ...steps.flatMap(({ calls, activeTools, verdicts }) => [
        `  step, legalNext [${activeTools}]`,
        ...calls.map((call) =>
          formatCall(
            call,
            verdicts.find(({ script }) => script === call),
          ),
        ),
      ]),
      ...(operation ? [`  then ${operation.action} ${operation.id ?? ''}`] : []),
    ]),
  ].join('\n');
