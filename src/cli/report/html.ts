import { formatNumber } from '../../offline/format.js';
import { VERSION } from '../../reporting/version.js';
import type { Problems } from '../logs/read-logs.js';
import { describeSource } from '../logs/source.js';
import { renderExample } from './example.js';
import { html, type Markup } from './markup.js';
import { describeMode, describeRule, type RuleSummary } from './rule-summary.js';
import { STYLES } from './styles.js';
import type { CheckSummary } from './summary.js';
import { describeOverlap, describeUnchecked, describeUnrouted, formatHeadline, listCaveats } from './text.js';
import { renderBar, renderToolCards } from './tool-cards.js';

/** The report as one page, which has no script and loads nothing. */
export const renderHtmlReport = (module: string, summary: CheckSummary, problems: Problems): string =>
  html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>ToolRoute: ${formatHeadline(summary)}</title>
${STYLES}
<p class="note">ToolRoute check of <code>${module}</code></p>
<h1>${formatHeadline(summary)}</h1>
${listCaveats(summary, problems).map((caveat) => html`<p class="caveat">${caveat}</p>`)}
${summary.violations > 0 && renderRuleTable(summary)}
${renderList('Not checked', describeUnchecked(summary))}
${renderList('Problems in the input', describeProblems(problems))}
<h2>Tools</h2>
<p class="note legend"><span><i class="legal"></i>legal calls</span> <span><i class="bad"></i>violations</span>
${summary.policy.graph.next.size > 0 && html`<span>→ came next</span> <span>✕ came next, and may not</span>`}</p>
${renderToolCards(summary)}
${renderList('Outside the router', describeUnrouted(summary))}
<p class="note">toolroute@${VERSION}</p>
</html>
`.text;

const renderList = (title: string, items: readonly string[]): Markup | false =>
  items.length > 0 &&
  html`<h2>${title}</h2><ul class="list">${items.map((item) => html`\n<li><code>${item}</code>`)}</ul>`;

/** The error of a `--reader` function may quote a record, so its text goes only to standard error and the JSON. */
const describeProblems = ({ count, examples }: Problems): string[] => [
  ...examples.map(
    (problem) => `${describeSource(problem)}: ${problem.message.replace(/(?<=--reader function failed):.*/s, '.')}`,
  ),
  ...(count > examples.length ? [`and ${formatNumber(count - examples.length)} more`] : []),
];

const renderRuleTable = (summary: CheckSummary): Markup => html`<h2>Broken rules</h2>
<table><thead><tr><th>Rule<th class="number">Conversations<th class="number">Calls</thead>
${summary.rules.map((rule) => renderRuleRows(summary, rule))}
</table>
${describeOverlap(summary).map((note) => html`<p class="note below">${note}</p>`)}
${summary.policy.defaultMode === 'warn' && html`<p class="note below">This router is not in strict mode, so a rule with no label only warns.</p>`}`;

function renderRuleRows(summary: CheckSummary, rule: RuleSummary): Markup {
  const { id, conversations, calls, reasons, examples } = rule;
  const mode = describeMode(summary.policy, rule);
  return html`<tbody><tr><th scope="row"><code>${insertWordBreaks(id)}</code>${!!mode && html` <span class="mode">${mode}</span>`}
<td class="number"><b class="bad">${formatNumber(conversations)}</b>${renderBar({ calls: conversations, broken: conversations }, summary.conversations)}
<td class="number">${reasons.has('incomplete') ? '–' : formatNumber(calls)}
<tr><td colspan="3">${describeRule(summary.policy, rule).map((phrase) => html`<p>${phrase}</p>`)}
${examples.map(renderExample)}</tbody>`;
}

/** A narrow screen then breaks an id between its words. */
const insertWordBreaks = (id: string): Markup[] => id.split(/(?<=[._])/).map((word) => html`${word}<wbr>`);
