import { describe, expect, it } from 'vitest';
import POSTGRES_ROW_V2 from '../../test/stores/fixtures/postgres-row-v2.json' with { type: 'json' };
import ROW_V1 from '../../test/stores/fixtures/redis-row-v1.json' with { type: 'json' };
import REDIS_ROW_V2 from '../../test/stores/fixtures/redis-row-v2.json' with { type: 'json' };
import { defineFormat1Suite } from '../../test/stores/format-1-suite.js';
import { defineFormat2Suite } from '../../test/stores/format-2-suite.js';
import { defineStoreSuite } from '../../test/stores/suite.js';
import { usePostgres, useRedis, useRedisCluster } from './hosts.js';

describe('Redis', () => {
  const host = useRedis();
  defineStoreSuite(host);
  defineFormat1Suite(host, (id) => host.database.admin.hSet(`toolroute:${id}`, ROW_V1), 'parallel');
  defineFormat2Suite({
    store: host.store,
    snapshot: JSON.parse(REDIS_ROW_V2.snapshot),
    putRow: (id) => host.database.admin.hSet(`toolroute:${id}`, REDIS_ROW_V2),
  });
});

describe('Postgres', () => {
  const host = usePostgres();
  defineStoreSuite(host);
  defineFormat2Suite({
    store: host.store,
    snapshot: JSON.parse(POSTGRES_ROW_V2.snapshot),
    putRow: (id) =>
      host.database.admin.query(
        'INSERT INTO toolroute_runs VALUES ($1, $2, $3, $4, $5)',
        Object.values({ ...POSTGRES_ROW_V2, id }),
      ),
  });
});

describe('Redis Cluster', () => {
  const host = useRedisCluster();
  defineStoreSuite(host);

  it('spreads runs over its three nodes', async () => {
    const { admin } = host.database;
    const getNodeSizes = () => Promise.all(admin.masters.map(async (node) => (await admin.nodeClient(node)).dbSize()));
    const before: any = await getNodeSizes();
    for (let run = 0; run < 30; run++) await host.store.save(`spread-${run}`, {}, 0);
    expect((await getNodeSizes()).map((size: any, node) => size > before[node])).toEqual([true, true, true]);
  });
});
