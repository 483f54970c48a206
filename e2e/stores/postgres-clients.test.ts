import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { createTableSql, postgresStore } from '../../src/postgres.js';
import { COMPILERS, getTypeErrors } from '../../test/support/tsc.js';
import { POSTGRES_CLIENTS } from './clients.js';
import { inspectRejection } from './inspect-rejection.js';
import { startPostgres } from './postgres-server.js';

const SECRET = 'hunter2';
const snapshot: any = { origin: 0.5, facts: [`"${SECRET}" 日本語 🧭 \u0000 \ud800 \\u0000 $1`], open: [] };

let postgres;
let id;

beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());
beforeEach(() => {
  id = randomUUID();
});

const queryRows = async (text, ...values) => (await postgres.admin.query(text, values)).rows;

async function connectClient(name) {
  const { client, close } = await POSTGRES_CLIENTS[name](postgres.urls);
  onTestFinished(close);
  return client;
}

const openStore = async (name) => postgresStore(await connectClient(name));

async function expectOneWinner(store) {
  for (const revision of [0, 1]) {
    const saved = await Promise.all(Array.from({ length: 20 }, () => store.save(id, snapshot, revision)));
    expect(saved.filter(Boolean)).toEqual([true]);
  }
  expect(await store.load(id)).toEqual({ snapshot, revision: 2 });
}

describe.each(Object.keys(POSTGRES_CLIENTS))('with %s', (name) => {
  it('keeps an id as text', async () => {
    const unusualId = `${id} '"; -- $2 % \\ \r\n 日本語`;
    await (await openStore(name)).save(unusualId, snapshot, 0);
    expect(await queryRows('SELECT id FROM toolroute_runs WHERE starts_with(id, $1)', id)).toEqual([{ id: unusualId }]);
  });

  it('names the fix for a missing table, and the fix works', async () => {
    const client = await connectClient(name);
    const store = postgresStore(client);
    await queryRows('DROP TABLE toolroute_runs');
    for (const use of [() => store.load(id), () => store.save(id, snapshot, 0), () => store.save(id, snapshot, 1)]) {
      await expect(use()).rejects.toThrow("running `createTableSql` from 'toolroute/postgres'");
    }
    await (client.query ? client.query(createTableSql) : client.unsafe(createTableSql));
    expect(await store.save(id, snapshot, 0)).toBe(true);
  });

  it('reports why Postgres refused a write, and nothing of the snapshot', async () => {
    const store = await openStore(name);
    await queryRows('ALTER TABLE toolroute_runs ADD CONSTRAINT closed CHECK (false) NOT VALID');
    onTestFinished(() => queryRows('ALTER TABLE toolroute_runs DROP CONSTRAINT closed'));
    const failure = await inspectRejection(store.save(id, snapshot, 0));
    expect(failure).toContain('violates check constraint "closed"');
    expect(failure).not.toContain(SECRET);
  });

  it.each([
    ['revision 0', 0, '{}', 'it has no revision'],
    ['half a snapshot', 3, `[${SECRET}`, 'is not JSON'],
  ])('names the fault of a row with %s, and leaves it', async (_, revision, json, fault) => {
    const store = await openStore(name);
    const before = await queryRows(
      "INSERT INTO toolroute_runs VALUES ($1, $2, '', $3) RETURNING *",
      id,
      revision,
      json,
    );
    const failure = await inspectRejection(store.load(id));
    expect(failure).toContain(fault);
    expect(failure).not.toContain(SECRET);
    expect(await store.save(id, snapshot, 0)).toBe(false);
    expect(await queryRows('SELECT * FROM toolroute_runs WHERE id = $1', id)).toEqual(before);
  });
});

