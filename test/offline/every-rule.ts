const budget = { id: 'budget', max: 100, sum: 'amount' };

/** Tools with each kind of rule, filter and mode. Each has an edge in a diagram. */
export const EVERY_RULE = {
  quote: { entry: true, nextAllowed: ['book'], nextWhen: () => ['book'], remember() {}, limits: [budget] },
  book: {
    nextAllowed: [],
    required: true,
    mode: 'ask',
    requires: [{ tool: '<user>', since: ['quote'] }],
    checks: [{ id: 'own-card', test: () => true, mode: 'block' }],
    limits: [budget],
  },
  send: {
    anytime: true,
    serial: 'to',
    requires: [{ anyOf: ['quote', { tool: 'shell.test', withinMs: 60_000 }] }],
    notAfter: ['book', 'send', { allOf: ['quote', { tool: 'shell', attempts: true }], mode: 'warn' }],
  },
  shell: {
    anytime: true,
    limits: [{ max: 3, same: '*', since: ['<user>'] }],
    cases: { test: { when: () => true, maxCalls: 2 } },
  },
};

/** The rules in a graph that was printed as text. */
export const extractRulePhrases = (text) => [...text.matchAll(/\[(.*)\]/g)].flatMap(([, rules]) => rules.split('; '));
