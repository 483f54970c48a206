import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { JSDOM } from 'jsdom';
import { describe, expect, it } from 'vitest';
import { FORMATS } from '../offline/formats.js';
import { SPECIAL_NAME_CHAIN, SPECIAL_NAMES } from '../offline/special-names.js';
import { PIPELINE, REFUNDS } from '../support/routers.js';
import {
  checkRecords,
  IMPORT,
  runCli,
  tempDirectory,
  toJsonLines,
  writePolicyModule,
  writeRouterModule,
  writeTempFile,
} from './run.js';

const pipeline = writeRouterModule(PIPELINE);
const refunds = writeRouterModule(REFUNDS);
const CLEAN = ['search', 'review', 'commit'];
const SKIPS = ['search', 'log', 'commit'];

const createOrderCall = (tool, orderId) => ({ tool, input: { orderId } });

/** One conversation breaks `requires` three times. Two break `notAfter`, one of them within a step. */
const REFUND_LOGS = [
  [createOrderCall('refund', 1), createOrderCall('refund', 2), createOrderCall('refund', 3)],
  [createOrderCall('lookup', 1), createOrderCall('refund', 1), 'user', createOrderCall('refund', 1)],
  [createOrderCall('lookup', 1), [createOrderCall('refund', 1), createOrderCall('refund', 1)]],
].map(FORMATS.model);

const renderText = async (module, records) => (await runCli(['check', module, '-'], toJsonLines(records))).stdout;

/** The page's source, and the texts of what a selector finds in it. */
async function renderPage(module, input) {
  const path = join(tempDirectory, 'report.html');
  await runCli(['check', module, '-', '--html', path], Array.isArray(input) ? toJsonLines(input) : input);
  const source = readFileSync(path, 'utf8');
  expect(source).not.toMatch(/NaN|undefined/);
  const { document } = new JSDOM(source).window;
  const queryTexts = (selector) =>
    [...document.querySelectorAll(selector)].map(({ textContent }) => textContent.trim());
  return { source, queryTexts };
}

describe('as text', () => {
  it('has one entry for a rule, wherever it was broken', async () => {
    expect(await renderText(pipeline, [CLEAN, { id: 'a', messages: SKIPS }, SKIPS, ['commit'], SKIPS, SKIPS])).toBe(
      `commit.order: 5 conversations, 5 calls
  'commit' may not come after 'search' (4), first (1)
    <stdin>:2 (id a), call 2
    <stdin>:3, call 2
    <stdin>:4, call 0
    and 2 more

Outside the router: log (4)

5 violations in 5 of 6 conversations (16 calls).
`,
    );
  });

  it('ranks rules by conversations, and takes one example from each', async () => {
    expect(await renderText(refunds, REFUND_LOGS)).toBe(`refund.notAfter.refund: 2 conversations, 2 calls
  'refund': not after 'refund' with the same orderId
  1 call could not run beside another call
    <stdin>:2, call 2
    <stdin>:3, call 2

refund.requires.lookup: 1 conversation, 3 calls
  'refund': requires 'lookup' with the same orderId
    <stdin>:1, call 0

5 violations in 3 of 3 conversations (9 calls).
`);
  });

  it('counts a shared limit as one rule, and a call for each rule that it broke', async () => {
    const rules = { limits: [{ id: 'budget', max: 1 }] };
    const module = writeRouterModule({ a: rules, b: { ...rules, notAfter: ['a'] } });
    const report = await renderText(module, [
      ['a', 'b'],
      ['b', 'a'],
    ]);
    expect(report.match(/^\S+: .*/gm)).toEqual([
      'budget: 2 conversations, 2 calls',
      'b.notAfter.a: 1 conversation, 1 call',
    ]);
    expect(report).toContain('2 violations in 2 of 2');
  });

  it('says when it is the result that excludes a successor', async () => {
    const tools = `[{ name: 'test', nextAllowed: ['ship'], nextWhen: () => [] }, { name: 'ship', nextAllowed: [] }]`;
    const module = writeTempFile(`${IMPORT} export default createRouterFromTools(${tools});`, 'narrowing.ts');
    const report = await renderText(module, [FORMATS.model(['test', 'ship']), ['test', 'test']]);
    expect(report).toContain("'ship' may not come after that result of 'test'");
    expect(report).toContain("'test' may not come after 'test'");
  });

  it('keeps control characters in a log off the terminal', async () => {
    const input = `${toJsonLines([{ id: '\x1b[2J', messages: ['commit', 'x\x1b[2J'] }])}\x1b[2J`;
    const { stdout, stderr } = await runCli(['check', pipeline, '-'], input);
    expect(stdout + stderr).toContain('x [2J');
    expect(stdout + stderr).not.toContain('\x1b');
  });
});

