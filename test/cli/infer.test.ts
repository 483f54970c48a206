import { transformSync } from 'esbuild';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { readTrajectory } from '../../src/history/trajectory.js';
import { checkEvents } from '../../src/offline/check-events.js';
import { Evidence } from '../../src/offline/infer/evidence.js';
import { printRules } from '../../src/offline/infer/print-rules.js';
import { proposeRules } from '../../src/offline/infer/propose.js';
import { checkTrajectory } from '../../src/testing.js';
import { FORMATS } from '../offline/formats.js';
import { SPECIAL_NAMES } from '../offline/special-names.js';
import { buildRouter } from '../support/routers.js';
import { runCli, toJsonLines } from './run.js';

/** The rules that a proposal gives when it is run. */
function evaluateRules(source) {
  const { code } = transformSync(source, { loader: 'ts', format: 'iife', globalName: 'proposal' });
  return new Function(`${code}; return proposal.rules`)();
}

async function inferRules(conversations, ...options) {
  const { stdout } = await runCli(['infer', '-', ...options], toJsonLines(conversations));
  return { stdout, rules: evaluateRules(stdout) };
}

const createOrderCall = (tool, orderId) => ({ tool, input: { orderId } });

it('proposes entries, successors and prerequisites, with their counts', async () => {
  const scripts = [
    ['login', createOrderCall('lookup', 1), createOrderCall('lookup', 2), createOrderCall('refund', 1)],
    ['login', createOrderCall('lookup', 3), createOrderCall('refund', 3), 'user', 'login'],
  ];
  const { stdout } = await inferRules(scripts.map(FORMATS.openai));
  expect(stdout.slice(stdout.indexOf('export'))).toBe(`export const rules = {
  login: { // 3 calls
    name: 'login',
    entry: true, // came first 2 times
    nextAllowed: [
      'lookup', // 2 times
    ],
  },
  lookup: { // 3 calls
    name: 'lookup',
    nextAllowed: [
      'refund', // 2 times
      'lookup', // 1 time
    ],
    requires: [
      'login', // met by 3 of 3 calls
    ],
  },
  refund: { // 2 calls
    name: 'refund',
    nextAllowed: [], // came last 1 time
    requires: [
      { tool: 'lookup', same: 'orderId' }, // met by 2 of 2 calls
    ],
  },
} as const;
`);
});

it('binds an argument to an earlier output', async () => {
  const { rules } = await inferRules([
    FORMATS.anthropic([
      { tool: 'draft', output: { id: 7 } },
      { tool: 'send', input: { draftId: 7 } },
    ]),
  ]);
  expect(rules.send.requires).toEqual([{ tool: 'draft', same: { draftId: 'output.id' } }]);
});

it('omits rare rules and tolerates exceptions, with --min-count and --min-share', async () => {
  const logs = [...Array(9).fill(['search', 'review', 'commit']), ['search', 'commit']];
  expect((await inferRules(logs)).rules).toMatchObject({
    search: { nextAllowed: ['review', 'commit'] },
    commit: { requires: ['search'] },
  });
  const { rules } = await inferRules(logs, '--min-count', '2', '--min-share', '0.9');
  expect(rules).toMatchObject({ search: { nextAllowed: ['review'] }, commit: { requires: ['review'] } });
});

it('finds the first and the latest prerequisite in a conversation of many tools', async () => {
  const createNames = (prefix) => Array.from({ length: 100 }, (_, index) => prefix + index);
  const { rules } = await inferRules([
    ['login', ...createNames('a'), 'pay'],
    ['login', ...createNames('b'), 'pay'],
  ]);
  expect([rules.a99.requires, rules.pay.requires]).toEqual([['a98'], ['login']]);
});

it('has rules for the tools that a trace shows only as history', () => {
  const events = readTrajectory(['login', 'lookup', 'refund']).map((event: any) =>
    event.type === 'call' && event.tool !== 'refund' ? { ...event, earlier: true } : event,
  );
  const evidence = new Evidence();
  evidence.add(events);
  const { router } = buildRouter(evaluateRules(printRules(proposeRules(evidence, { minCount: 1, minShare: 1 }), 1)));
  expect(checkEvents(router, events)).toMatchObject({ earlier: 2, violations: [] });
});

it('keeps any name as text', async () => {
  const names = [...SPECIAL_NAMES, 'a\nb\u2028*/', '\ud800'];
  expect(Object.entries<any>((await inferRules([names])).rules).map(([key, { name }]) => [key, name])).toEqual(
    names.map((name) => [name, name]),
  );
});

it('fails on logs with no call, and on a malformed record', async () => {
  expect(await runCli(['infer', '-'], toJsonLines([FORMATS.openai(['user'])]))).toMatchObject({ code: 2, stdout: '' });
  expect(await runCli(['infer', '-'], '["a"]\n{')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('<stdin>:2'),
  });
});

it('proposes rules that the same logs pass', async () => {
  const id = fc.constantFrom(1, 1, '1', 2);
  const call = fc.record({
    tool: fc.constantFrom('a', 'b', 'c', 'd'),
    input: fc.record({ id }),
    output: fc.record({ ref: id, isError: fc.constantFrom(false, false, false, true) }),
    fails: fc.constantFrom(false, false, false, true),
  });
  const step = fc.array(call, { minLength: 1, maxLength: 3 });
  const log = fc
    .tuple(fc.constantFrom(...Object.values(FORMATS)), step, fc.array(fc.oneof(step, step, fc.constant('user'))))
    .map(([write, first, rest]) => write([first, ...rest]));
  const property = fc.asyncProperty(fc.array(log, { minLength: 1, maxLength: 3 }), async (logs) => {
    const { router } = buildRouter((await inferRules(logs)).rules);
    expect(logs.flatMap((messages) => checkTrajectory(router, messages).violations)).toEqual([]);
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
});
