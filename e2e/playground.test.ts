import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { encodeFragment } from '../examples/worker/playground/session.ts';
import { sendChat, userMessage } from '../scripts/support/chat.ts';
import { launchChromium } from '../scripts/support/chromium.ts';
import { startModelServer } from '../scripts/support/model-server.ts';
import { waitUntil } from '../scripts/support/wait-until.ts';
import { openPlayground } from './support/playground.ts';

let directory, model, dev, browser, url;

/** Runs what `npm run dev` runs. */
function startDev(...args) {
  const child = spawn(process.execPath, ['scripts/dev.ts', ...args], { cwd: join(import.meta.dirname, '..') });
  const started = { child, output: '', closed: once(child, 'close') };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (started.output += data));
  return started;
}

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), 'toolroute-dev-'));
  [model, browser] = await Promise.all([startModelServer(), launchChromium()]);
  // Saved as an editor on Windows would.
  const vars = [`\uFEFFMODEL_BASE_URL=${model.baseURL}`, '', 'MODEL_API_KEY="key"', 'MODEL_ID=scripted'];
  await writeFile(join(directory, 'vars'), vars.join('\r\n'));
  dev = startDev('--port', '0', '--vars', join(directory, 'vars'));
  await waitUntil(() => /playground (is at|could not)/.test(dev.output), 'the dev server');
  url = /is at (\S+),/.exec(dev.output)?.[1] ?? expect.fail(dev.output);
});

afterAll(async () => {
  dev?.child.kill('SIGINT');
  await Promise.all([dev?.closed, browser?.close(), model?.close(), rm(directory, { recursive: true })]);
});

const PHONE = { viewport: { width: 390, height: 560 }, hasTouch: true, isMobile: true };

const openPage = (options = {}, address = url) => openPlayground(browser, address, options);

/** Opens a link that someone else made. */
const openLink = (code) => openPage({}, `${url}/${encodeFragment({ scenario: 'order', code, history: [] })}`);

const createSource = (tools, suffix = '') =>
  `import { createPolicy } from 'toolroute/core';\nexport const policy = createPolicy([\n${tools}\n], { strictMode: true });\n${suffix}`;

