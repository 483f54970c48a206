import { resolve } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/index.js';
import { lint } from '../../src/offline/lint.js';
import { getPolicyContext } from '../../src/runtime/policy.js';
import { checkTrajectory } from '../../src/testing.js';
import { files, loadPage } from '../recipes/page.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';
import { FORMATS } from './formats.js';

const getFindings = (router) => lint(getPolicyContext(router).policy);
const listKinds = (tools, options?) =>
  getFindings(buildRouter(tools, options).router).map(({ tool, kind }) => `${tool}:${kind}`);

const VALID_PIPELINE = { ...PIPELINE, search: { entry: true, nextAllowed: ['review'] } };

it('finds nothing in sound rules', () => {
  expect([listKinds(VALID_PIPELINE), listKinds(PIPELINE), listKinds(REFUNDS)]).toEqual([[], [], []]);
});

it('finds tools that nothing leads to, and what depends on them', () => {
  const tools = {
    ...VALID_PIPELINE,
    lost: { nextAllowed: [], required: true },
    use: { anytime: true, requires: ['lost'] },
  };
  expect(listKinds(tools)).toEqual(['lost:never-callable', 'use:unmet-prerequisite', 'lost:required-unreachable']);
});

it('finds a prerequisite that only comes later', () => {
  expect(listKinds({ ...VALID_PIPELINE, review: { nextAllowed: ['commit'], requires: ['commit'] } })).toEqual([
    'review:unmet-prerequisite',
    'commit:never-callable',
  ]);
});

it('accounts for a new turn, which lets another branch come first', () => {
  const tools = {
    a: { entry: true, nextAllowed: ['b', 'c'] },
    b: { nextAllowed: [] },
    c: { nextAllowed: [], requires: ['b'] },
  };
  expect([listKinds(tools), listKinds(tools, { reopen: false })]).toEqual([[], ['c:unmet-prerequisite']]);
});

it('finds a notAfter that always applies', () => {
  expect(listKinds({ ...VALID_PIPELINE, commit: { nextAllowed: [], notAfter: ['search'] } })).toEqual([
    'commit:never-callable',
  ]);
  const refund = { ...REFUNDS.refund, notAfter: REFUNDS.refund.requires };
  expect(listKinds({ ...REFUNDS, refund })).toEqual(['refund:never-callable']);
});

it('finds a notAfter that an allOf requires', () => {
  const c = { anytime: true, requires: [{ allOf: ['a', 'b'] }], notAfter: ['a'] };
  const tools = { a: { anytime: true }, b: { anytime: true } };
  expect(listKinds({ ...tools, c })).toEqual(['c:never-callable']);
  expect(listKinds({ ...tools, c: { ...c, requires: [{ anyOf: ['a', 'b'] }] } })).toEqual([]);
});

it('finds a prerequisite that is always stale', () => {
  const createCommitRules = (tool, since) => ({ nextAllowed: [], requires: [{ tool, since: [since] }] });
  const listViolations = (...condition: [any, any]) =>
    listKinds({ ...VALID_PIPELINE, commit: createCommitRules(...condition) });
  expect(listViolations('search', 'review')).toEqual(['commit:unmet-prerequisite']);
  expect(listViolations('review', 'review')).toEqual(['commit:unmet-prerequisite']);
  expect(listViolations('<user>', '<user>')).toEqual(['commit:unmet-prerequisite']);
  expect(listViolations('review', 'search')).toEqual([]);
  expect(listViolations('<user>', 'review')).toEqual([]);
  expect(listViolations('search', { tool: 'review', same: 'path' })).toEqual([]);
});

it('finds a rule of a case, or one that warns, that every call breaks', () => {
  const when = () => true;
  const createShellTools = (requires) => ({
    shell: { anytime: true, cases: { test: { when }, push: { when, requires } } },
  });
  expect(getFindings(buildRouter(createShellTools([{ tool: 'shell.test', since: ['shell'] }])).router)).toMatchObject([
    { kind: 'always-broken', tool: 'shell', rule: 'shell.push.requires.shell.test' },
  ]);
  expect(listKinds(createShellTools(['shell.push']))).toEqual(['shell:always-broken']);
  expect(listKinds(createShellTools([{ tool: 'shell.test', since: ['shell.push'] }]))).toEqual([]);

  const createCommitRules = (mode) => ({
    ...VALID_PIPELINE,
    commit: { nextAllowed: [], notAfter: [{ tool: 'search', mode }] },
  });
  expect([listKinds(createCommitRules('warn')), listKinds(createCommitRules('ask'))]).toEqual([
    ['commit:always-broken'],
    [],
  ]);
});

it.each([true, false])('finds a case that requires itself, with strictMode %s', (strictMode) => {
  const cases = { push: { when: ({ push }) => push, requires: ['git.push'] } };
  expect(listKinds({ git: { anytime: true, cases } }, { strictMode })).toEqual(['git:always-broken']);
});

