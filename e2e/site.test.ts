import { execFile } from 'node:child_process';
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { checkAnchors } from '../docs/.vitepress/check-anchors.ts';
import { collectPages } from '../docs/.vitepress/collect-pages.ts';
import { getPagePath, PAGES } from '../docs/.vitepress/pages.ts';
import { launchChromium } from '../scripts/support/chromium.ts';
import { ROOT, userEnv } from './support/packed.js';

const DIST = join(ROOT, 'docs/.vitepress/dist');

describe('the built site', () => {
  let browser;
  beforeAll(async () => {
    await promisify(execFile)('npm', ['run', 'docs'], { cwd: ROOT, env: userEnv });
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  async function openPage(path, viewport = { width: 1440, height: 900 }) {
    const page = await browser.newPage({ viewport });
    onTestFinished(() => page.close());
    await page.route('**', (route) => route.fulfill({ path: join(DIST, new URL(route.request().url()).pathname) }));
    await page.goto(`http://127.0.0.1/${path}`, { waitUntil: 'networkidle' });
    return page;
  }

  it('has the listed pages, and no other Markdown', () => {
    const built = globSync('**/*.html', { cwd: DIST }).filter((file) => !/^(source\/|404)/.test(file));
    expect(built.sort()).toEqual(PAGES.map((path) => getPagePath(path).replace(/md$/, 'html')).sort());
  });

  it.each([
    ['quickstart', '/docs/quickstart.html'],
    ['getting started', '/docs/quickstart.html'],
    ['runbook', '/docs/on-call.html'],
    ['notAfter', '/docs/rules.html'],
    ['metrics', '/docs/observability.html#metrics'],
  ])('finds "%s" first', async (searchText, link) => {
    const page = await openPage('docs/rules.html');
    await page.click('#local-search button');
    await page.fill('#localsearch-input', searchText);
    expect(await page.locator('.VPLocalSearchBox a.result').first().getAttribute('href')).toContain(link);
  });

  it.each(['README.md', 'docs/recipes.md', 'docs/api.md'])(
    'fits the code blocks of %s in their boxes at 1280 px',
    async (path) => {
      const page = await openPage(getPagePath(path).replace(/md$/, 'html'), { width: 1280, height: 800 });
      const overflowingBlocks = await page
        .locator('.vp-doc pre')
        .evaluateAll((blocks) =>
          blocks.filter((pre) => pre.scrollWidth > pre.clientWidth).map((pre) => pre.textContent),
        );
      expect(overflowingBlocks).toEqual([]);
    },
  );

  it('navigates from the top menu on a phone', async () => {
    const page = await openPage('index.html', { width: 390, height: 844 });
    await page.getByRole('button', { name: 'mobile navigation' }).click();
    await page.locator('#VPNavScreen').getByRole('link', { name: 'Recipes' }).click();
    await page.waitForURL('**/docs/recipes.html');
    await expect.poll(() => page.title()).toMatch(/^Recipes/);
  });

  it('outlines a long page', async () => {
    const page = await openPage('docs/rules.html');
    await page.locator('.VPDocAsideOutline').getByText('Facts and checks').click();
    expect(page.url()).toContain('#facts-and-checks');
  });

  it('shows a source file that a page links to', async () => {
    const page = await openPage('docs/design.html');
    await page.getByRole('link', { name: 'kinds.ts' }).click();
    await page.getByRole('heading', { name: 'src/rules/kinds.ts' }).waitFor();
    expect(await page.innerText('.vp-doc pre')).toBe(readFileSync(join(ROOT, 'src/rules/kinds.ts'), 'utf8').trimEnd());
  });
});

describe('the build fails', () => {
  function createDirectoryWith(file, text) {
    const directory = mkdtempSync(join(tmpdir(), 'toolroute-site-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    writeFileSync(join(directory, file), text);
    return directory;
  }

  it('on a link to a file that does not exist', () => {
    const root = createDirectoryWith('README.md', 'See [the rule](src/gone.ts).');
    expect(() => collectPages(root, join(root, 'site'))).toThrow('README.md links to src/gone.ts');
  });

  it('on a link to a heading that does not exist', () => {
    const site = createDirectoryWith('index.html', '<h2 id="here"></h2><a href="#here"></a><a href="/#gone"></a>');
    expect(() => checkAnchors(site)).toThrow(/^These headings do not exist:\n\/index.html links to \/#gone$/);
  });
});
