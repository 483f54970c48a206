import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { launchChromium } from '../scripts/support/chromium.ts';
import { runCli, tempDirectory, toJsonLines, writeRouterModule } from '../test/cli/run.js';

const [read, change] = ['get_pending_order_details_by_id', 'modify_pending_order_shipping_address'];

it('shows the broken rule on a phone, and opens an example with scripts off', async () => {
  const path = join(tempDirectory, 'report.html');
  const module = writeRouterModule({ [read]: { anytime: true }, [change]: { anytime: true, requires: [read] } });
  await runCli(['check', module, '-', '--html', path], toJsonLines([[change, read]]));
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 390, height: 844 }, javaScriptEnabled: false });
  await page.goto(pathToFileURL(path).href);

  expect(await page.isVisible('.marked')).toBe(false);
  await page.click('table summary');
  expect(await page.innerText('.marked')).toContain(change);
  for (const part of await page.locator('tbody th, tbody .number, .marked').all()) {
    const { x, y, width, height } = (await part.boundingBox()) ?? expect.unreachable();
    expect(x + width).toBeLessThanOrEqual(390);
    expect(y + height).toBeLessThanOrEqual(844);
  }
});
