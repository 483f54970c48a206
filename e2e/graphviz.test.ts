import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { printRouterGraph } from '../src/index.js';
import { EVERY_RULE, extractRulePhrases } from '../test/offline/every-rule.js';
import { SPECIAL_NAME_CHAIN, SPECIAL_NAMES } from '../test/offline/special-names.js';
import { buildRouter, PIPELINE } from '../test/support/routers.js';

/** The text and the arrows that Graphviz draws. */
function renderDiagram(tools) {
  const input = printRouterGraph(buildRouter(tools).router, { format: 'dot' });
  const { objects, edges } = JSON.parse(execFileSync('dot', ['-Tjson'], { input, encoding: 'utf8' }));
  const labels = objects.map((node) => node._ldraw_.filter(({ op }) => op === 'T').map(({ text }) => text));
  return { labels, arrows: edges.map(({ tail, head, style = 'solid' }) => [labels[tail][0], labels[head][0], style]) };
}

it('draws entries, terminals and rules', () => {
  const { labels, arrows } = renderDiagram({ ...PIPELINE, commit: { nextAllowed: [], requires: ['search'] } });
  expect(labels).toEqual([['start'], ['commit', 'terminal', "requires 'search'"], ['review'], ['search']]);
  expect(arrows.sort()).toEqual([
    ['review', 'commit', 'solid'],
    ['search', 'commit', 'dashed'],
    ['search', 'review', 'solid'],
    ['start', 'search', 'solid'],
  ]);
});

it('draws every kind of rule', () => {
  const phrases = extractRulePhrases(printRouterGraph(buildRouter(EVERY_RULE).router));
  expect(renderDiagram(EVERY_RULE).labels.flat()).toEqual(expect.arrayContaining(['user', ...phrases]));
});

it('draws any name as it is', () => {
  expect(renderDiagram(SPECIAL_NAME_CHAIN).arrows.sort()).toEqual(
    SPECIAL_NAMES.map((name, index) => [SPECIAL_NAMES[index - 1] ?? 'start', name, 'solid']).sort(),
  );
});
