import { expect, it, onTestFinished } from 'vitest';
import { recordTelemetry } from '../conformance/telemetry.js';
import { createTestPolicy, runSteps } from './support.js';

function startRecording() {
  const telemetry = recordTelemetry();
  onTestFinished(telemetry.stop);
  return telemetry;
}

it("a violation's event names the run, the call and what was legal", async () => {
  const telemetry = startRecording();
  const run = createTestPolicy({ read: { nextAllowed: ['pay'] }, pay: { nextAllowed: [] } }).createRun({ id: 'chat' });
  await runSteps(run, 'read');
  await expect(run.step().call('read', {}, () => {}, { id: 'call' })).rejects.toThrow('called after');
  expect((await telemetry.read()).events).toMatchObject([
    {
      'toolroute.prev': 'read',
      'toolroute.legal_next': ['pay'],
      'toolroute.run_id': 'chat',
      'gen_ai.tool.call.id': 'call',
    },
  ]);
});

it('a call is counted once, and marked as asked only when it goes to a person', async () => {
  const telemetry = startRecording();
  const checks = [() => false];
  const run = createTestPolicy({ pay: { mode: 'ask', checks }, tip: { mode: 'warn', checks } }).createRun();
  const asked = await run.step().add('pay', {});
  await asked.wait();
  await asked.run(() => 'paid', { approved: true });
  await runSteps(run, 'pay', 'tip');
  const { events, calls } = await telemetry.read();
  expect(events.map((event) => event['toolroute.asked'])).toEqual([true, undefined, undefined]);
  expect(calls.map((call) => call['toolroute.next'])).toEqual(['pay', 'pay', 'tip']);
});
