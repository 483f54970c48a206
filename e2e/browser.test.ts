import { join } from 'node:path';
import sdk from 'ai/package.json' with { type: 'json' };
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import own from '../package.json' with { type: 'json' };
import { bundle } from '../scripts/support/bundle.ts';
import { launchChromium } from '../scripts/support/chromium.ts';

const routerVersion = `toolroute@${own.version}+ai-sdk@${sdk.version}`;

describe('a minified browser bundle in Chromium', () => {
  let browser;
  let script;
  beforeAll(async () => {
    // Nothing is external, so a static import of a Node module would fail the build.
    const options = { conditions: ['browser'], external: [], minify: true };
    script = await bundle(join(import.meta.dirname, 'fixtures/browser-page.ts'), options);
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  async function loadPage() {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const output: string[] = [];
    page.on('console', (message) => output.push(message.text()));
    page.on('pageerror', (error) => output.push(String(error)));
    await page.route('http://127.0.0.1/', (route) =>
      route.fulfill({ contentType: 'text/html', body: '<!doctype html>' }),
    );
    await page.goto('http://127.0.0.1/');
    await page.addScriptTag({ type: 'module', content: script });
    await page.waitForFunction('globalThis.about');
    return { page, output };
  }

  it('detects its runtime, and leaves the console empty while the model makes legal calls', async () => {
    const { page, output } = await loadPage();
    expect(await page.evaluate('about')).toEqual({ runtime: 'browser', routerVersion });
    expect(await page.evaluate("runScript('run', ['search', 'review'])")).toEqual(['search', 'review']);
    expect(output).toEqual([]);
  });

  it.each(['unscoped', 'run', 'guide'])('isolates 100 concurrent runs: %s', async (bindingMode) => {
    const { page, output } = await loadPage();
    const scripts = Array.from({ length: 100 }, (_, index) =>
      index % 2 ? ['search', 'commit'] : ['review', 'commit'],
    );
    const ran = await page.evaluate(
      ([bindingMode, scripts]) => Promise.all(scripts.map((script) => globalThis.runScript(bindingMode, script))),
      [bindingMode, scripts],
    );

    expect(ran).toEqual(scripts.map((script) => (script[0] === 'search' ? ['search'] : script)));
    const line = `ToolRouteViolation: 'commit' called after 'search'; legal next: [review] (${routerVersion})`;
    expect(output.filter((text) => text === line)).toHaveLength(50);
  });
});
