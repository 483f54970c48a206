// The headline: what a guard adds to a request when its database is 20 ms away.
import type { RunStore } from '../../dist/core.js';
import { postgresStore } from '../../dist/postgres.js';
import { redisStore } from '../../dist/redis.js';
import { openPostgres, openRedis } from '../support/databases.ts';
import {
  createConversation,
  createOrder,
  createPeerGuard,
  createToolRouteGuard,
  noGuard,
  type RefundGuard,
  sendRequest,
  sendVerifiedRequest,
  UNRULED_TOOLS,
  verifyGuard,
} from '../support/refund-agent.ts';
import { createLedgerGuard, createPowertoolsGuard } from '../support/refund-peers.ts';
import { range } from '../support/shop.ts';
import { type Estimate, estimateMedian } from '../support/statistics.ts';
import { formatEstimate, formatTarget, formatTime, getVerdict, type Report, type Row } from '../support/table.ts';
import { type Batch, type Round, repeat, timeVariants } from '../support/timing.ts';

const LATENCY_MS = 20;
const CONCURRENT_REQUEST_COUNT = 200;

const CALL_ORDERS = {
  last: [...UNRULED_TOOLS, 'lookup', 'refund'],
  second: ['lookup', 'refund', ...UNRULED_TOOLS],
};

/** The targets, in round trips. */
const MAX_ROUND_TRIPS = { '`guide()`': 2.5, '`hide: false`': 1.5 };

interface Database {
  readonly name: string;
  readonly store: RunStore;
  readonly peer: RefundGuard;
  ping(): Promise<unknown>;
}

/** The variants `<database> ping` and `<database> <guard> <call order>`. Every timed request is verified too. */
async function createVariants({ name, store, peer, ping }: Database): Promise<Record<string, Batch>> {
  const variants: Record<string, Batch> = { [`${name} ping`]: repeat(ping) };
  const guards = {
    '`guide()`': createToolRouteGuard(store),
    '`hide: false`': createToolRouteGuard(store, { hide: false }),
    peer: createPeerGuard(peer),
  };
  for (const [guardName, guard] of Object.entries(guards)) {
    await verifyGuard(`${name} ${guardName}`, guard);
    for (const [order, toolNames] of Object.entries(CALL_ORDERS)) {
      variants[`${name} ${guardName} ${order}`] = repeat(() =>
        sendVerifiedRequest(toolNames.length, guard, createConversation(), toolNames, createOrder()),
      );
    }
  }
  return variants;
}

/** The time that a variant adds to an unguarded request, in units of the database's measured round trip. */
function estimateRoundTrips(rounds: Round<string>[], { name }: Database, variant: string): Estimate {
  const getMedian = (key: string): number => estimateMedian(rounds.map((round) => round[key] as number)).value;
  const [bareMs, pingMs] = [getMedian('bare'), getMedian(`${name} ping`)];
  return estimateMedian(rounds.map((round) => ((round[`${name} ${variant}`] as number) - bareMs) / pingMs));
}

/** The most for any call order. */
async function countSnapshotWrites({ store }: Database): Promise<number> {
  const counts: number[] = [];
  for (const toolNames of Object.values(CALL_ORDERS)) {
    let writeCount = 0;
    const guard = createToolRouteGuard({
      ...store,
      save(...args) {
        writeCount++;
        return store.save(...args);
      },
    });
    await sendVerifiedRequest(toolNames.length, guard, createConversation(), toolNames, createOrder());
    counts.push(writeCount);
  }
  return Math.max(...counts);
}

/** A request fails if it rejects, or if any of its calls has no result. */
async function countConcurrentFailures({ store }: Database): Promise<number> {
  const [guard, conversation] = [createToolRouteGuard(store), createConversation()];
  const results = await Promise.allSettled(
    range(CONCURRENT_REQUEST_COUNT, () => sendRequest(guard, conversation, UNRULED_TOOLS, createOrder())),
  );
  return results.filter(
    (result) =>
      result.status === 'rejected' ||
      result.value.steps.flatMap(({ toolResults }) => toolResults).length < UNRULED_TOOLS.length,
  ).length;
}

function createLatencyRows(rounds: Round<string>[], databases: Database[]): Row[] {
  const estimateAll = (variant: string): Estimate[] =>
    databases.map((database) => estimateRoundTrips(rounds, database, variant));
  const formatAll = (estimates: Estimate[]): string[] => estimates.map((estimate) => formatEstimate(estimate, ''));
  const getSlowest = (estimates: Estimate[]): Estimate => estimates.reduce((a, b) => (b.value > a.value ? b : a));

  return Object.keys(CALL_ORDERS).flatMap((order) => {
    const rows = Object.entries(MAX_ROUND_TRIPS).map(([guardName, max]) => {
      const estimates = estimateAll(`${guardName} ${order}`);
      return [`Refund ${order}, ${guardName}`, ...formatAll(estimates), formatTarget(getSlowest(estimates), max, '')];
    });
    const peers = estimateAll(`peer ${order}`);
    const verdict = getVerdict(estimateAll(`\`guide()\` ${order}`)[0] as Estimate, (peers[0] as Estimate).value);
    return [...rows, [`Refund ${order}, peer`, ...formatAll(peers), `beat Powertools: ${verdict}`]];
  });
}

export async function measure(): Promise<Report> {
  await using stack = new AsyncDisposableStack();
  const [redis, pool] = [await openRedis(stack, LATENCY_MS), await openPostgres(stack, LATENCY_MS)];
  const databases: Database[] = [
    { name: 'Redis', store: redisStore(redis), peer: createPowertoolsGuard(redis), ping: () => redis.ping() },
    {
      name: 'Postgres',
      store: postgresStore(pool),
      peer: await createLedgerGuard(pool),
      ping: () => pool.query('SELECT 1'),
    },
  ];
  const variants: Record<string, Batch> = {
    bare: repeat(() => sendRequest(noGuard, createConversation(), CALL_ORDERS.last, createOrder())),
  };
  for (const database of databases) Object.assign(variants, await createVariants(database));
  // A round takes about 4 s, so this is one warm-up round and the minimum of timed ones.
  const rounds = await timeVariants(variants, 1, 1);

  async function createCountRow(label: string, count: typeof countSnapshotWrites, max: number): Promise<Row> {
    const counts = await Array.fromAsync(databases, count);
    return [label, ...counts.map(String), formatTarget(Math.max(...counts), max, '')];
  }
  const headline = [
    ['Round trips added', ...databases.map(({ name }) => name), 'Target'],
    ...createLatencyRows(rounds, databases),
    await createCountRow('Snapshot writes', countSnapshotWrites, 3),
    await createCountRow(
      `Failures in ${CONCURRENT_REQUEST_COUNT} concurrent read-only requests on one run`,
      countConcurrentFailures,
      0,
    ),
  ];
  const times = [['Variant', 'Time'], ...Object.keys(variants).map((name) => [name, formatTime(rounds, name)])];
  return { tables: [headline, times], summary: headline };
}
