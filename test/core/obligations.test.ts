import { describe, expect, it } from 'vitest';
import { attemptInStep, createTestPolicy, runSteps, startPendingCall } from './support.js';

const succeeded = (output) => output !== 'red';
const FAILING_TESTS = { tool: 'test', output: 'red' };

describe('required: { after }', () => {
  const tools = { read: {}, edit: {}, test: { succeeded, required: { after: ['edit'] } } };

  it.each([
    [['read'], false],
    [['edit'], true],
    [['edit', 'test'], false],
    [['edit', 'test', 'edit'], true],
    [['edit', FAILING_TESTS], true],
    [['edit', 'test', FAILING_TESTS], true],
    [['edit', FAILING_TESTS, 'test'], false],
    [[['edit', 'test']], true],
    [['read', FAILING_TESTS], false],
  ])('after %j is outstanding: %s', async (steps, isOutstanding) => {
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, ...steps);
    expect(run.getObligations()).toEqual(isOutstanding ? [{ id: 'test.required', tool: 'test' }] : []);
    expect(run.violations).toEqual([]);
  });

  it('is reported once in each turn', async () => {
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, '<user>', 'edit');
    expect([...run.finish(), ...run.finish()].map(({ reason }) => reason)).toEqual(['incomplete', 'incomplete']);
    expect(run.violations).toHaveLength(1);
    await runSteps(run, '<user>');
    run.finish();
    expect(run.violations).toHaveLength(2);
  });

  it('of the user asks for a call in each turn, and a case may have it', async () => {
    const cases = { log: { when: ({ kind }) => kind === 'log', required: { after: ['<user>'], id: 'logged' } } };
    const run = createTestPolicy({ ticket: { cases } }).createRun();
    await runSteps(run, '<user>', { tool: 'ticket', kind: 'log' });
    expect(run.getObligations()).toEqual([]);
    await runSteps(run, '<user>', { tool: 'ticket', kind: 'read' });
    expect(run.getObligations()).toEqual([{ id: 'logged', tool: 'ticket' }]);
  });

  it.each([
    [{ after: [] }, 'required.after is empty'],
    [{ after: ['edti'] }, "unknown tool 'edti'"],
    [{ after: ['test'] }, 'names its own tool'],
    [{ afer: ['edit'] }, 'required.after: expected array'],
  ])('rejects %j', (required, message) => {
    expect(() => createTestPolicy({ edit: {}, test: { required } })).toThrow(message);
  });
});

it('finish() reports again after reset()', async () => {
  const run = createTestPolicy({ log: { required: true } }).createRun();
  run.finish();
  await run.reset();
  run.finish();
  expect(run.violations.map(({ reason }) => reason)).toEqual(['incomplete', 'incomplete']);
});

describe('latest', () => {
  const tools = { test: { succeeded }, commit: { requires: [{ tool: 'test', latest: true }] } };

  it('needs the latest call to be the success', async () => {
    const run = createTestPolicy(tools).createRun();
    expect(await runSteps(run, 'test', 'commit', FAILING_TESTS, 'commit', 'test', 'commit')).toBe(
      'ok ok ok requires ok ok',
    );
  });

  it('waits for an earlier call of its step', async () => {
    const run = createTestPolicy(tools).createRun();
    await runSteps(run, 'test');
    const step = run.step();
    const tests = startPendingCall(step, 'test');
    const commit = attemptInStep(step, 'commit');
    await tests.finish('red');
    expect(await commit).toBe('requires');
  });

  it('is an error in a restriction', () => {
    expect(() => createTestPolicy({ a: {}, b: { notAfter: [{ tool: 'a', latest: true }] } })).toThrow(
      'notAfter.latest is unknown',
    );
  });
});

it("attempts: 'failed' counts only the calls that ran and did not succeed", async () => {
  const run = createTestPolicy({ test: { succeeded, limits: [{ max: 2, attempts: 'failed' }] } }).createRun();
  await (await run.step().add('test', {})).deny();
  const inDoubt = { tool: 'test', output: { isError: true } };
  expect(await runSteps(run, 'test', 'test', FAILING_TESTS, 'test', inDoubt, 'test')).toBe('ok ok ok ok ok limit');
});