describe('acting as the model', () => {
  it('draws the graph, blocks a commit after search with its span event, and lets the model recover', async () => {
    const { page, clickAll, getVerdicts, getTexts, getEvent, errors } = await openPage();
    expect(await getTexts('#status dd')).toEqual(['<start>', 'search, think']);
    expect(await getTexts('.node .name')).toEqual(['search', 'review', 'commit', 'think', '<start>']);
    expect(await page.locator('#graph').getAttribute('aria-label')).toContain('search to review');

    await clickAll('search(typo)', 'commit');
    expect(await getTexts('.violation')).toEqual([expect.stringContaining("'commit' called after 'search'")]);
    expect(await getTexts('.event summary')).toEqual([expect.stringContaining('toolroute.violation')]);
    expect(await getEvent()).toMatchObject({
      'toolroute.prev': 'search',
      'toolroute.rule': 'commit.order',
      'toolroute.blocked': true,
    });
    const namesByClass = await Promise.all(
      ['current', 'legal', 'block'].map((className) => getTexts(`.node.${className} .name`)),
    );
    expect(namesByClass).toEqual([['search'], ['review', 'think'], ['commit']]);

    await clickAll('review', 'commit', 'User message');
    expect(await getVerdicts()).toEqual(['search(typo) ran', 'commit blocked', 'review ran', 'commit ran']);
    expect(await getTexts('#status dd')).toEqual(['commit', 'search, think']);
    await clickAll('Undo', 'Undo', 'think');
    expect(await getTexts('#position')).toEqual(['review']);
    expect(await getTexts('#log li:first-child .event')).toEqual([]);
    await clickAll('Start over');
    expect(await getVerdicts()).toEqual([]);
    expect(errors).toEqual([]);
  });

  it('turns a blocked repeat red, and evaluates the same calls again in warn mode', async () => {
    const { clickAll, getVerdicts, getEvent, getNodeColour, getLegendColour } = await openPage();
    await clickAll('search(typo)', 'search(typo)');
    expect(await getNodeColour('search')).toBe(await getLegendColour('blocked'));
    await clickAll('Warn');
    expect(await getVerdicts()).toEqual(['search(typo) ran', 'search(typo) warned, ran']);
    expect(await getNodeColour('search')).toBe(await getLegendColour('warned'));
    expect(await getEvent()).toMatchObject({ 'toolroute.blocked': false });
  });

  it('evaluates several calls as one step', async () => {
    const { page, clickAll, getVerdicts } = await openPage();
    await clickAll('search(typo)', 'Several at once', 'think', 'review', 'commit');
    await page.getByRole('button', { name: 'Remove think' }).click();
    await clickAll('Send as one step');
    expect(await getVerdicts()).toEqual(['search(typo) ran', 'review ran', 'commit blocked']);
  });

  it('executes quick clicks in order', async () => {
    const { page, getTexts, getVerdicts } = await openPage();
    await getTexts('main');
    await page.locator('#presets button').evaluateAll((buttons) => {
      for (const button of buttons.slice(0, 3)) button.click();
    });
    expect(await getVerdicts()).toEqual(['search(typo) ran', 'review ran', 'commit ran']);
  });

  it('works by keyboard alone', async () => {
    const { page, getTexts, getVerdicts } = await openPage();
    const getFocusedLabel = () =>
      page.evaluate('(document.activeElement.labels?.[0] ?? document.activeElement).textContent');
    for (const label of ['Warn', 'search(typo)', 'Several at once', 'review', 'commit', 'Send as one step']) {
      await getTexts('main');
      const key = label === 'review' ? 'Shift+Tab' : 'Tab';
      for (let tabCount = 0; (await getFocusedLabel()) !== label; tabCount++) {
        if (tabCount > 40) expect.fail(`Tab never reaches '${label}'.`);
        await page.keyboard.press(key);
      }
      await page.keyboard.press('Space');
    }
    expect(await getVerdicts()).toEqual(['search(typo) ran', 'review ran', 'commit warned, ran']);
    expect(await getFocusedLabel()).toBe('Send as one step');
  });

  it('fits a phone, and brings each result into view', async () => {
    const { page, clickAll, getTexts } = await openPage(PHONE);
    await clickAll('Since and cases');
    for (const label of ['shell(git commit)', 'edit', 'shell(git commit)']) {
      await page.evaluate('scrollTo(0, 0)');
      await clickAll(label);
      await getTexts('main');
      const { y, height } = await page.locator('.result').first().boundingBox();
      const log = await page.locator('#log').boundingBox();
      expect(y).toBeGreaterThanOrEqual(Math.max(0, log.y));
      expect(y + height).toBeLessThanOrEqual(PHONE.viewport.height);
    }
    await page.setViewportSize({ width: 900, height: 560 });
    expect((await page.locator('#calls-card').boundingBox()).x).toBeGreaterThan(400);
    await page.setViewportSize({ width: 320, height: 560 });
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
  });
});

