import { execFile } from 'node:child_process';
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, it } from 'vitest';
import { sqliteStore } from '../../src/sqlite.js';

const directory = mkdtempDisposableSync(join(tmpdir(), 'toolroute-sqlite-'));
afterAll(() => directory.remove());

it('lets four processes create and write the same files concurrently, with no warning', async () => {
  const paths = Array.from({ length: 20 }, (_, index) => join(directory.path, `shared-${index}.db`));
  const source = `import { sqliteStore } from 'toolroute/sqlite';
    for (const path of process.argv.slice(1)) await sqliteStore(path).records.append('key', ['a']);`;
  const runProcess = () => promisify(execFile)(process.execPath, ['--input-type=module', '-e', source, ...paths]);
  const results = await Promise.all(Array.from({ length: 4 }, runProcess));
  expect(results.map(({ stderr }) => stderr).join('')).toBe('');
  for (const path of paths) {
    const store = sqliteStore(path);
    expect((await store.records.append('key', [])).eventCount).toBe(4);
    store.close();
  }
});

it.each([undefined, ''])('refuses the path %o, which would keep nothing', (path: any) => {
  expect(() => sqliteStore(path)).toThrow('expected the path of a database file');
});

it('names a file that it cannot open, and the cause', () => {
  const path = join(directory.path, 'notes.txt');
  writeFileSync(path, 'This is text.'.repeat(100));
  expect(() => sqliteStore(path)).toThrow(`could not open '${path}': file is not a database`);
  expect(() => sqliteStore(join(directory.path, 'missing', 'a.db'))).toThrow('unable to open database file');
});
