import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { postgresStore } from '../src/postgres.js';
import { redisStore } from '../src/redis.js';
import { resolveDistPath, writeRouterModule } from '../test/cli/run.js';
import { createTestPolicy, runSteps } from '../test/core/support.js';
import { REFUNDS } from '../test/support/routers.js';
import { startPostgres } from './stores/postgres-server.js';
import { startRedis } from './stores/redis-server.js';

const page = readFileSync(new URL('../docs/on-call.md', import.meta.url), 'utf8');

it.each<any>([
  ['redis-cli', startRedis, redisStore],
  ['psql', startPostgres, postgresStore],
])("reads a run through the on-call page's %s command", async (program, start, createStore) => {
  const { urls, admin, stop } = await start();
  onTestFinished(stop);
  const run = createTestPolicy(REFUNDS).createRun({ id: 'chat-1', store: createStore(admin) });
  await runSteps(run, { tool: 'lookup', orderId: '日本 "1"\\' });

  const command = page.split('\n').find((line) => line.startsWith(program)) ?? expect.unreachable();
  const local = command
    .replace('npx toolroute', resolveDistPath('cli.js'))
    .replace('src/router.ts', writeRouterModule(REFUNDS));
  const env = { ...process.env, REDIS_URL: urls.url, DATABASE_URL: urls.url };
  expect(execFileSync('sh', ['-c', local], { env, encoding: 'utf8' })).toContain('= "日本 \\"1\\"\\\\": 1 succeeded');
});
