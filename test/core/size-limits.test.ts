import { createHash } from 'node:crypto';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { defineFacts } from '../../src/core.js';
import { sha256 } from '../../src/support/hash.js';
import { memoryStore } from '../../src/testing.js';
import { createTestPolicy, runSteps } from './support.js';

const createNested = (depth) => Array.from({ length: depth }).reduce((inner) => ({ inner }), 1);

it('sha256 agrees with node:crypto at every padding length', () => {
  for (let length = 0; length < 200; length++) {
    const text = 'é𝄞a'.repeat(length % 7) + 'x'.repeat(length);
    expect(sha256(text)).toBe(createHash('sha256').update(text).digest('hex'));
  }
});

describe('a long bound value', () => {
  const tools = {
    lookup: {},
    refund: { requires: [{ tool: 'lookup', same: 'id' }], limits: [{ max: 1, same: 'id' }] },
  };

  it('is stored as a hash, and still compared whole', async () => {
    const id = 'x'.repeat(1_000_000);
    const run = createTestPolicy(tools).createRun();
    const calls = [
      { tool: 'lookup', id },
      { tool: 'refund', id: `${id}y` },
      { tool: 'refund', id },
      { tool: 'refund', id },
    ];
    expect(await runSteps(run, ...calls)).toBe('ok requires ok limit');
    expect(JSON.stringify(run.snapshot()).length).toBeLessThan(1000);
  });

  it('that format 2 stored in full still matches', async () => {
    const policy = createTestPolicy({ pay: { notAfter: [{ tool: 'pay', same: { a: 'input.a', b: 'input.b' } }] } });
    const text = fc.string({
      unit: fc.constantFrom('"', ',', '\\', '[', ']', '{', '}', 'x'),
      maxLength: 400,
      size: 'max',
    });
    const value = fc.oneof(text, fc.array(text, { maxLength: 3 }), fc.constant(undefined));
    const property = fc.asyncProperty(value, value, async (a, b) => {
      const key = `["pay","input.a","input.b"]${JSON.stringify(a) ?? ''},${JSON.stringify(b) ?? ''}`;
      const state = { ...policy.createRun().snapshot(), version: 2, tallies: [[key, 'succeeded', 1, 1, 1, null]] };
      expect(await runSteps(policy.createRun({ state }), { tool: 'pay', a, b }, { tool: 'pay', a, b: 0 })).toBe(
        'notAfter ok',
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

it('a bound value may be 100 levels deep, and a deeper one is refused with its path', async () => {
  const run = createTestPolicy({ pay: { limits: [{ max: 1, same: 'to' }] } }).createRun();
  expect(await runSteps(run, { tool: 'pay', to: createNested(100) }, { tool: 'pay', to: createNested(101) })).toBe(
    "ok [ToolRoute] The field 'input.to' is nested more than 100 levels deep.",
  );
});

describe('facts', () => {
  const pages = defineFacts<string>('pages');
  const tools = { fetch: { remember: (text, facts, { url }) => facts(pages).set(url, text) }, pay: { maxCalls: 1 } };
  const fetchPage = (url, length) => ({ tool: 'fetch', url, output: 'x'.repeat(length) });

  it('over the limit for one call are not kept, and the log names the table', async () => {
    const policy = createTestPolicy(tools);
    const run = policy.createRun({ id: 'chat', store: memoryStore() });
    expect(await runSteps(run, fetchPage('a', 1_000_001), 'pay')).toBe('ok ok');
    expect([run.snapshot().facts, policy.warnings]).toEqual([[], [expect.stringContaining("in the table 'pages'")]]);
  });

  it('over the limit for a snapshot are kept, and stop further calls until a reset', async () => {
    const [policy, store] = [createTestPolicy(tools), memoryStore()];
    const openRun = () => policy.createRun({ id: 'chat', store });
    await runSteps(openRun(), ...['a', 'b', 'c'].map((url) => fetchPage(url, 900_000)));
    expect(await runSteps(openRun(), 'pay')).toContain("more than 2000000 characters, mostly in its field 'facts'");
    expect((await store.load('chat')).snapshot.facts).toHaveLength(3);
    await openRun().reset();
    expect(await runSteps(openRun(), 'pay')).toBe('ok');
  });
});