describe('the scenarios', () => {
  /** Each line is a button, and after the arrow the verdict of its call. */
  it.each([
    ['Refund once', 'get_order(A) > ran', 'refund(B) > blocked', 'refund(A) > ran', 'refund(A) > blocked'],
    [
      'Facts and checks',
      'get_order(A): pending > ran',
      'get_order(A): shipped > ran',
      'cancel(A) > blocked',
      'get_order(A): pending > ran',
      'cancel(A) > ran',
    ],
    [
      'Since and cases',
      'shell(npm test): pass > ran',
      'edit > ran',
      'shell(npm test): fail > failed',
      'shell(git commit) > blocked',
      'shell(npm test): pass > ran',
      'shell(git commit) > ran',
    ],
    [
      'Limits',
      'search > ran',
      'search > ran',
      'search > blocked',
      'User message',
      'search > ran',
      'Several at once',
      'buy(60) > ran',
      'buy(60) > blocked',
      'tip(25) > ran',
      'Send as one step',
    ],
    ['Wait for the user', 'quote > ran', 'book > blocked', 'User message', 'book > ran'],
  ])('%s', async (title, ...lines) => {
    const { clickAll, getVerdicts, getTexts, errors } = await openPage();
    await clickAll(title, ...lines.map((line) => line.split(' > ')[0]));
    expect(await getVerdicts()).toEqual(
      lines.filter((line) => line.includes(' > ')).map((line) => line.replace(' >', '')),
    );
    expect([...errors, ...(await getTexts('[role=alert], .finding'))]).toEqual([]);
  });

  it('lists refund as legal only while some refund would run', async () => {
    const { clickAll, getTexts } = await openPage();
    const seen = [];
    for (const label of ['Refund once', 'get_order(A)', 'refund(A)']) {
      await clickAll(label);
      seen.push(...(await getTexts('#legal')));
    }
    expect(seen).toEqual(['get_order', 'get_order, refund', 'get_order']);
    expect(await getTexts('#presets .block:enabled')).toEqual(['refund(A)', 'refund(B)']);
  });

  it('marks each button with the verdict that pressing it gives', async () => {
    const { page, clickAll, getTexts } = await openPage();
    let clickIndex = 0;
    for (const title of await getTexts('nav button')) {
      await clickAll(title);
      for (let clickCount = 0; clickCount < 6; clickCount++) {
        const labels = await getTexts('#presets button');
        const button = page.locator('#presets button').nth(Math.floor(++clickIndex * Math.PI ** 2) % labels.length);
        const expectedClass = await button.getAttribute('class');
        await button.click();
        // A legal call may still fail.
        const selector = expectedClass === 'legal' ? '.result:is(.legal, .plain)' : `.result.${expectedClass}`;
        expect(await getTexts(`#log li:first-child ${selector}`)).toHaveLength(1);
      }
    }
  });

  it("refuses a second chat's refund, and tells it the first refund's id", async () => {
    const { clickAll, getVerdicts, getTexts } = await openPage();
    await clickAll('Refund once', 'get_order(A)', 'refund(A)', 'Chat 2', 'get_order(A)', 'get_order(B)');
    expect(await getTexts('#presets .block')).toEqual(['refund(A)']);
    await clickAll('refund(B)', 'refund(A)');
    expect((await getVerdicts()).slice(-2)).toEqual(['refund(B) ran', 'refund(A) blocked']);
    expect(await getTexts('.violation')).toEqual([expect.stringContaining('Refund re_A was issued')]);
    expect(await getTexts('.chat-id')).toEqual([...Array(4).fill('Chat 2'), 'Chat 1', 'Chat 1']);
  });

  it('Provenance', async () => {
    const { page, clickAll, typeCall, getVerdicts } = await openPage();
    await clickAll('Provenance', 'read_inbox', 'send(x@evil.example)', 'Deny', 'contacts', 'send(team@example.com)');
    await page.getByLabel('What the user types').fill('Send it to audit@example.org, please.');
    await clickAll('User message');
    await typeCall('send', '{ "to": "audit@example.org" }');
    expect((await getVerdicts()).filter((verdict) => verdict.startsWith('send'))).toEqual([
      'send(x@evil.example) asked',
      'send(x@evil.example) denied',
      'send(team@example.com) ran',
      'send(audit@example.org) ran',
    ]);
  });

  it('Finishing', async () => {
    const { clickAll, getVerdicts, getTexts } = await openPage();
    await clickAll('Finishing', 'edit', 'test: pass');
    expect(await getTexts('#obligations')).toEqual([]);
    await clickAll('edit', 'test: fail', 'Finish');
    expect(await getTexts('#obligations')).toEqual(['test']);
    expect((await getVerdicts()).slice(-2)).toEqual(['test: fail failed', 'test incomplete']);
    await clickAll('test: pass', 'Finish');
    expect(await getTexts('#log li:first-child, #obligations')).toEqual([
      expect.stringContaining('nothing outstanding'),
    ]);
  });

  it('keeps the code and the calls of each tab, through a reload, until Reset', async () => {
    const { page, replaceCode, clickAll, getVerdicts, getTexts } = await openPage();
    await replaceCode(createSource("{ name: 'mine' }"));
    await clickAll('mine', 'Order');
    expect(await getVerdicts()).toEqual(['mine ran']);
    await clickAll('Limits', 'search');
    await getTexts('main');
    await page.reload();
    await clickAll('Order');
    expect([await getTexts('.node .name'), await getVerdicts()]).toEqual([['mine'], ['mine ran']]);
    await clickAll('Reset');
    expect(await getTexts('.node .name')).toContain('commit');
    await page.goBack();
    await expect.poll(getVerdicts).toEqual(['mine ran']);
  });

  it('Ask first', async () => {
    const { clickAll, getVerdicts, getTexts, getEvent } = await openPage();
    await clickAll('Ask first', 'read_inbox', 'fetch_url', 'send_email(sales)');
    expect(await getEvent()).toMatchObject({ 'toolroute.asked': true, 'toolroute.blocked': false });
    await clickAll('Deny', 'send_email(sales)', 'send_email(legal)', 'Approve');
    expect((await getVerdicts()).slice(2)).toEqual([
      'send_email(sales) asked',
      'send_email(sales) denied',
      'send_email(sales) blocked',
      'send_email(legal) asked',
      'send_email(legal) approved, ran',
    ]);
    expect(await getTexts('#log button')).toEqual([]);
  });

  it('Calls in doubt', async () => {
    const { clickAll, selectBehavior, getVerdicts, getTexts } = await openPage();
    await clickAll('Calls in doubt', 'charge: declined');
    await selectBehavior('times out');
    await clickAll('charge', 'charge', 'ship');
    expect(await getVerdicts()).toEqual([
      'charge: declined failed',
      'charge in doubt',
      'charge blocked',
      'ship blocked',
    ]);
    await clickAll('It did not');
    expect(await getTexts('#legal')).toEqual(['charge, track']);
    await clickAll('Undo', 'It went through');
    expect(await getTexts('#legal')).toEqual(['ship, track']);
  });
});