describe('as JSON', () => {
  it('lists every violation', async () => {
    const { violations, ...summary } = await checkRecords(pipeline, Array(2000).fill(SKIPS));
    expect(violations).toHaveLength(2000);
    expect(violations[1]).toEqual({
      file: '<stdin>',
      line: 2,
      index: 2,
      prev: 'search',
      next: 'commit',
      reason: 'order',
      rules: ['commit.order'],
    });
    expect(summary).toMatchObject({ ok: false, calls: 6000, groups: [{ count: 2000 }], unrouted: { log: 2000 } });
  });

  it("gives the deciding rule's condition or maximum as the cause", async () => {
    const module = writeRouterModule({
      open: { maxCalls: 1 },
      edit: { requires: ['open'], notAfter: ['close'] },
      close: {},
    });
    const { violations } = await checkRecords(module, [['edit', 'open', 'open', 'close', 'edit']]);
    expect(violations.map(({ cause }) => cause)).toEqual(["'open'", '1', "'close'"]);
    const both = FORMATS.model([['open', 'open']]);
    expect((await checkRecords(module, [both])).violations).toMatchObject([{ reason: 'parallel', cause: "'open'" }]);
  });

  it('summarizes each rule', async () => {
    const { rules, affected } = await checkRecords(refunds, REFUND_LOGS);
    expect([affected, rules.length]).toEqual([3, 2]);
    expect(rules[0]).toEqual({
      id: 'refund.notAfter.refund',
      text: expect.stringContaining("not after 'refund'"),
      conversations: 2,
      modes: ['warn'],
      calls: 2,
      reasons: { notAfter: 1, parallel: 1 },
      tools: { refund: 2 },
      examples: [2, 3].map((line) => ({ file: '<stdin>', line, index: 2 })),
    });
  });
});

describe('as a page', () => {
  it("opens an example as its conversation's calls, with the broken one marked", async () => {
    const { queryTexts } = await renderPage(refunds, REFUND_LOGS);
    expect(queryTexts('tbody th')).toEqual(['refund.notAfter.refund', 'refund.requires.lookup']);
    const example = 'tbody:first-of-type details:first-of-type';
    expect(queryTexts(`${example} summary`)).toEqual(['<stdin>:2, call 2']);
    expect(queryTexts(`${example} li`)).toEqual(['0lookup', '1refund', 'user message', '2refund  broke this rule']);
    expect(queryTexts('tbody:last-of-type .marked')).toHaveLength(3);
  });

  it('shows a sequential violation first, and marks both calls of a conflict within a step', async () => {
    const { queryTexts } = await renderPage(refunds, REFUND_LOGS.toReversed());
    expect(queryTexts('tbody:first-of-type summary')).toEqual(['<stdin>:2, call 2', '<stdin>:1, call 2']);
    expect(queryTexts('tbody:first-of-type details:last-of-type .marked')).toEqual([
      '1refund  ran beside call 2',
      "2refund same step ran beside 'refund', so either could have finished first",
    ]);
  });

  it('labels a rule that only warns, and explains a sum above the total', async () => {
    const tools = "[{ name: 'a', maxCalls: 1, limits: [{ max: 1, mode: 'warn' }] }]";
    const module = writeTempFile(
      `${IMPORT} export default createRouterFromTools(${tools}, { strictMode: true });`,
      'warns.ts',
    );
    const { queryTexts } = await renderPage(module, [['a', 'a']]);
    expect(queryTexts('tbody th')).toEqual(['a.maxCalls', 'a.limit only warns']);
    expect(queryTexts('.below')).toEqual([expect.stringContaining('add up to 2')]);
    expect(await renderText(module, [['a', 'a']])).toMatch(/^a\.limit \(only warns\): 1 conv.*add up to 2/ms);
    expect((await renderPage(pipeline, [SKIPS])).queryTexts('.below')).toEqual([
      expect.stringContaining('not in strict mode'),
    ]);
  });

  it('gives the reason of each input problem', async () => {
    const { queryTexts } = await renderPage(pipeline, '["search"]\n7\n{"a": b}');
    expect(queryTexts('.list li')).toEqual([
      '<stdin>:2: Expected a conversation, not number.',
      "<stdin>:3: Not valid JSON: Unexpected token 'b'.",
    ]);
  });

  it('shows the calls around the broken one of a long conversation', async () => {
    const logs = Array(100).fill('log');
    const { queryTexts } = await renderPage(pipeline, [[...logs, 'commit', ...logs]]);
    expect(queryTexts('.aside')).toEqual(['40 earlier calls', '80 later calls']);
    expect(queryTexts('.marked')).toEqual(['100commit  broke this rule']);
  });

  it('marks the end for a required tool', async () => {
    const module = writeRouterModule({ ...PIPELINE, commit: { nextAllowed: [], required: true } });
    const { queryTexts } = await renderPage(module, [['search']]);
    expect(queryTexts('.calls li')).toEqual(['0search', 'Ended without the required call']);
  });

  it('shows what followed each tool, and the tools with violations first', async () => {
    const { queryTexts } = await renderPage(pipeline, [CLEAN, CLEAN, SKIPS]);
    expect(queryTexts('section h3')).toEqual(['Start, or a user message', 'commit', 'search', 'review']);
    expect(queryTexts('.next li')).toEqual(['→ search 3', '✕ commit 1', '→ review 2', '→ commit 2']);
  });

  it("keeps control characters out of an example's calls", async () => {
    const { source } = await renderPage(pipeline, toJsonLines([['\x1b[2J', 'commit']]));
    expect(source).toContain('<code> [2J</code> <small>');
  });

  it('keeps any name as text, and loads nothing', async () => {
    const markup = '</code><script>alert(1)</script>';
    const { queryTexts } = await renderPage(writeRouterModule(SPECIAL_NAME_CHAIN), [
      { id: markup, messages: [markup, ...SPECIAL_NAMES.toReversed()] },
    ]);
    expect(queryTexts('h3 code').sort()).toEqual(SPECIAL_NAMES.toSorted());
    expect(queryTexts('.calls code')).toContain(markup);
    expect(queryTexts('script, img, link, [src], [href]')).toEqual([]);
  });
});

