import { onTestFinished } from 'vitest';

/** Opens the playground for one test. `errors` collects its errors, and its requests to any other origin. */
export async function openPlayground(browser, address, options = {}) {
  const { origin } = new URL(address);
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 }, ...options });
  onTestFinished(() => page.close());
  const errors: string[] = [];
  page.on('pageerror', (error) => errors.push(String(error)));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on(
    'request',
    (request) => /^blob:/.test(request.url()) || request.url().startsWith(origin) || errors.push(request.url()),
  );
  await page.goto(address);

  const waitForReply = () => page.locator('main[aria-busy=false]').waitFor();
  const getTexts = async (selector) => {
    await waitForReply();
    return page.locator(selector).allTextContents();
  };
  /** Clicks, or on a phone taps, the control with this label. */
  const clickControl = (label) => {
    const control = page.locator('button, label').getByText(label, { exact: true }).first();
    return 'hasTouch' in options ? control.tap() : control.click();
  };
  return {
    page,
    errors,
    getTexts,
    clickControl,
    async clickAll(...labels) {
      for (const label of labels) {
        await waitForReply();
        await clickControl(label);
      }
    },
    selectBehavior: (behavior) => page.getByLabel('Next call').selectOption(behavior),
    /** Calls `tool` with an input that is typed into the form. */
    async typeCall(tool, text) {
      await waitForReply();
      await page.getByLabel('Tool', { exact: true }).selectOption(tool);
      await page.getByLabel('Input, as JSON').fill(text);
      await page.keyboard.press('Enter');
    },
    /** Replaces the policy's code. */
    async replaceCode(code) {
      await page.getByLabel('The policy, in TypeScript').press('ControlOrMeta+a');
      await page.keyboard.insertText(code);
    },
    /** Every call's verdict, oldest first. */
    async getVerdicts() {
      await waitForReply();
      const steps = await page.locator('#log li').all();
      return (await Promise.all(steps.reverse().map((step) => step.locator('.verdict').allTextContents()))).flat();
    },
    /** The attributes of the newest span event. */
    async getEvent() {
      const getCells = (tag) => getTexts(`#log li:first-child .event ${tag}`);
      const values = await getCells('dd');
      return Object.fromEntries((await getCells('dt')).map((key, index) => [key, JSON.parse(values[index])]));
    },
    /** The colour that the browser gives the outline of a tool's box. */
    async getNodeColour(tool) {
      await waitForReply();
      const box = page.locator('.node', { has: page.getByText(tool, { exact: true }) });
      return box.locator('rect').evaluate((rect) => getComputedStyle(rect).stroke);
    },
    getLegendColour: (word) =>
      page.locator('#legend span', { hasText: word }).evaluate((it) => getComputedStyle(it).color),
  };
}
