import { readFileSync } from 'node:fs';
import { generateText, stepCountIs } from 'ai';
import { expect, test } from 'vitest';
import { alerts } from '../dashboard/alerts.ts';
import { dashboard } from '../dashboard/grafana.ts';
import { getEventAttributes, VIOLATION_EVENT } from '../src/reporting/telemetry.js';
import { REASONS } from '../src/rules/rule.js';
import { memoryStore } from '../src/testing.js';
import { createScriptedModel } from './support/model.js';
import { buildRouter, PIPELINE, REFUNDS } from './support/routers.js';

const readRepositoryFile = (path) =>
  readFileSync(new URL(`../${path}`, import.meta.url), 'utf8').replaceAll('\r\n', '\n');
const json = readRepositoryFile('dashboard/grafana.json');
const askedViolation = { rules: [{ mode: 'ask' }], legalNext: [], runId: 'run', toolCallId: 'call' };
const attributes = Object.keys(getEventAttributes(askedViolation as any));

test('the files are what `npm run dashboard` writes', () => {
  expect(JSON.parse(json)).toEqual(JSON.parse(JSON.stringify(dashboard)));
  expect(readRepositoryFile('dashboard/alerts.yml')).toBe(alerts);
});

test("the dashboard uses its own variables, and no others but Grafana's", () => {
  const used = new Set([...json.matchAll(/\$\{?([a-z]\w*)/g)].map(([, name]) => name));
  expect(used).toEqual(new Set(dashboard.templating.list?.map(({ name }) => name)));
});

test('the trace search names the event and attributes that are sent', () => {
  const { query } = JSON.parse(json).panels.find(({ datasource }) => datasource.type === 'tempo').targets[0];
  expect(query).toContain(`event:name = "${VIOLATION_EVENT}"`);
  const named = query.match(/(?<=event\.)[\w.]+/g);
  expect(attributes).toEqual(expect.arrayContaining(named));
  expect(named).toEqual(expect.arrayContaining(['toolroute.router', 'toolroute.rule']));
});

async function collectViolations(tools, script) {
  const { router, violations } = buildRouter(tools);
  const run = router.createRun({ id: 'chat', store: memoryStore() });
  await generateText({ model: createScriptedModel(script), prompt: 'go', tools: run.tools, stopWhen: stepCountIs(20) });
  await (await run.step().resume('refund', {}, { id: 'unseen' })).start().catch(() => {});
  run.finish();
  return violations;
}

test('the observability page lists every attribute, alert, field and kind of message', async () => {
  const shop = {
    ...REFUNDS,
    email: { maxCalls: 1 },
    credit: { limits: [{ max: 100, sum: 'amount' }] },
    cancel: { checks: [() => 'Only a pending order can be cancelled.'] },
    pay: { once: 'orderId' },
    send: { provenance: [{ fields: ['orderId'], from: ['<user>'] }] },
    audit: { required: true },
  };
  const [lookup, refund, credit, pay, send] = ['lookup', 'refund', 'credit', 'pay', 'send'].map((tool) => ({
    tool,
    input: { orderId: 'A', amount: 101 },
  }));
  const violations = [
    ...(await collectViolations(PIPELINE, ['search', 'commit', 'review', ['commit', 'commit']])),
    ...(await collectViolations(shop, [
      refund,
      lookup,
      refund,
      refund,
      'email',
      'email',
      credit,
      'cancel',
      pay,
      pay,
      send,
    ])),
  ];
  expect(new Set(violations.map(({ reason }) => reason))).toEqual(new Set(REASONS));

  const page = readRepositoryFile('docs/observability.md');
  const listed = [
    ...attributes,
    ...(alerts.match(/(?<=alert: )\w+/g) as string[]),
    ...Object.keys(violations[0].toJSON()),
    ...violations.map(({ message }) => message.match(/: (.*) \(toolroute@/)[1]),
  ];
  expect(listed.filter((text) => !page.includes(`\`${text}\``))).toEqual([]);
});
