import { execFile } from 'node:child_process';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';

const root = join(import.meta.dirname, '..');

const runStart = (...args) =>
  promisify(execFile)(process.execPath, ['scripts/start.ts', ...args], { cwd: root }).then(
    (output) => ({ ...output, code: 0 }),
    (error) => error,
  );

/** Starts a copy of the example with one file changed. It is inside the checkout, so that its imports resolve. */
async function runEditedCopy(file, edit) {
  await mkdir(join(root, '.wrangler'), { recursive: true });
  const copy = await mkdtemp(join(root, '.wrangler', 'start-'));
  onTestFinished(() => rm(copy, { recursive: true }));
  for (const path of ['wrangler.toml', 'examples/worker'])
    await cp(join(root, path), join(copy, path), { recursive: true });
  await writeFile(join(copy, file), edit(await readFile(join(copy, file), 'utf8')));
  return runStart(join(copy, 'wrangler.toml'));
}

describe('npm start', () => {
  it('prints the blocked commit, the recovery, the violation and the span event, and exits', async () => {
    const { code, stdout, stderr } = await runStart();
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toMatch(/search +ran.*\n +commit +blocked\n +review +ran.*\n +commit +ran/);
    expect(stdout).toContain("ToolRouteViolation: 'commit' called after 'search'; legal next: [review] (toolroute@");
    expect(stdout).toMatch(/span event toolroute\.violation.*'POST \/chat\/:id'/);
    expect(stdout).toMatch(/toolroute\.legal_next +\["review"\]/);
  });

  it("then refuses a second chat's refund, and tells the model the first refund's id", async () => {
    const [, output] = (await runStart()).stdout.split('The model recovered');
    const [, refundId] = /refund +ran +{"refundId":"(re_.+?)"/.exec(output);
    expect(output).toMatch(/support\/second\n.*\n +lookup +ran.*\n +refund +blocked\n/);
    expect(output).toContain(`model: Order A1 was already refunded: ${refundId}.`);
  });

  it('fails when the second refund is not blocked', async () => {
    const useWarnMode = (text) => text.replace("once: { same: 'orderId',", "$& mode: 'warn',");
    const { code, stdout } = await runEditedCopy('examples/worker/support.ts', useWarnMode);
    expect(code).toBe(1);
    expect(stdout).toContain('recovered');
    expect(stdout).not.toContain('refunded once');
  });

  it('fails when the commit is not blocked', async () => {
    const allowEarlyCommit = (text) => text.replace("['review']", "['review', 'commit']");
    const { code, stdout, stderr } = await runEditedCopy('examples/worker/coding.ts', allowEarlyCommit);
    expect(code).toBe(1);
    expect(stderr).toContain('commit blocked');
    expect(stdout).not.toContain('recovered');
  });

  it('reads a wrangler.toml with a byte order mark and CRLF', async () => {
    const { code } = await runEditedCopy('wrangler.toml', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`);
    expect(code).toBe(0);
  });

  it('names a key that wrangler.toml lacks', async () => {
    const { code, stderr } = await runEditedCopy('wrangler.toml', (text) => text.replace(/compatibility_date.*/, ''));
    expect(code).toBe(1);
    expect(stderr).toMatch(/wrangler\.toml.*compatibility_date/s);
  });
});
