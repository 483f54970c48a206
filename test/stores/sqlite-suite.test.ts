import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { afterAll, beforeAll } from 'vitest';
import { sqliteStore } from '../../src/sqlite.js';
import { startProcesses } from './processes.js';
import { defineSharedSuite } from './shared/suite.js';
import { defineStoreSuite } from './suite.js';

const directory = mkdtempDisposableSync(join(tmpdir(), 'toolroute-sqlite-'));
const path = join(directory.path, 'toolroute.db');
const store = sqliteStore(path);
const database = new DatabaseSync(path, { timeout: 5000 });
const queryRows = async (sql, id) => database.prepare(sql).all(id);

const host: any = {
  store,
  writeDamagedRow: (id) => queryRows("INSERT INTO toolroute_runs VALUES (?, 1, '', '{\"version\":1,\"posi', '')", id),
  readRawRow: (id) => queryRows('SELECT * FROM toolroute_runs WHERE id = ?', id),
  deleteRow: store.delete,
  restartStore: () => host.kill(),
};

beforeAll(async () => {
  await store.load('creates the tables');
  Object.assign(host, await startProcesses(new URL('sqlite-process.ts', import.meta.url), [path, path, path]));
});

afterAll(async () => {
  await host.stop?.();
  store.close();
  database.close();
  directory.remove();
});

defineStoreSuite(host);
defineSharedSuite(host);