describe('postgresStore', () => {
  it('reports a lost race as a conflict where transactions are serializable', async () => {
    const options = '-c default_transaction_isolation=serializable';
    const pool = new pg.Pool({ connectionString: postgres.urls.url, options });
    const otherClient = await postgres.admin.connect();
    onTestFinished(() => pool.end().then(() => otherClient.release()));
    const store = postgresStore(pool);
    await store.save(id, snapshot, 0);

    await otherClient.query('BEGIN');
    await postgresStore(otherClient).save(id, snapshot, 1);
    const saved = store.save(id, snapshot, 1);
    await expect.poll(() => queryRows('SELECT 1 FROM pg_locks WHERE NOT granted'), { timeout: 30_000 }).toHaveLength(1);
    await otherClient.query('COMMIT');
    expect(await saved).toBe(false);
  });

  it('appends every concurrent event where transactions are serializable', async () => {
    const options = '-c default_transaction_isolation=serializable';
    const pool = new pg.Pool({ connectionString: postgres.urls.url, options });
    onTestFinished(() => pool.end());
    const { records } = postgresStore(pool);
    await Promise.all(Array.from({ length: 30 }, () => records.append(id, ['a'])));
    expect((await records.append(id, [])).log).toHaveLength(30);
  });

  it('answers 400 concurrent operations of postgres.js behind PgBouncer', async () => {
    const store = await openStore('postgres, behind PgBouncer');
    const saveAndLoad = (runId) => store.save(runId, snapshot, 0).then(() => store.load(runId));
    const runs = await Promise.all(Array.from({ length: 200 }, (_, index) => saveAndLoad(`${id}-${index}`)));
    expect(runs).toEqual(Array(200).fill({ snapshot, revision: 1 }));
  }, 20_000);

  it('calls a volatile function in every read, so that Hyperdrive caches none', async () => {
    const statements: string[] = [];
    const store = postgresStore({
      query: (text, values) => statements.push(text) && postgres.admin.query(text, values),
    });
    await Promise.all([store.load(id), store.records.append(id, []), store.records.listOpen('', 1)]);
    const volatileFunctions = await queryRows("SELECT proname FROM pg_proc WHERE provolatile = 'v'");
    const isVolatile = (text) => volatileFunctions.some(({ proname }) => text.includes(` ${proname}(`));
    expect(statements.map(isVolatile)).toEqual([true, true, true]);
  });

  it('keeps runs without the table of records, and names the fix for records', async () => {
    const store = await openStore('pg, a pool');
    await queryRows('DROP TABLE toolroute_records');
    await expectOneWinner(store);
    await store.delete(id);
    await expect(store.records.append(id, ['a'])).rejects.toThrow('no table toolroute_records. Create it by running');
    await queryRows(createTableSql);
    expect((await store.records.append(id, ['a'])).eventCount).toBe(1);
  });

  it('creates its tables from eight concurrent connections', async () => {
    for (let round = 0; round < 10; round++) {
      await queryRows('DROP TABLE toolroute_runs, toolroute_records');
      await Promise.all(Array.from({ length: 8 }, () => queryRows(createTableSql)));
    }
    await expectOneWinner(await openStore('pg, a pool'));
  });

  it('records when a run was last written', async () => {
    const store = await openStore('pg, a pool');
    await store.save(id, snapshot, 0);
    await queryRows("UPDATE toolroute_runs SET updated_at = '2000-01-01' WHERE id = $1", id);
    await store.save(id, snapshot, 1);
    expect(
      await queryRows("SELECT 1 FROM toolroute_runs WHERE id = $1 AND updated_at > '2001-01-01'", id),
    ).toHaveLength(1);
  });

  it('keeps its runs when the SQL is run again', async () => {
    const store = await openStore('pg, a pool');
    await store.save(id, snapshot, 0);
    await queryRows(createTableSql);
    expect(await store.load(id)).toEqual({ snapshot, revision: 1 });
  });

  it.each([
    ['nothing', undefined],
    ['a URL', 'postgres://127.0.0.1/app'],
    ['a promise', Promise.resolve({})],
    ["an ORM's object", { query: {} }],
  ])('refuses %s as a client', (_, client: any) => {
    expect(() => postgresStore(client)).toThrow('expected a client from pg, postgres or @neondatabase/serverless');
  });

  it.each(Object.entries(COMPILERS))('takes the real clients in TypeScript %s', (_, compiler) => {
    const source = `
      import { Client as NeonClient, neon, Pool as NeonPool } from '@neondatabase/serverless';
      import { Client, Pool } from 'pg';
      import postgres from 'postgres';
      import type { RunOptions } from 'toolroute';
      import { createTableSql, postgresStore } from 'toolroute/postgres';
      const run: RunOptions = { id: 'chat', store: postgresStore(new Pool()) };
      await new Pool().query(createTableSql);
      postgresStore(new Client());
      postgresStore(await new Pool().connect());
      postgresStore(postgres(''));
      postgresStore(postgres('', { types: { bigint: postgres.BigInt } }));
      postgresStore(neon(''));
      postgresStore(neon('', { arrayMode: true, fullResults: true }));
      postgresStore(new NeonPool());
      postgresStore(new NeonClient());
      // @ts-expect-error: not awaited
      postgresStore(new Pool().connect());
      // @ts-expect-error: not a client
      postgresStore('postgres://');
    `;
    expect(getTypeErrors({ 'postgres.ts': source }, { compiler })).toEqual([]);
  });
});
