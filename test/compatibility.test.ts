import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import { HOSTS } from '../scripts/compat/hosts.ts';
import { LOWER_BOUNDS } from '../scripts/compat/peer-range.ts';
import { formatOutcome } from '../scripts/compat/render-page.ts';

describe('COMPATIBILITY.md', () => {
  const text = readFileSync(new URL('../COMPATIBILITY.md', import.meta.url), 'utf8');
  const rows = text.split('\n').map((line) =>
    line
      .split('|')
      .slice(1, 5)
      .map((cell) => cell.trim()),
  );

  it('states the peer range of package.json', () => {
    expect(text).toContain(`\`${manifest.peerDependencies.ai}\``);
  });

  it.each(LOWER_BOUNDS)('has a dated, passing row for the lower bound %s', (version) => {
    expect(rows).toContainEqual([
      '`ai`',
      version,
      expect.stringMatching(/^\d{4}-\d\d-\d\d$/),
      expect.stringMatching(/^pass: /),
    ]);
  });

  it.each(HOSTS.map(([host]) => host))('has a passing row for %s, which the weekly drift check installs', (host) => {
    expect(rows.find(([name]) => name === `\`${host}\``)?.[3]).toMatch(/^pass: /);
    const workflow = readFileSync(new URL('../.github/workflows/sdk-drift.yml', import.meta.url), 'utf8');
    expect(workflow.split(/[\s"]/)).toContain(`${host}@latest`);
  });

  it('has no failing row', () => {
    expect(rows.filter((row) => row[3]?.includes('FAIL'))).toEqual([]);
  });
});

it.each([
  [['passed', 'passed', 'skipped'], 'pass: 2 passed, 1 skipped'],
  [['passed', 'failed'], '**FAIL**: 1 passed, 1 failed'],
  [['passed', 'broken'], '**FAIL**: 1 passed, 1 failed'],
  [['skipped'], '**FAIL**: 0 passed, 1 skipped'],
  [[], '**FAIL**: 0 passed'],
])('reads the results %j as %s', (statuses, expected) => {
  expect(
    formatOutcome({
      name: '',
      version: '',
      description: '',
      results: statuses.map((status) => ({ name: '', status })),
    }),
  ).toBe(expected);
});