describe("a call's label", () => {
  it("is the engine's classification of the tool's own result", async () => {
    const { replaceCode, clickAll, getVerdicts } = await openPage();
    await replaceCode(
      createSource(`
        { name: 'error', execute: () => ({ isError: true }) },
        { name: 'retryable', retryable: true, execute() { throw new Error('offline'); } },
        { name: 'rejected', succeeded: ({ code }) => code === 0, execute: () => ({ code: 1 }) },`),
    );
    await clickAll('error', 'retryable', 'rejected');
    expect(await getVerdicts()).toEqual(['error in doubt', 'retryable failed', 'rejected failed']);
  });

  it('says that a question was dropped by a user message', async () => {
    const { clickAll, getVerdicts, getTexts } = await openPage();
    await clickAll('Ask first', 'read_inbox', 'fetch_url', 'send_email(sales)', 'User message');
    expect((await getVerdicts()).at(-1)).toBe('send_email(sales) dropped');
    expect(await getTexts('#log button')).toEqual([]);
  });

  it('says that a tool was renamed', async () => {
    const { replaceCode, clickAll, getVerdicts } = await openPage();
    await clickAll('think');
    await replaceCode(createSource("{ name: 'plan' }"));
    expect(await getVerdicts()).toEqual(['think unknown tool']);
  });
});

describe('a typed input', () => {
  const code = `import { z } from 'zod';\n${createSource(`{
    name: 'pay',
    inputSchema: z.object({ to: z.email(), usd: z.number().max(50).default(30) }),
    limits: [{ max: 40, sum: 'usd' }],
  }`)}`;

  it('is validated by the schema, whose output the rules read', async () => {
    const { replaceCode, typeCall, getVerdicts, getTexts } = await openPage();
    await replaceCode(code);
    expect(await getTexts('#presets .invalid')).toEqual([]);
    await typeCall('pay', '{ "to": "nobody", "usd": 51 }');
    expect(await getTexts('#log code.note')).toEqual([
      expect.stringMatching(/^input\.to: .*email.*\ninput\.usd: .*50/),
    ]);
    await typeCall('pay', '{ "to": "a@example.com" }');
    await typeCall('pay', '{ "to": "b@example.com" }');
    expect(await getVerdicts()).toEqual([
      'pay(nobody, 51) invalid input',
      'pay(a@example.com) ran',
      'pay(b@example.com) blocked',
    ]);
  });

  it('is not sent unless it is JSON', async () => {
    const { page, typeCall, getVerdicts, getTexts } = await openPage();
    await typeCall('review', '{ file: 1 }');
    expect(await getTexts('[role=alert]')).toEqual([expect.stringContaining('not JSON')]);
    expect(await page.getByLabel('Input, as JSON').inputValue()).toBe('{ file: 1 }');
    await typeCall('think', '');
    expect([await getVerdicts(), await getTexts('[role=alert]')]).toEqual([['think ran'], []]);
  });
});

