import sdk from 'ai/package.json' with { type: 'json' };
import { describe, expect, it, vi } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { ToolRouteViolation } from '../../src/index.js';
import { createToolCall, executeSteps } from '../support/direct.js';
import { buildRouter, PIPELINE, REFUNDS } from '../support/routers.js';

const routerVersion = `toolroute@${manifest.version}+ai-sdk@${sdk.version}`;

async function getViolation(tools, ...steps) {
  const built = buildRouter(tools);
  await executeSteps(built, ...steps);
  return built.violations[0];
}

it('has the versions of package.json and of the installed SDK', () => {
  expect(buildRouter(PIPELINE).router.routerVersion).toBe(routerVersion);
});

describe('the message', () => {
  const [lookup, refund] = ['lookup', 'refund'].map((tool) =>
    createToolCall(tool, { orderId: 'secret', output: 'secret' }),
  );
  const unorderedTools = { a: {}, b: {}, c: {} };

  it.each([
    [PIPELINE, ['search', 'commit'], "'commit' called after 'search'; legal next: [review]"],
    [PIPELINE, ['commit'], "'commit' called after <start>; legal next: [search]"],
    [PIPELINE, ['search', 'review', 'commit', 'search'], "'search' called after 'commit'; legal next: []"],
  ])('of order: %#', async (tools, steps, text) => {
    expect((await getViolation(tools, ...steps)).message).toBe(`ToolRouteViolation: ${text} (${routerVersion})`);
  });

  it.each([
    ['requires', REFUNDS, [refund], "call 'lookup' with the same orderId first"],
    ['requires', { ...unorderedTools, c: { requires: [{ anyOf: ['a', 'b'] }] } }, ['c'], "call 'a' or 'b' first"],
    ['requires', { ...unorderedTools, c: { requires: ['a', 'b'] } }, ['a', 'c'], "call 'b' first"],
    [
      'requires',
      { ...unorderedTools, c: { requires: [{ tool: 'a', same: { to: 'input.to', id: 'output.id' } }] } },
      ['c'],
      "'a' with id as its output.id and the same to",
    ],
    [
      'notAfter',
      REFUNDS,
      [lookup, refund, refund],
      "not allowed after 'refund' with the same orderId, so do not retry",
    ],
    ['maxCalls', { lookup: { maxCalls: 2 } }, [lookup, lookup, lookup], 'limit of 2 is used up, so do not retry'],
    ['parallel', REFUNDS, [lookup, [refund, refund]], "beside 'refund', so call it again once that result is in"],
  ])('of %s says what to do, in one line with no values: %#', async (reason, tools, steps, advice) => {
    const violation = await getViolation(tools, ...steps);
    expect(violation).toMatchObject({ reason, message: expect.stringContaining(advice) });
    expect(violation.message).toMatch(/^ToolRouteViolation: '\w+' was refused; .* \(toolroute@.*\)$/);
    expect(violation.message).not.toMatch(/<start>|legal next/);
    expect(JSON.stringify(violation)).not.toContain('secret');
  });

  it('of a call that runs says nothing of retrying', async () => {
    const { message } = await getViolation({ lookup: { maxCalls: 1, mode: 'warn' } }, lookup, lookup);
    expect(message).toBe(`ToolRouteViolation: 'lookup' broke a rule; its limit of 1 is used up (${routerVersion})`);
  });

  it('of incomplete names the tool to call', () => {
    const [{ message }] = buildRouter({ a: { required: true } })
      .router.createRun()
      .finish();
    expect(message).toMatch(/^ToolRouteViolation: 'a' is required .*call it before finishing.*$/);
  });

  it('stays one line whatever the names are', async () => {
    const name = 'a\r\nb\u2028c\u001b\u202e';
    expect((await getViolation({ ...PIPELINE, [name]: { nextAllowed: [] } }, name)).message).toContain("'a  b c  '");
  });
});

describe('a ToolRouteViolation', () => {
  it('is an Error that prints its name once', async () => {
    const violation = await getViolation(PIPELINE, 'commit');
    expect(violation).toBeInstanceOf(Error);
    expect(violation).toBeInstanceOf(ToolRouteViolation);
    expect(`${violation}`).toBe(violation.message);
  });

  it('serialises whole', async () => {
    const { tools } = buildRouter(PIPELINE).router.createRun({ id: 'run' });
    const violation = await tools.commit.execute({}, { toolCallId: 'call' }).catch((error) => error);
    expect(JSON.parse(JSON.stringify(violation))).toMatchObject({
      name: 'ToolRouteViolation',
      message: violation.message,
      prev: null,
      next: 'commit',
      legalNext: ['search'],
      rules: [{ id: 'commit.order', reason: 'order', mode: 'block' }],
      reason: 'order',
      blocked: true,
      routerVersion,
      toolCallId: 'call',
      runId: 'run',
    });
  });

  it('is recognized by another copy of the package', async () => {
    const violation = await getViolation(PIPELINE, 'commit');
    vi.resetModules();
    const { ToolRouteViolation: Other } = await import('../../src/index.js');
    expect([violation instanceof Other, Other.isInstance(violation)]).toEqual([false, true]);
  });

  it.each([[null], [undefined], ['ToolRouteViolation'], [new Error('x')], [{ name: 'ToolRouteViolation' }]])(
    'is not %o',
    (value) => {
      expect(ToolRouteViolation.isInstance(value)).toBe(false);
    },
  );
});