describe('in every form', () => {
  it("holds no input, output or check's text", async () => {
    const tools = "[{ name: 'pay', checks: [({ card }) => 'Not ' + card] }]";
    const module = writeTempFile(`${IMPORT} export default createRouterFromTools(${tools});`, 'checked.ts');
    const logs = [FORMATS.model([{ tool: 'pay', input: { card: 'SECRET' }, output: 'SECRET' }])];
    const { source } = await renderPage(module, `${toJsonLines(logs)}{"card": SECRET}`);
    for (const report of [source, await renderText(module, logs), JSON.stringify(await checkRecords(module, logs))]) {
      expect(report).toContain('must pass a check');
      expect(report).not.toContain('SECRET');
    }
  });

  it('names the rules that the logs could not decide', async () => {
    const module = writeRouterModule({ ...REFUNDS, ping: { limits: [{ max: 1, withinMs: 1000 }] } });
    const logs = [['lookup', 'refund'], FORMATS.model(['ping', 'ping'])];
    const lines = [
      'refund.requires.lookup: no inputs or results in 1 conversation',
      'refund.notAfter.refund: no inputs or results in 1 conversation',
      'ping.limit: no times in 1 conversation',
    ];
    expect(await renderText(module, logs)).toContain(['Not checked:', ...lines].join('\n  '));
    expect((await renderPage(module, logs)).queryTexts('.list li')).toEqual(lines);
    expect((await checkRecords(module, logs)).unchecked).toContainEqual({ id: 'ping.limit', lacks: 'times' });
  });

  it('says that a shared rule is evaluated within each conversation', async () => {
    const module = writePolicyModule({ refund: { once: 'orderId', limits: [{ id: 'cap', max: 2, per: 'customer' }] } });
    const [first, second, third] = [1, 2, 3].map((orderId) => ({
      ...createOrderCall('refund', orderId),
      output: 'ok',
    }));
    const logs = [[first], [first, first], [first, second, third]];
    const caveat = expect.stringMatching(/within each conversation, and not across them: (?=.*refund\.once)(?=.*cap)/);
    expect(await renderText(module, logs)).toEqual(caveat);
    expect((await renderPage(module, logs)).queryTexts('.caveat')).toEqual([caveat]);
    const { found, shared } = await checkRecords(module, logs);
    expect([found, shared.sort()]).toEqual([
      ['1:refund:once', '2:refund:limit'],
      ['cap', 'refund.once'],
    ]);
  });

  it('shows an obligation at the end of the turn that left it unmet', async () => {
    const module = writeRouterModule({ edit: {}, test: { required: { after: ['edit'] } } });
    const logs = [['edit', { user: 'Go on.' }, 'test']];
    expect(await renderText(module, logs)).toContain(
      "test.required: 1 conversation\n  'test' is required after 'edit', and a turn ended without it\n    <stdin>:1, before call 1",
    );
    const { queryTexts } = await renderPage(module, logs);
    expect(queryTexts('.calls li')).toEqual(['0edit', 'Ended without the required call', 'user message', '1test']);
    expect(queryTexts('section.broken')).toEqual([]);
  });

  it('states a check by its description', async () => {
    const tools = "[{ name: 'pay', checks: [{ id: 'own', description: 'the card is on file', test: () => false }] }]";
    const module = writeTempFile(`${IMPORT} export default createRouterFromTools(${tools});`, 'described.ts');
    const { queryTexts } = await renderPage(module, [FORMATS.model(['pay'])]);
    expect(queryTexts('tbody p')).toEqual(["'pay': the card is on file"]);
  });

  it('counts the results that were assumed to be successes', async () => {
    const logs = [FORMATS.responses(CLEAN)];
    const caveat = expect.stringContaining('no error flag: 3 results');
    expect(await renderText(pipeline, logs)).toEqual(caveat);
    expect((await renderPage(pipeline, logs)).queryTexts('.caveat')).toEqual([caveat]);
    expect((await checkRecords(pipeline, logs)).assumed).toBe(3);
  });

  it.each([[[]], [['other']], [FORMATS.model(['user'])]])('says that nothing was checked in %j', async (record) => {
    for (const report of [await renderText(pipeline, [record]), (await renderPage(pipeline, [record])).source]) {
      expect(report).toContain('Nothing was checked');
      expect(report).not.toContain('No violations');
    }
  });
});
