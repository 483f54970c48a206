import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startModelServer } from '../scripts/support/model-server.ts';
import { installPacked, ROOT } from './support/packed.ts';
import { startServer } from './support/server.ts';

const dashboard = JSON.parse(readFileSync(join(ROOT, 'dashboard/grafana.json'), 'utf8'));
const promPanels = dashboard.panels.filter(({ datasource }) => datasource.type === 'prometheus');

let project;
let model;
let app;
let prometheus;
/** In whole seconds: before any chat, between the two batches of chats, and after both. */
let start;
let middle;
let end;

const sendChat = (router, script) =>
  fetch(app.url, { method: 'POST', body: JSON.stringify({ router, prompt: JSON.stringify(script) }) });

async function queryPrometheus(path, parameters = {}) {
  const response = await fetch(`${prometheus.url}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  const { data, error } = await response.json();
  if (error) throw new Error(error);
  return data;
}

/** Waits for a scrape that began after now, and for the clock to pass it. */
async function waitForNextScrape() {
  const waitForScrapeAfter = (time) =>
    vi.waitFor(
      async () => {
        const { result } = await queryPrometheus('query', { query: `timestamp(up) > ${time} and up == 1` });
        expect(result).toHaveLength(1);
        return Math.ceil(result[0].value[1]);
      },
      { timeout: 60_000, interval: 100 },
    );
  const time = await waitForScrapeAfter(Date.now() / 1000);
  await waitForScrapeAfter(time);
  return time;
}

/** Fills in the variables, as Grafana does. */
const interpolateVariables = (expr, { seconds, router = '.*', rule = '.*' }) =>
  expr
    .replaceAll('$__interval_ms', `${seconds * 1000}`)
    .replaceAll(/\$__(range|interval)/g, `${seconds}s`)
    .replaceAll('$step', '1s')
    .replaceAll('$router', router)
    .replaceAll('$rule', rule);

const formatLegend = ({ legendFormat }, labels) =>
  legendFormat?.replace(/{{(\w+)}}/, (_, name) => labels[name]) ?? (Object.values(labels).join(' ') || 'value');

/** What each panel shows for one time range, by title and legend. */
async function queryPanels(from, to, variables = {}) {
  const panelValues = {};
  for (const { title, targets } of promPanels) {
    panelValues[title] = {};
    for (const target of targets) {
      const query = interpolateVariables(target.expr, { seconds: to - from, ...variables });
      for (const { metric, value } of (await queryPrometheus('query', { query, time: to })).result) {
        panelValues[title][formatLegend(target, metric)] = Number(value[1]);
      }
    }
  }
  return panelValues;
}

const omitEmptyPanels = (panelValues) =>
  Object.fromEntries(Object.entries<object>(panelValues).filter(([, series]) => Object.keys(series).length));

/** The options of a dashboard variable. */
function getVariableOptions(variable, router?) {
  const { query } = dashboard.templating.list.find(({ name }) => name === variable);
  const [, series, label] = interpolateVariables(query, { seconds: 0, router }).match(/^label_values\((.+), (\w+)\)$/);
  return queryPrometheus(`label/${label}/values`, { 'match[]': series });
}

beforeAll(async () => {
  project = await installPacked({ example: 'e2e/dashboard-app' });
  model = await startModelServer();
  const cwd = project.dir;
  app = await startServer(process.execPath, ['server.js'], { cwd, env: { OPENAI_BASE_URL: model.baseURL } });
  const config = {
    global: { scrape_interval: '1s' },
    scrape_configs: [{ job_name: 'app', static_configs: [{ targets: [new URL(app.url).host] }] }],
  };
  writeFileSync(join(cwd, 'prometheus.yml'), JSON.stringify(config));
  prometheus = await startServer(
    'prometheus',
    ['--config.file=prometheus.yml', '--storage.tsdb.path=data', '--web.listen-address=127.0.0.1:0'],
    { cwd },
  );

  start = await waitForNextScrape();
  // Every series is created here, and its first sample is already above 0.
  await Promise.all([
    sendChat('strict', ['search', 'commit', 'review', 'commit']),
    sendChat('strict', ['search', 'commit', 'commit', 'review']),
    sendChat('lenient', ['search', 'commit']),
    sendChat('clean', ['search', 'review', 'commit']),
    sendChat('shop', ['refund', 'lookup', 'refund', 'refund', 'refund', 'email']),
  ]);
  middle = await waitForNextScrape();
  await sendChat('strict', ['search', 'commit', ['review', 'review'], 'commit']);
  end = await waitForNextScrape();
});

afterAll(async () => {
  await Promise.all([prometheus?.close(), app?.close(), model?.close()]);
  await project?.remove();
});

test('every panel counts exactly what happened', async () => {
  const matchRatePerMinute = (count) => expect.closeTo((count * 60) / (end - start));
  expect(await queryPanels(start, end)).toEqual({
    Calls: { value: 24 },
    Violations: { value: 11 },
    'Share of calls': { value: 10 / 24 },
    'Illegal calls not blocked': { value: 3 },
    'Violations per minute, by router': {
      strict: matchRatePerMinute(5),
      lenient: matchRatePerMinute(2),
      shop: matchRatePerMinute(4),
    },
    'Share of calls, by router': { strict: 5 / 13, lenient: 1 / 2, clean: 0, shop: 4 / 6 },
    'By rule': {
      'commit.order': 5,
      'review.order': 1,
      'review.required': 1,
      'refund.requires.lookup': 1,
      'refund-once': 2,
      leak: 1,
    },
    'Blocked, asked and warned': { blocked: 6, asked: 1, warned: 3 },
    'Calls that ended in doubt': {},
    'Rules broken': {
      'strict commit.order': 4,
      'strict review.order': 1,
      'lenient commit.order': 1,
      'lenient review.required': 1,
      'shop refund.requires.lookup': 1,
      'shop refund-once': 2,
      'shop leak': 1,
    },
    'Worst transitions': {
      'commit search order strict commit.order': 4,
      'review search parallel strict review.order': 1,
      'commit search order lenient commit.order': 1,
      'review commit incomplete lenient review.required': 1,
      'refund <start> requires shop refund.requires.lookup': 1,
      'refund <start> limit shop refund-once': 2,
      'email <start> notAfter shop leak': 1,
    },
  });
});

test('a later window excludes earlier events, and has no share for a router with no calls', async () => {
  const panelValues = await queryPanels(middle, end);
  expect(panelValues).toMatchObject({ Calls: { value: 5 }, Violations: { value: 2 } });
  expect(panelValues['Share of calls, by router']).toEqual({ strict: 2 / 5 });
  expect(panelValues['Rules broken']).toEqual({ 'strict commit.order': 1, 'strict review.order': 1 });
});

test('the points of a graph add up to the total', async () => {
  const [{ expr }] = promPanels.find(({ title }) => title === 'By rule').targets;
  const { result } = await queryPrometheus('query_range', {
    query: interpolateVariables(expr, { seconds: 1 }),
    start,
    end,
    step: 1,
  });
  expect(result.flatMap(({ values }) => values).reduce((sum, [, value]) => sum + Number(value), 0)).toBe(11);
});

test('before any call the counts are 0, and no share is NaN', async () => {
  expect(omitEmptyPanels(await queryPanels(start - 60, start))).toEqual({
    Calls: { value: 0 },
    Violations: { value: 0 },
    'Illegal calls not blocked': { value: 0 },
  });
});

test('the router variable lists the routers, and narrows every panel', async () => {
  expect(await getVariableOptions('router')).toEqual(['clean', 'lenient', 'shop', 'strict']);
  expect(omitEmptyPanels(await queryPanels(start, end, { router: 'clean' }))).toEqual({
    Calls: { value: 3 },
    Violations: { value: 0 },
    'Share of calls': { value: 0 },
    'Illegal calls not blocked': { value: 0 },
    'Share of calls, by router': { clean: 0 },
  });
});

test("the rule variable lists a router's rules, and shows what one in warn mode would have blocked", async () => {
  expect(await getVariableOptions('rule', 'shop')).toEqual(['leak', 'refund-once', 'refund.requires.lookup']);
  expect(omitEmptyPanels(await queryPanels(start, end, { router: 'shop', rule: 'refund-once' }))).toEqual({
    Calls: { value: 6 },
    Violations: { value: 2 },
    'Share of calls': { value: 2 / 6 },
    'Illegal calls not blocked': { value: 2 },
    'Violations per minute, by router': { shop: expect.closeTo((2 * 60) / (end - start)) },
    'Share of calls, by router': { shop: 2 / 6 },
    'By rule': { 'refund-once': 2 },
    'Blocked, asked and warned': { warned: 2 },
    'Rules broken': { 'shop refund-once': 2 },
    'Worst transitions': { 'refund <start> limit shop refund-once': 2 },
  });
});

/** The value of each firing alert at `time`, by name, and by router and rule or tool. */
async function queryAlerts(time) {
  const rules = readFileSync(join(ROOT, 'dashboard/alerts.yml'), 'utf8');
  const firing = {};
  for (const [, name, expr] of rules.matchAll(/alert: (\w+)\s+expr: \|\n((?: {10}.*\n)+)/g)) {
    // At this test's scale: steps of a second, and fewer calls.
    const query = expr.replaceAll(/\b1m\b/g, '1s').replace('>= 20', '>= 6');
    const { result } = await queryPrometheus('query', { query, time });
    firing[name] = Object.fromEntries(
      result.map(({ metric, value }) => [
        `${metric.toolroute_router} ${metric.toolroute_rule ?? metric.toolroute_next}`,
        Number(value[1]),
      ]),
    );
  }
  return firing;
}

test("the alerts' queries match the series that a real app exports", async () => {
  expect(await queryAlerts(end)).toEqual({
    ToolRouteCallInDoubt: {},
    ToolRouteIllegalCallRan: { 'lenient commit.order': 1, 'shop refund-once': 2 },
    ToolRouteViolationShareHigh: {
      'strict commit.order': 4 / 13,
      'strict review.order': 1 / 13,
      'shop refund.requires.lookup': 1 / 6,
      'shop refund-once': 2 / 6,
    },
    ToolRouteRunIncomplete: { 'lenient review.required': 1 },
  });
});

test('the first call in doubt appears in its panel and fires its alert', async () => {
  await sendChat('payments', ['charge']);
  const time = await waitForNextScrape();
  expect((await queryPanels(end, time))['Calls that ended in doubt']).toEqual({ charge: 1 });
  expect((await queryAlerts(time)).ToolRouteCallInDoubt).toEqual({ 'payments charge': 1 });
});

test('the alerts pass their promtool tests', async () => {
  const { stdout } = await project.run('promtool', ['test', 'rules', join(ROOT, 'dashboard/alerts.test.yml')]);
  expect(stdout).toContain('SUCCESS');
});
