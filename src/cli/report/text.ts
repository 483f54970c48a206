import { formatCount, formatNumber } from '../../offline/format.js';
import { toSingleLine } from '../../reporting/violation.js';
import type { MissingData } from '../../rules/rule.js';
import type { Problems } from '../logs/read-logs.js';
import { describeSource } from '../logs/source.js';
import { describeMode, describeRule, type Example, type RuleSummary } from './rule-summary.js';
import type { CheckSummary } from './summary.js';

/** The report for a terminal. The verdict comes last, where it stays in view. */
export function renderTextReport(summary: CheckSummary, problems: Problems): string {
  const outside = describeUnrouted(summary);
  const unchecked = describeUnchecked(summary);
  return [
    summary.rules.map((rule) => formatRule(summary, rule)),
    unchecked.length ? [['Not checked:', ...unchecked.map((line) => `  ${line}`)]] : [],
    outside.length ? [[`Outside the router: ${outside.join(', ')}`]] : [],
    [[formatHeadline(summary), ...describeOverlap(summary), ...listCaveats(summary, problems)]],
  ]
    .flat()
    .map((lines) => lines.map(toSingleLine).join('\n'))
    .join('\n\n');
}

function formatRule({ policy }: CheckSummary, rule: RuleSummary): string[] {
  const { id, conversations, calls, examples, reasons } = rule;
  const mode = describeMode(policy, rule);
  const more = conversations - examples.length;
  return [
    `${id}${mode && ` (${mode})`}: ${formatCount(conversations, 'conversation')}${reasons.has('incomplete') ? '' : `, ${formatCount(calls, 'call')}`}`,
    ...describeRule(policy, rule).map((phrase) => `  ${phrase}`),
    ...examples.map((example) => `    ${describeExample(example)}`),
    ...(more ? [`    and ${formatNumber(more)} more`] : []),
  ];
}

export const describeExample = ({ source, index, reason, totalCalls }: Example): string =>
  `${describeSource(source)}, ${index === totalCalls ? 'at the end' : `${reason === 'incomplete' ? 'before ' : ''}call ${index}`}`;

/** Explains why the calls of the rules add up to more than the violations, if they do. */
export function describeOverlap({ rules, violations }: CheckSummary): string[] {
  const total = rules.reduce((sum, { calls }) => sum + calls, 0);
  if (total <= violations) return [];
  return [
    `A call that breaks several rules is one violation and counts under each, so the rules add up to ${formatNumber(total)}.`,
  ];
}

const LACKS: Record<MissingData, string> = {
  times: 'no times',
  results: 'no inputs or results',
  text: "no text of the user's messages",
  facts: 'it reads facts that your server gives to the run, which are not logged',
};

export const describeUnchecked = ({ unchecked }: CheckSummary): string[] =>
  [...unchecked.values()].map(
    ({ id, lacks, conversations }) => `${id}: ${LACKS[lacks]} in ${formatCount(conversations, 'conversation')}`,
  );

export const describeUnrouted = ({ unrouted }: CheckSummary): string[] =>
  unrouted.ranked().map(([tool, calls]) => `${tool} (${formatNumber(calls)})`);

export function formatHeadline({ violations, affected, conversations, calls, routed }: CheckSummary): string {
  const scope = `${formatCount(conversations, 'conversation')} (${formatCount(calls, 'call')})`;
  if (violations) return `${formatCount(violations, 'violation')} in ${formatNumber(affected)} of ${scope}.`;
  if (!calls) return 'Nothing was checked: no tool call was read.';
  return routed.size ? `No violations in ${scope}.` : `Nothing was checked in ${scope}.`;
}

/** The reasons why the headline may be incomplete. */
export const listCaveats = (
  { routed, calls, unchecked, shared, assumed, earlier, invalid }: CheckSummary,
  problems: Problems,
): string[] =>
  [
    calls && !routed.size && 'No call is to a tool of this router.',
    unchecked.size && `Not checked in every conversation: ${formatCount(unchecked.size, 'rule')}.`,
    shared.length && `Evaluated within each conversation, and not across them: ${shared.join(', ')}.`,
    assumed && `Assumed to be a success, with no error flag: ${formatCount(assumed, 'result')}. See --error-pattern.`,
    earlier && `Read as history, and not evaluated: ${formatCount(earlier, 'call')} from before the spans.`,
    invalid && `Not evaluated, since the input was invalid or truncated: ${formatCount(invalid, 'call')}.`,
    problems.count && `The check is incomplete: the input has ${formatCount(problems.count, 'problem')}.`,
  ].filter((caveat) => typeof caveat === 'string');