describe('facts', () => {
  const [orders, other] = [defineFacts<any>('orders'), defineFacts<any>('order')];
  const isPending = ({ id }, facts) => facts(orders).get(id)?.status === 'pending';
  const createTools = (remember, check: any = isPending) => ({
    read: { anytime: true, remember },
    cancel: { anytime: true, checks: [check] },
  });
  const rememberOrder = (order, facts) => order.status === 'pending' && facts(orders).set(order.id, order);

  it.each<any>([
    ['no tool remembers', undefined],
    ['another table is written', (order, facts) => facts(other).set(order.id, order)],
    ['a callback writes another', ({ rows }, facts) => rows.map((row) => facts(other).set(row.id, row))],
    ['the check has a name', undefined, { id: 'pending', test: isPending }],
    ['the key is made of two fields', undefined, ({ a, b }, facts) => facts(orders).has(`${a}/${b}`)],
    ['the key is a path', undefined, ({ path }, facts) => facts(orders).has(resolve(path))],
  ])('finds a table that is never written when %s', (_name, remember, check) => {
    expect(listKinds(createTools(remember, check))).toEqual(['cancel:unwritten-fact']);
  });

  it.each<any>([
    ['it is written', (order, facts) => facts(orders).set(order.id, order)],
    ['the write is behind a condition', rememberOrder],
    ['a helper writes it', (order, facts) => rememberOrder(order, facts)],
    ['one write of two is reached', (o, facts) => facts(other).set(o.id, 1) && o.n === 2 && facts(orders).set(o.id, o)],
    ['a helper is not reached', (o, facts) => facts(other).set(o.id, 1) && o.n === 2 && rememberOrder(o, facts)],
    ['remember throws on a stub', (text, facts) => JSON.parse(text) && facts(orders).set('a', 1)],
    [
      'remember would loop on one',
      (node, facts) => {
        while (node.parent) node = node.parent;
        facts(orders).set(node.id, 1);
      },
    ],
    ['its key is fixed', undefined, ({ id }, facts) => facts(orders).get('own') === id],
  ])('finds nothing when %s', (_name, remember, check) => {
    expect(listKinds(createTools(remember, check))).toEqual([]);
  });
});

describe('required after', () => {
  const required = { after: ['edit'] };

  it.each([
    [
      'no route leads back to it',
      { test: { entry: true, nextAllowed: ['edit'], required }, edit: { nextAllowed: [] } },
    ],
    ['its trigger excludes it', { test: { notAfter: ['edit'], required }, edit: {} }],
  ])('is unreachable when %s', (_name, tools) => {
    expect(listKinds(tools)).toEqual(['test:required-unreachable']);
  });

  it('is reachable through another tool', () => {
    const edit = { entry: true, nextAllowed: ['build'] };
    expect(listKinds({ edit, build: { nextAllowed: ['test'] }, test: { nextAllowed: [], required } })).toEqual([]);
  });
});

describe('provenance', () => {
  const lost = { nextAllowed: [] };
  const search = { tool: 'lost', path: 'output.email' };
  const lintSources = (...from) =>
    listKinds({ ...VALID_PIPELINE, lost, send: { provenance: [{ fields: ['to'], from }] } });

  it('is always broken if no source can be called', () => {
    expect(lintSources(search)).toEqual(['lost:never-callable', 'send:always-broken']);
    expect(lintSources(search, '<user>')).toEqual(['lost:never-callable']);
  });

  it('reads its tables of facts', () => {
    expect(lintSources(defineFacts('contacts'))).toContain('send:unwritten-fact');
  });
});

it('finds nothing in once, per and latest', () => {
  const limits = [{ id: 'cap', max: 1, per: 'tenant' }];
  expect(listKinds({ test: {}, commit: { once: 'id', limits, requires: [{ tool: 'test', latest: true }] } })).toEqual(
    [],
  );
});

it('finds nothing in the recipes', async () => {
  for (const name in files) if (/^const router\b/m.test(files[name])) files[name] += 'export { router };';
  const { recipes } = await loadPage();
  const routers = Object.values<any>(recipes).flatMap(({ router }) => router ?? []);
  expect(routers.length).toBeGreaterThan(12);
  expect(routers.flatMap(getFindings)).toEqual([]);
});

it('never calls a tool impossible that the engine lets be called', () => {
  const names = ['a', 'b', 'c', 'd'];
  const optionalName = fc.subarray(names, { maxLength: 1 });
  const order = fc.oneof(fc.record({ nextAllowed: fc.subarray(names) }), fc.constant({ anytime: true }));
  const prerequisites = fc.array(fc.record({ tool: fc.constantFrom(...names), since: optionalName }), { maxLength: 1 });
  const rules = fc
    .tuple(order, prerequisites, optionalName)
    .map(([order, requires, notAfter]) => ({ ...order, requires, notAfter }));
  const graph = fc.record({
    a: fc.record({ entry: fc.constant(true), nextAllowed: fc.subarray(names) }),
    b: rules,
    c: rules,
    d: rules,
  });
  fc.assert(
    fc.property(graph, fc.boolean(), (tools, reopen) => {
      const { router } = buildRouter(tools, { reopen });
      let routes: string[][] = [[]];
      for (let length = 0; length < 4; length++) {
        routes = routes
          .flatMap((route) => names.map((name) => [...route, 'user', name]))
          .filter((route) => checkTrajectory(router, FORMATS.model(route)).ok);
        const called = new Set(routes.flat());
        expect(getFindings(router).filter(({ tool }) => called.has(tool))).toEqual([]);
      }
    }),
    { seed: 6, numRuns: 100 },
  );
});
