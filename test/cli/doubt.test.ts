import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { loadRouterModule } from '../../src/cli/load-router.js';
import { resolveDistPath, runCli, tempDirectory, writeTempFile } from './run.js';

let fixtureCount = 0;

/** A module with a policy and a SQLite file. */
async function createFixture(storeExports = 'export { store };') {
  const name = `doubt-${fixtureCount++}`;
  const module = writeTempFile(
    `import { createPolicy } from ${JSON.stringify(resolveDistPath('core.js'))};
    import { sqliteStore } from ${JSON.stringify(resolveDistPath('sqlite.js'))};
    const store = sqliteStore(${JSON.stringify(join(tempDirectory, `${name}.db`))});
    export const policy = createPolicy([
      { name: 'refund', once: { same: 'orderId', describeResult: ({ id }) => 'Refund ' + id + ' was issued' } },
      { name: 'email', maxCalls: 1 },
      { name: 'credit', once: { same: 'orderId', per: 'tenant' }, limits: [{ id: 'daily', max: 9, per: 'customer' }] },
    ], { strictMode: true, warn() {} });
    export const database = store;
    ${storeExports}`,
    `${name}.ts`,
  );
  const { policy, exports } = await loadRouterModule(module, undefined);
  const store: any = exports.database;
  onTestFinished(() => store.close());

  /** Resolves to the call's result, or to the message of its error. */
  const callTool = (id, tool, input, body, keys = {}) =>
    policy
      .createRun({ id, store, keys })
      .step()
      .call(tool, input, body)
      .catch(({ message }) => message);
  const callWithTimeout = (id, tool, input, keys = {}) =>
    callTool(id, tool, input, () => Promise.reject(new Error('Timed out.')), keys);
  const callRefund = (id, orderId) => callTool(id, 'refund', { orderId }, () => ({ id: 'new' }));
  async function listInDoubt(...args) {
    const { stdout } = await runCli(['doubt', 'list', module, '--json', ...args]);
    return stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
  return { module, callTool, callWithTimeout, callRefund, listInDoubt };
}

it('lists the calls in doubt of all runs, and exits 1 if there is any', async () => {
  const { module, callWithTimeout, callRefund } = await createFixture();
  await callRefund('chat-0', 'A0');
  expect(await runCli(['doubt', 'list', module])).toEqual({ code: 0, stdout: '0 calls in doubt.\n', stderr: '' });

  await callWithTimeout('chat\x1b[2J', 'refund', { orderId: 'A1' });
  const { code, stdout } = await runCli(['doubt', 'list', module]);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^refund \{"input.orderId":"A1"\} in run "chat\\u001b\[2J"\n {2}token \S+, at 2\S+Z, idempotency key \S+\n1 call in doubt\.\n$/,
  );
});

it('lists the keys that the rules of a call name in per, and no other', async () => {
  const { module, callWithTimeout, listInDoubt } = await createFixture();
  for (const tenant of ['a', 'b'])
    await callWithTimeout(`chat-${tenant}`, 'credit', { orderId: 'A1' }, { tenant, customer: '7', region: 'eu' });

  expect(Object.fromEntries((await listInDoubt()).map(({ runId, keys }) => [runId, keys]))).toEqual({
    'chat-a': { tenant: 'a', customer: '7' },
    'chat-b': { tenant: 'b', customer: '7' },
  });
  const { stdout } = await runCli(['doubt', 'list', module]);
  expect(stdout).toContain('in run "chat-b" with keys {"tenant":"b","customer":"7"}\n');
});

it('lists more than one page', async () => {
  const { callWithTimeout, listInDoubt } = await createFixture();
  for (let index = 0; index < 105; index++) await callWithTimeout(`chat-${index}`, 'refund', { orderId: index });
  expect(new Set((await listInDoubt()).map(({ runId }) => runId)).size).toBe(105);
});

it('allows the call again after it is resolved as failed, in its own run too', async () => {
  const { module, callWithTimeout, callRefund, listInDoubt } = await createFixture();
  await callWithTimeout('chat-1', 'refund', { orderId: 'A1' });
  expect(await callRefund('chat-2', 'A1')).toContain('refund');
  const [{ token }] = await listInDoubt();

  const resolveCall = () => runCli(['doubt', 'resolve', module, token, 'failed']);
  expect(await resolveCall()).toMatchObject({ code: 0, stdout: expect.stringContaining('Resolved as failed: refund') });
  expect([await listInDoubt(), await listInDoubt('--run', 'chat-1')]).toEqual([[], []]);
  expect(await resolveCall()).toMatchObject({ code: 2, stderr: expect.stringContaining('No call in doubt') });
  expect(await callRefund('chat-1', 'A1')).toEqual({ id: 'new' });
});

it.each(['export { store };', 'export const sharedStore = store;'])(
  'passes --output to describeResult, with %s',
  async (storeExports) => {
    const { module, callWithTimeout, callRefund, listInDoubt } = await createFixture(storeExports);
    await callWithTimeout('chat-1', 'refund', { orderId: 'A1' });
    const [{ token }] = await listInDoubt();
    await runCli(['doubt', 'resolve', module, token, 'succeeded', '--output', '{"id":"re_1"}']);
    expect(await callRefund('chat-2', 'A1')).toContain('Refund re_1 was issued');
  },
);

it('resolves a call under a rule that is not shared, with --run', async () => {
  const { module, callTool, callWithTimeout, listInDoubt } = await createFixture();
  await callWithTimeout('chat-1', 'email', {});
  expect(await listInDoubt()).toEqual([]);
  const [{ token }] = await listInDoubt('--run', 'chat-1');
  await runCli(['doubt', 'resolve', module, token, 'failed', '--run', 'chat-1']);
  expect(await callTool('chat-1', 'email', {}, () => 'sent')).toBe('sent');
});

it.each([
  ['`doubt list` or `doubt resolve`', 'show', [], undefined],
  ["Unexpected argument 'all'", 'list', ['all'], undefined],
  ['`succeeded` or `failed`', 'resolve', ['token', 'paid'], undefined],
  ['--output is not valid JSON', 'resolve', ['token', 'succeeded', '--output', '{'], undefined],
  ["no run with the id 'chat-9'", 'list', ['--run', 'chat-9'], undefined],
  ['exports no `store`', 'list', [], ''],
  ['should be a store', 'list', [], 'export const sharedStore = () => store;'],
])('exits 2 with "%s"', async (message, action, args, storeExports) => {
  const { module } = await createFixture(storeExports);
  const result = await runCli(['doubt', action, module, ...args]);
  expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});
