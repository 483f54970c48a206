import { expect, it, onTestFinished } from 'vitest';
import { createPolicy } from '../../src/core.js';
import { recordTelemetry } from '../conformance/telemetry.js';

it.each([
  ['timed out', () => Promise.reject(new DOMException('Too slow', 'TimeoutError')), true],
  ['succeeded', () => 'paid', undefined],
])('reports to telemetry whether a call in doubt caused a refusal, after a call that %s', async (_, pay, inDoubt) => {
  const telemetry = recordTelemetry();
  onTestFinished(telemetry.stop);
  const run = createPolicy([{ name: 'pay', maxCalls: 1 }], { strictMode: true, warn() {} }).createRun();
  await Promise.allSettled([run.step().call('pay', {}, pay)]);
  await expect(run.step().call('pay', {}, pay)).rejects.toThrow('used up');

  const { events, violations } = await telemetry.read();
  expect([...events, ...violations].map((attributes) => attributes['toolroute.in_doubt'])).toEqual([inDoubt, inDoubt]);
});
