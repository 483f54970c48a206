// Writes docs/images/playground.png: `npm run build && node scripts/screenshot.ts`.
import { fileURLToPath } from 'node:url';
import { buildPlayground } from '../examples/worker/playground/build.ts';
import { launchChromium } from './support/chromium.ts';
import { startConfiguredWorker } from './support/wrangler.ts';

const path = fileURLToPath(new URL('../docs/images/playground.png', import.meta.url));

await buildPlayground();
const browser = await launchChromium();
const worker = await startConfiguredWorker({ env: 'playground' });
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 890 }, deviceScaleFactor: 1.5 });
  await page.goto(worker.url);
  for (const name of ['Refund once', 'get_order(A)', 'refund(A)', 'Chat 2', 'get_order(A)', 'refund(A)']) {
    await page.getByRole('button', { name }).click();
  }
  await page.locator('.violation').waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path });
  console.log(`Wrote ${path}`);
} finally {
  await Promise.all([browser.close(), worker.close()]);
}