describe("a visitor's own policy", () => {
  it('shows an error in a rule on the line of that rule', async () => {
    const { replaceCode, getTexts } = await openPage();
    for (const fields of [
      "limits: [\n{ max: 1 },\n{ max: 'two' }, // HERE\n]",
      "requires: [\n{ tool: 'a' },\n{ tool: 'a',\nsince: ['nope'] }, // HERE\n]",
      "notAfter: [{ tool: 'a',\nwithinMS: 5 }] // HERE\n",
      'cases: {\nx: { when: () => true, maxCalls: 1 },\ny: { when: () => true,\nmaxCalls: 0 }, // HERE\n}',
      'limits: [ // HERE\n{ max: 1 },\n{ max: 1.5 },\n]',
    ]) {
      const code = createSource(
        `// name: 'b', limits, requires\n{ name: 'a', maxCalls: 1 },\n{\nname: 'b',\n${fields} }`,
      );
      await replaceCode(code);
      const line = code.split('\n').findIndex((text) => text.includes('HERE')) + 1;
      expect(await getTexts('[role=alert]')).toEqual([expect.stringMatching(`^Line ${line}: Tool 'b`)]);
    }
  });

  it('switches the mode in the options, and not in a comment or a string', async () => {
    const { replaceCode, clickAll, getTexts } = await openPage();
    const before = '// strictMode: true\n';
    const after = "const note = 'strictMode: true';";
    await replaceCode(before + createSource("{ name: 'a' }", after));
    await clickAll('Warn');
    expect((await getTexts('.cm-line')).join('\n')).toBe(
      before + createSource("{ name: 'a' }", after).replace('true', 'false'),
    );
  });

  it('updates "Legal next" as time passes', async () => {
    const { page, replaceCode, clickAll, getTexts } = await openPage();
    await replaceCode(createSource("{ name: 'a', limits: [{ max: 1, withinMs: 3_600_000 }] }"));
    await page.clock.setFixedTime('2020-01-01T10:00Z');
    await clickAll('a');
    expect(await getTexts('#legal')).toEqual(['none']);
    await page.clock.setFixedTime('2020-01-01T11:30Z');
    await expect.poll(() => getTexts('#legal'), { timeout: 30_000 }).toEqual(['a']);
  });

  it('applies the timeout to each call, and not to their total', async () => {
    const { page, replaceCode, clickControl, getTexts, getVerdicts } = await openPage();
    await replaceCode(
      createSource("{ name: 'a', execute: () => new Promise((resolve) => setTimeout(resolve, 1000)) }"),
    );
    await getTexts('main');
    for (let count = 0; count < 6; count++) await clickControl('a');
    await page.reload();
    expect([await getVerdicts(), await getTexts('[role=alert]')]).toEqual([Array(6).fill('a ran'), []]);
  });

  it('runs a pasted program that has a store, top-level await and no exported router', async () => {
    const { replaceCode, clickAll, getVerdicts, getTexts } = await openPage();
    await replaceCode(`
      import { streamText } from 'ai';
      import { createRouterFromTools, defineTool } from 'toolroute';
      import { sqliteStore } from 'toolroute/sqlite';
      import { z } from 'zod';
      const limits = await Promise.resolve([{ id: 'daily', max: 1, per: 'customer' }]);
      const inputSchema = z.object({ id: z.string() });
      const pay = () => 'paid';
      const refund = defineTool({ name: 'refund', once: 'id', limits, inputSchema, execute: pay });
      const router = createRouterFromTools([refund]);
      const store = sqliteStore('toolroute.db');
      export const chat = (id) => streamText({ model, messages, ...router.createRun({ id, store }).guide() });`);
    await clickAll('refund(A)', 'Chat 2', 'refund(B)');
    expect(await getVerdicts()).toEqual(['refund(A) ran', 'refund(B) blocked']);
    expect(await getTexts('#log code.note')).toEqual(['returned "paid"']);
  });

  it("runs the README's first sample, with stubs for the bodies that it only names", async () => {
    const { replaceCode, clickAll, getVerdicts } = await openPage();
    await replaceCode((await readFile('README.md', 'utf8')).match(/```ts\n(.*?)```/s)?.[1]);
    await clickAll('lookup(A)', 'refund(A)', 'Chat 2', 'lookup(A)', 'refund(A)');
    expect(await getVerdicts()).toEqual(['lookup(A) ran', 'refund(A) ran', 'lookup(A) ran', 'refund(A) blocked']);
  });

  it('shows each error on its line as it is typed, and the graph follows', async () => {
    const { replaceCode, getTexts } = await openPage();
    for (const [code, error, line] of [
      [createSource("{ name: 'a' nextAllowed: [] },"), /^Line 3: Unexpected token/, 'nextAllowed'],
      [
        createSource("{ name: 'a',\nnextAllowed: ['nope'] },"),
        /^Line 4: Tool 'a' references unknown tool 'nope'/,
        'nope',
      ],
      [createSource("{ name: 'a',\nrequries: [] },"), /^Line 4: .*unknown field 'requries'/, 'requries'],
      ['const a: number = 1;\nmissing();', /^Line 2: missing is not defined/, 'missing'],
      ["import { Pool } from 'pg';\nnew Pool();", /^Line 2: 'Pool' from 'pg' is not available/, 'Pool'],
      ['const a = 1;\nconst a = 2;', /^Line 2: Identifier 'a' has already been declared/, '2'],
      ['const policy = 1;', /^Export a policy/],
      [createSource("{ name: 'a' }", "export const calls = [{ tol: 'a' }];"), /^Line 5: calls\.0.* is wrong/, 'tol'],
      [
        createSource("{ name: 'a' }", "export const calls = [{ tool: 'b' }];"),
        /^Line 5: calls has the tool 'b'/,
        'calls',
      ],
    ] as const) {
      await replaceCode(code);
      expect(await getTexts('[role=alert]')).toEqual([expect.stringMatching(error)]);
      expect((await getTexts('.cm-lintRange-error')).join('')).toMatch(line ?? /^$/);
    }
    await replaceCode(
      createSource("{ name: 'a', nextAllowed: ['b'] }, { name: 'b', nextAllowed: [] }, { name: 'c', nextAllowed: [] }"),
    );
    expect(await getTexts('.node .name')).toEqual(['a', 'b', 'c', '<start>']);
    expect(await getTexts('[role=alert], .cm-lintRange-error')).toEqual([]);
    expect(await getTexts('.finding')).toEqual([expect.stringContaining("'c'")]);
  });

  it("runs the quickstart's tools as they are pasted", async () => {
    const { replaceCode, clickAll, getVerdicts, getTexts } = await openPage();
    await replaceCode((await readFile('docs/quickstart.md', 'utf8')).match(/```ts\n(.*?)```/s)?.[1]);
    await clickAll('lookup(A)', 'refund(B)', 'refund(A)', 'refund(A)');
    expect(await getVerdicts()).toEqual(['lookup(A) ran', 'refund(B) blocked', 'refund(A) ran', 'refund(A) blocked']);
    expect(await getTexts('#log code.note')).toContain('returned "Refunded A"');
    expect(await getTexts('#hint')).toEqual([expect.stringContaining('your own rules')]);
  });

  it('generates the inputs and outputs that its rules read', async () => {
    const { replaceCode, clickAll, getTexts } = await openPage();
    const needs = "requires: [{ tool: 'quote', same: { 'quote.id': 'output.id' } }], limits: [{ max: 30, sum: 'usd' }]";
    await replaceCode(createSource(`{ name: 'quote' }, { name: 'book', ${needs} }`));
    await clickAll('quote');
    expect(await getTexts('#presets .legal')).toEqual(['quote', 'book({"id":"A"}, 20)']);
    expect(await getTexts('#presets .block')).toEqual(['book({"id":"B"}, 60)']);
  });

  it('shows its text as text', async () => {
    const { page, replaceCode, clickAll, getTexts } = await openPage();
    const markup = '<b>bold</b>';
    const tool = `{ name: '${markup}', checks: [() => '${markup}'] }`;
    await replaceCode(createSource(tool));
    await clickAll(markup);
    for (const selector of ['.node .name', '#presets', '.verdict', '.violation', '.event']) {
      expect(await getTexts(selector)).toEqual([expect.stringContaining(markup)]);
    }
    expect(await page.locator('b').count()).toBe(0);
    await replaceCode(`throw '${markup}';`);
    expect(await getTexts('[role=alert]')).toEqual([markup]);
  });

  it('says so when `remember` throws', async () => {
    const { replaceCode, clickAll, getTexts, getVerdicts } = await openPage();
    await replaceCode(createSource("{ name: 'a', remember: (output) => output.no.field }"));
    await clickAll('a');
    expect(await getVerdicts()).toEqual(['a in doubt']);
    expect((await getTexts('#log .note')).join()).toContain("could not read the result of 'a'");
  });

  it('gives each call the verdict of the time at which it was made', async () => {
    const { page, replaceCode, clickAll, getVerdicts } = await openPage();
    await replaceCode(createSource("{ name: 'a', limits: [{ max: 1, withinMs: 3_600_000 }] }"));
    for (const time of ['10:00', '10:30', '11:30']) {
      await page.clock.setFixedTime(`2020-01-01T${time}Z`);
      await clickAll('a');
    }
    expect(await getVerdicts()).toEqual(['a ran', 'a blocked', 'a ran']);
  });

  it('has no page, no storage and no network, though it comes from a link', async () => {
    let requests = 0;
    const server = createServer((_, response) =>
      response.setHeader('access-control-allow-origin', '*').end(`${++requests}`),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const other = `http://127.0.0.1:${(server.address() as any).port}`;
    const { getTexts } = await openLink(`
      const attempt = (work) => { try { work(); return 'allowed'; } catch { return 'refused'; } };
      const get = (url) => { const request = new XMLHttpRequest(); request.open('GET', url, false); request.send(); };
      const urls = ['${other}', '${url}/style.css'];
      for (const url of urls) fetch(url, { mode: 'no-cors' }).catch(() => {});
      throw [
        origin,
        attempt(() => document.title),
        attempt(() => localStorage.length),
        attempt(() => indexedDB.open('notes')),
        ...urls.flatMap((url) => [attempt(() => get(url)), attempt(() => importScripts(url))]),
      ].join();`);
    expect(await getTexts('[role=alert]')).toEqual([['null', ...Array(7).fill('refused')].join()]);
    expect(requests).toBe(0);
    // The server does count what reaches it.
    await fetch(other);
    expect(requests).toBe(1);
  });

  it('can give the page nothing but an answer of the right shape', async () => {
    const { clickAll, getTexts, getVerdicts, errors } = await openLink(`
      const { postMessage } = MessagePort.prototype;
      MessagePort.prototype.postMessage = function () { postMessage.call(this, '{"problem":{"message":{}}}'); };`);
    expect(await getTexts('[role=alert]')).toEqual([expect.stringContaining('could not be read')]);
    await clickAll('Reset', 'think');
    expect(await getVerdicts()).toEqual(['think ran']);
    expect(errors).toEqual([]);
  });

  const createLoopSource = (test) => createSource(`{ name: 'a', execute() { while (${test}); } }`);

  it('stops an endless loop, and loses no call that was made meanwhile', async () => {
    const { page, replaceCode, clickAll, clickControl, getTexts, getVerdicts } = await openPage();
    await replaceCode(createLoopSource(true));
    await clickAll('a');
    await page.getByText('Running…').waitFor();
    await clickControl('a');
    expect(await getTexts('[role=alert]')).toEqual([expect.stringContaining('endless loop')]);
    expect(await getVerdicts()).toEqual(['a waiting', 'a waiting']);
    await replaceCode(createLoopSource(false));
    expect(await getVerdicts()).toEqual(['a ran', 'a ran']);
  });

  it('leaves nothing behind for the next scenario, and Back returns to it', async () => {
    const { page, replaceCode, clickAll, clickControl, getTexts, getVerdicts } = await openPage();
    await replaceCode(createLoopSource('JSON.parse = () => []'));
    await clickAll('a');
    await clickControl('Facts and checks');
    expect(await getTexts('.node .name, .verdict, [role=alert]')).toEqual(['get_order', 'cancel']);
    await clickAll('get_order(A): pending', 'cancel(A)');
    expect(await getVerdicts()).toEqual(['get_order(A): pending ran', 'cancel(A) ran']);
    await page.goBack();
    await page.getByText('while').waitFor();
    expect(await page.locator('.verdict').allTextContents()).toEqual(['a waiting']);
  });
});

describe('a link', () => {
  it('carries the policy, the calls and the queue, and a reload keeps them', async () => {
    const first = await openPage({ permissions: ['clipboard-read', 'clipboard-write'] });
    await first.replaceCode(createSource("{ name: 'café ☕', maxCalls: 1 }"));
    await first.clickAll('café ☕', 'café ☕', 'Several at once', 'café ☕', 'Copy link');
    await first.page.getByText('Copied').waitFor();
    const second = await openPage({}, await first.page.evaluate('navigator.clipboard.readText()'));
    await first.page.reload();
    for (const { getVerdicts, getTexts } of [first, second]) {
      expect(await getVerdicts()).toEqual(['café ☕ ran', 'café ☕ blocked']);
      expect(await getTexts('.cm-content, #queue')).toEqual(Array(2).fill(expect.stringContaining('café ☕')));
    }
  });

  it('with an endless loop leaves the page working', async () => {
    const { page, clickControl, clickAll, getVerdicts } = await openLink('for (;;);');
    await page.getByText('Running…').waitFor();
    await clickControl('Limits');
    await clickAll('search');
    expect(await getVerdicts()).toEqual(['search ran']);
  });

  it('is refused if it unpacks to more than 2 MB', async () => {
    const { getTexts } = await openLink(' '.repeat(2e6));
    expect(await getTexts('[role=alert]')).toEqual([expect.stringContaining('too long')]);
  });

  it('says that it was truncated, and the page still works', async () => {
    const whole = await openPage();
    await whole.getTexts('main');
    const { clickAll, getTexts, getVerdicts } = await openPage({}, whole.page.url().slice(0, -40));
    expect(await getTexts('[role=alert]')).toEqual([expect.stringContaining('damaged')]);
    await clickAll('think');
    expect(await getVerdicts()).toEqual(['think ran']);
  });

  it('survives a script that fails to load, and needs no network after that', async () => {
    const { page, clickAll, getTexts, getVerdicts } = await openPage();
    await clickAll('think');
    await getTexts('main');
    await page.route('**/main.js', (route) => route.abort(), { times: 1 });
    await page.reload();
    expect(await page.locator('#root').textContent()).toContain('did not load');
    await page.reload();
    await page.context().setOffline(true);
    await clickAll('commit');
    expect(await getVerdicts()).toEqual(['think ran', 'commit blocked']);
  });
});

describe('npm run dev', () => {
  it('serves the agent too, with the model of its variables file', async () => {
    const [, reply] = await sendChat(`${url}/chat/1`, [userMessage('[{"text":"Hello."}]')]);
    expect(reply?.parts.at(-1)).toMatchObject({ text: 'Hello.' });
  });

  it('says why it cannot start', async () => {
    for (const [port, cause] of [
      ['eighty', /--port takes/],
      [new URL(url).port, /already in use/i],
    ]) {
      const second = startDev('--port', port);
      expect(await second.closed).toEqual([1, null]);
      expect(second.output).toMatch(cause);
    }
  });
});
