import { existsSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { bundle } from '../scripts/support/bundle.ts';
import { startRedisServer } from '../scripts/support/redis-server.ts';
import { startWorker } from '../scripts/support/worker.ts';
import { getInstalledVersion, installPacked, type Project, ROOT } from './support/packed.js';
import { addProgram } from './support/programs.js';

describe('an app with no `ai`', () => {
  let project: Project;
  beforeAll(async () => {
    project = await installPacked({ dependencies: [`redis@${getInstalledVersion(ROOT, 'redis')}`] });
  });
  afterAll(() => project?.remove());

  async function expectOneRefund(request: (tool: string) => Promise<string>) {
    expect([await request('refund'), await request('lookup')]).toEqual(['requires', 'ran']);
    const racing = await Promise.all([1, 2, 3].map(() => request('refund')));
    expect(racing.filter((answer) => answer === 'ran')).toHaveLength(1);
    expect(await request('refund')).toBe('notAfter');
  }

  it('does not get it from npm', () => {
    const isInstalled = (name) => existsSync(join(project.dir, 'node_modules', name));
    expect([isInstalled('toolroute'), isInstalled('ai')]).toEqual([true, false]);
  });

  it('enforces a policy across Node processes, with Redis', async () => {
    const redis = await startRedisServer();
    onTestFinished(redis.close);
    const program = await addProgram(project, 'e2e/fixtures/core-node.ts');
    await expectOneRefund(async (tool) => (await project.run('node', [program, redis.url, tool])).stdout);
  });

  it('enforces it in workerd, with a Durable Object', async () => {
    const script = await bundle(join(project.dir, await addProgram(project, 'e2e/fixtures/core-worker.ts')));
    const durableObjects = { CHAT: { className: 'Chat', useSQLite: true } };
    const worker = await startWorker(script, { compatibilityDate: '2026-12-01', durableObjects });
    onTestFinished(worker.close);
    await expectOneRefund(async (tool) => (await worker.post('/', tool)).text());
  });

  it.each(['typescript', 'typescript-5'])("compiles against the core's types with %s", async (compiler) => {
    await copyFile(join(ROOT, 'e2e/fixtures/core-shop.ts'), join(project.dir, 'shop.ts'));
    const options = '--noEmit --strict --module nodenext --target es2023'.split(' ');
    const tsc = join(ROOT, 'node_modules', compiler, 'bin/tsc');
    expect((await project.run('node', [tsc, ...options, 'shop.ts'])).stdout).toBe('');
  });
});
