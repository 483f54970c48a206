import { describe } from 'vitest';
import { defineSharedSuite } from '../../test/stores/shared/suite.js';
import { usePostgres, useRedis, useRedisCluster } from './hosts.js';

describe('Postgres', () =>
  defineSharedSuite(usePostgres(['pg, a pool', 'postgres', 'pg, behind PgBouncer', 'postgres, behind PgBouncer'])));

describe('Redis', () => defineSharedSuite(useRedis()));

describe('Redis Cluster', () => defineSharedSuite(useRedisCluster()));
