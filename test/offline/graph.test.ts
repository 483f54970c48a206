import { JSDOM } from 'jsdom';
import { describe, expect, it, vi } from 'vitest';
import { printRouterGraph } from '../../src/index.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { EVERY_RULE, extractRulePhrases } from './every-rule.js';
import { SPECIAL_NAME_CHAIN, SPECIAL_NAMES } from './special-names.js';

const printGraph = (tools, options?) => printRouterGraph(buildRouter(tools).router, options);

describe('text', () => {
  it('is sorted, a line a tool', () => {
    expect(printGraph({ think: { anytime: true }, ...PIPELINE, a: { nextAllowed: ['search', 'commit'] } })).toBe(
      'a -> commit, search\ncommit -> (terminal)\nreview -> commit\nsearch -> review\nthink -> (anytime)',
    );
  });

  it('adds the other rules to the line', () => {
    expect(
      printGraph({ ...REFUNDS, open: { entry: true, nextAllowed: [], maxCalls: 1, required: true } }).split('\n'),
    ).toEqual([
      'lookup -> (anytime)',
      'open -> (terminal)  [entry; at most 1x; required]',
      "refund -> (anytime)  [requires 'lookup' with the same orderId; not after 'refund' with the same orderId]",
    ]);
  });

  it('has shared rules, obligations and `latest`', () => {
    const limits = [{ id: 'cap', max: 5, per: 'tenant' }];
    const commit = { once: 'id', limits, requires: [{ tool: 'test', latest: true }] };
    const [commitLine, , testLine] = printGraph({ commit, edit: {}, test: { required: { after: ['edit'] } } }).split(
      '\n',
    );
    expect(extractRulePhrases(commitLine).sort()).toEqual([
      'at most 1x for each id in all conversations',
      'at most 5x per tenant in all conversations',
      "requires 'test' (its latest call)",
    ]);
    expect(testLine).toBe("test -> (anytime)  [required after 'edit']");
  });

  it('has provenance, with an edge from each source in a diagram', () => {
    const from = ['<user>', { tool: 'find', path: 'output.email' }];
    const tools = { find: {}, send: { provenance: [{ fields: ['to'], from }] } };
    expect(extractRulePhrases(printGraph(tools))).toEqual([expect.stringMatching(/\bto\b.*'find'/)]);
    expect(printGraph(tools, { format: 'dot' }).match(/\w+ -> .*/g)).toEqual([
      't0 -> t1 [style=dashed]',
      'user -> t1 [style=dashed]',
    ]);
  });

  it('has every kind of rule', () => {
    expect(printGraph(EVERY_RULE).split('\n')).toEqual([
      "book -> (terminal)  [order (ask); requires a user message since 'quote' (ask); at most 100 in total amount across 'quote' and 'book' (ask); must pass the check 'own-card'; required]",
      "quote -> book  [entry; at most 100 in total amount across 'quote' and 'book'; next depends on the result; remembers facts]",
      "send -> (anytime)  [requires 'quote' or 'shell.test' within 60 s; not after 'book' or 'send'; not after 'quote' and 'shell' (failed and denied calls count) (warn); one call at a time for each to]",
      "shell -> (anytime)  [as 'shell.test', at most 2x; at most 3x for each identical input since a user message]",
    ]);
  });

  it('keeps a name with a line break on its line', () => {
    expect(printGraph({ 'a\nb': { anytime: true } })).toBe('a b -> (anytime)');
  });

  it('refuses an unknown format, and what is not a router', () => {
    expect(() => printGraph(PIPELINE, { format: 'svg' })).toThrow("Unknown graph format 'svg'");
    expect(() => printRouterGraph({} as any)).toThrow('Expected a router');
  });
});

describe('Mermaid', async () => {
  const { window } = new JSDOM();
  for (const name of ['window', 'document', 'CSSStyleSheet']) vi.stubGlobal(name, window[name]);
  // jsdom has no canvas to measure text on.
  window.HTMLCanvasElement.prototype.getContext = () => null;
  const { default: mermaid } = await import('mermaid');

  /** Mermaid wraps a label at any space. */
  const stripWhitespace = (text) => text.replace(/\s/g, '');

  /** The arrows that Mermaid draws, each with the text at its ends. */
  async function renderDiagram(tools) {
    const diagram = JSDOM.fragment((await mermaid.render('g', printGraph(tools, { format: 'mermaid' }))).svg);
    const getLabel = (id) => stripWhitespace(diagram.querySelector(`.node[data-id="${id}"]`).textContent);
    return [...diagram.querySelectorAll('.flowchart-link')].map(({ dataset, classList }) => {
      const [, from, to] = dataset.id.split('_');
      return [getLabel(from), getLabel(to), classList.contains('edge-pattern-dotted') ? 'dotted' : 'solid'];
    });
  }

  it('shows entries, terminals and rules', async () => {
    const commit = stripWhitespace("commit terminal requires 'search'");
    expect(await renderDiagram({ ...PIPELINE, commit: { nextAllowed: [], requires: ['search'] } })).toEqual([
      ['start', 'search', 'solid'],
      ['search', commit, 'dotted'],
      ['review', commit, 'solid'],
      ['search', 'review', 'solid'],
    ]);
  });

  it('draws every kind of rule, with arrows from the user and from the tool of a case', async () => {
    const arrows = await renderDiagram(EVERY_RULE);
    const labels = arrows.flat().join();
    for (const phrase of extractRulePhrases(printGraph(EVERY_RULE))) expect(labels).toContain(stripWhitespace(phrase));
    expect(arrows.filter(([, , style]) => style === 'dotted').map(([from]) => from)).toEqual(
      ['quote', 'shell', 'user'].map((name) => expect.stringMatching(`^${name}`)),
    );
  });

  it('keeps any name as text', async () => {
    const labels = [
      'start',
      `${SPECIAL_NAMES[0]} entry`,
      ...SPECIAL_NAMES.slice(1, -1),
      `${SPECIAL_NAMES.at(-1)} terminal`,
    ].map(stripWhitespace);
    expect((await renderDiagram(SPECIAL_NAME_CHAIN)).sort()).toEqual(
      labels
        .slice(1)
        .map((label, index) => [labels[index], label, 'solid'])
        .sort(),
    );
  });
});
