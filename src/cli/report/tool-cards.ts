// The report's chart. A node diagram is unreadable past a few tools, so each tool has a card with bars for what followed it.

import { describeToolRules, getOrderKind, getSortedTools } from '../../graph/diagram.js';
import { formatCount, formatNumber } from '../../offline/format.js';
import type { Tool } from '../../rules/rule.js';
import { html, type Markup } from './markup.js';
import type { CallCounts, CheckSummary } from './summary.js';

const NONE: CallCounts = { calls: 0, broken: 0 };

const compareBySeverity = (a: CallCounts, b: CallCounts): number => b.broken - a.broken || b.calls - a.calls;

const getMaxCalls = (all: Iterable<CallCounts>): number => [...all].reduce((max, { calls }) => Math.max(max, calls), 1);

/** A card for the start, and one for each tool, those with violations first. */
export function renderToolCards(summary: CheckSummary): Markup {
  const { policy, routed } = summary;
  const getCallCounts = ({ name }: Tool): CallCounts => routed.get(name) ?? NONE;
  const tools = getSortedTools(policy).sort((a, b) => compareBySeverity(getCallCounts(a), getCallCounts(b)));
  const maxCalls = getMaxCalls(routed.values());
  return html`<div class="cards">
${policy.graph.entries.size > 0 && html`<section><h3>Start, or a user message</h3>${renderSuccessors(summary, null)}</section>`}
${tools.map((tool) => renderToolCard(summary, tool, getCallCounts(tool), maxCalls))}
</div>`;
}

function renderToolCard(summary: CheckSummary, tool: Tool, callCounts: CallCounts, maxCalls: number): Markup {
  const { calls, broken } = callCounts;
  const rules = describeToolRules(tool, summary.policy.defaultMode);
  const caption = [getOrderKind(tool), formatCount(calls, 'call')].filter(Boolean).join(' · ');
  return html`<section${broken > 0 && html` class="broken"`}><h3><code>${tool.name}</code></h3>
<p class="note">${caption}${broken > 0 && html` · <b class="bad">${formatCount(broken, 'violation')}</b>`}</p>${renderBar(callCounts, maxCalls)}
${renderSuccessors(summary, tool.name)}
${rules.length > 0 && html`<details class="note"><summary>Rules</summary>${rules.map((rule) => html`<p>${rule}</p>`)}</details>`}
</section>`;
}

/** What came after a tool or the start, and what else could have. */
function renderSuccessors({ policy: { graph }, transitions }: CheckSummary, from: string | null): Markup {
  const allowed = (from === null ? graph.entries : graph.next.get(from)) ?? new Set<string>();
  const usedSuccessors = transitions.get(from) ?? new Map<string, CallCounts>();
  const unusedSuccessors = [...allowed].filter((name) => graph.next.has(name) && !usedSuccessors.has(name));
  const maxCalls = getMaxCalls(usedSuccessors.values());
  const rows = [...usedSuccessors]
    .sort(([, a], [, b]) => compareBySeverity(a, b))
    .map(([name, callCounts]) => {
      const { calls, broken } = callCounts;
      const legal = calls > broken ? formatNumber(calls - broken) : '';
      return html`<li><span${!allowed.has(name) && html` class="bad"`}>${allowed.has(name) ? '→' : '✕'} <code>${name}</code></span> <span>${legal}${broken > 0 && html`${legal && ' + '}<b class="bad">${formatNumber(broken)}</b>`}</span>${renderBar(callCounts, maxCalls)}`;
    });
  return html`${rows.length > 0 && html`<ul class="next">${rows}</ul>`}
${unusedSuccessors.length > 0 && html`<p class="note untaken">Also allowed: <code>${unusedSuccessors.join(', ')}</code></p>`}`;
}

/** A bar for some calls out of `whole`, with the broken ones in their own colour. */
export function renderBar({ calls, broken }: CallCounts, total: number): Markup {
  const renderSegment = (className: string, size: number): Markup | false =>
    size > 0 && html`<i class="${className}" style="width:${((100 * size) / total).toFixed(1)}%"></i>`;
  return html`<div class="bar">${renderSegment('legal', calls - broken)}${renderSegment('bad', broken)}</div>`;
}
