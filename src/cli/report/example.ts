import { describeCallNotes } from '../../offline/call-notes.js';
import type { CheckedCall } from '../../offline/check-events.js';
import { formatCount } from '../../offline/format.js';
import { html, type Markup } from './markup.js';
import type { Example } from './rule-summary.js';
import { describeExample } from './text.js';

/** An example that expands to its conversation's calls, with those that broke the rule marked. */
export function renderExample(example: Example): Markup {
  const { calls, firstIndex, failures, totalCalls } = example;
  const endIndex = firstIndex + calls.length;
  const labels = labelCalls(example);
  const renderUnmet = (index: number): Markup | false =>
    failures.get(index)?.reason === 'incomplete' &&
    html`<li class="marked"><span></span><span><b>Ended without the required call</b></span>`;
  const items = calls.map((call, offset) => {
    const index = firstIndex + offset;
    return html`${renderUnmet(index)}${renderCall(call, calls[offset - 1], index, labels.get(index))}`;
  });
  return html`<details><summary><code>${describeExample(example)}</code></summary><ol class="calls">
${firstIndex > 0 && renderAside(formatCount(firstIndex, 'earlier call'))}
${items}${renderUnmet(endIndex)}
${totalCalls > endIndex && renderAside(formatCount(totalCalls - endIndex, 'later call'))}
</ol></details>`;
}

/** The text beside each marked call, by index. A conflict within a step marks both of its sides. */
function labelCalls({ calls, firstIndex, failures }: Example): Map<number, string> {
  const labels = new Map<number, string>();
  for (const [index, { reason, beside }] of failures) {
    if (reason === 'incomplete') continue;
    const isParallel = reason === 'parallel';
    const other = beside ? `'${beside}'` : 'another call';
    labels.set(index, isParallel ? `ran beside ${other}, so either could have finished first` : 'broke this rule');
    const step = calls[index - firstIndex]?.step;
    for (const [offset, call] of isParallel ? calls.slice(0, index - firstIndex).entries() : []) {
      if (call.step === step && call.tool === beside)
        labels.getOrInsert(firstIndex + offset, `ran beside call ${index}`);
    }
  }
  return labels;
}

const renderAside = (text: string): Markup => html`<li class="aside"><span></span><span>${text}</span>`;

function renderCall(call: CheckedCall, previous: CheckedCall | undefined, index: number, label = ''): Markup {
  return html`${!!previous && call.turn > previous.turn && renderAside('user message')}
<li${!!label && html` class="marked"`}><span>${index}</span><span><code>${call.tool}</code> <small>${describeCallNotes(call, previous)}</small>${!!label && html` <b>${label}</b>`}</span>`;
}
