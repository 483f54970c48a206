import * as api from '@opentelemetry/api';
import { VERSION } from './version.js';
import { START_LABEL, type ViolationFields } from './violation.js';

export const VIOLATION_EVENT = 'toolroute.violation';

/** The name of the instrumentation scope. */
const SCOPE_NAME = 'toolroute';
const SEVERITY_WARN: api.SeverityNumber.WARN = 13;

let meterProvider: api.MeterProvider | undefined;
let counters: Record<'calls' | 'callsInDoubt' | 'violations', api.Counter>;

/** The API has no proxy for a meter provider that is registered later, so each call checks the global provider. */
function getCounters(): typeof counters {
  const globalProvider = api.metrics.getMeterProvider();
  if (globalProvider !== meterProvider) {
    const meter = globalProvider.getMeter(SCOPE_NAME, VERSION);
    counters = {
      calls: meter.createCounter('toolroute.calls', { description: 'Tool calls evaluated' }),
      callsInDoubt: meter.createCounter('toolroute.calls_in_doubt', { description: 'Tool calls that ended in doubt' }),
      violations: meter.createCounter('toolroute.violations', { description: 'Rule violations' }),
    };
    meterProvider = globalProvider;
  }
  return counters;
}

const getCallLabels = (router: string, tool: string): api.Attributes => ({
  'toolroute.router': router,
  'toolroute.next': tool,
});

/** The attributes whose cardinality the policy bounds, which makes them safe as metric labels. */
const getViolationLabels = (violation: ViolationFields): api.Attributes => ({
  ...getCallLabels(violation.router, violation.next),
  'toolroute.prev': violation.prev ?? START_LABEL,
  'toolroute.reason': violation.reason,
  'toolroute.rule': violation.rules[0]?.id,
  'toolroute.blocked': violation.blocked,
  ...(violation.rules[0]?.mode === 'ask' && !violation.blocked && { 'toolroute.asked': true }),
  ...(violation.inDoubt && { 'toolroute.in_doubt': true }),
});

/** The attributes of a violation's span event and log event. They omit `message`, which can quote a call's input. */
export const getEventAttributes = (violation: ViolationFields): api.Attributes => ({
  ...getViolationLabels(violation),
  'toolroute.legal_next': [...violation.legalNext],
  'toolroute.version': violation.routerVersion,
  'gen_ai.tool.name': violation.next,
  ...(violation.runId && { 'toolroute.run_id': violation.runId }),
  ...(violation.toolCallId && { 'gen_ai.tool.call.id': violation.toolCallId }),
});

export function countCall(router: string, tool: string): void {
  getCounters().calls.add(1, getCallLabels(router, tool));
}

export function countCallInDoubt(router: string, tool: string): void {
  getCounters().callsInDoubt.add(1, getCallLabels(router, tool));
}

export function countViolation(violation: ViolationFields): void {
  getCounters().violations.add(1, getViolationLabels(violation));
}

/** In a streaming route the active span has often ended before a tool runs, and would drop the event. */
export function traceViolation(violation: ViolationFields): void {
  const activeSpan = api.trace.getActiveSpan();
  const span = activeSpan?.isRecording()
    ? activeSpan
    : api.trace.getTracer(SCOPE_NAME, VERSION).startSpan(VIOLATION_EVENT);
  span.addEvent(VIOLATION_EVENT, getEventAttributes(violation));
  if (span !== activeSpan) span.end();
}

/** Emits a log event, which is exported even if the trace is not sampled. Does nothing on API 1.9. */
export function logViolation(violation: ViolationFields): void {
  // API 1.9 has no `logs` export, and a static reference to it fails `next build`.
  const logs: typeof api.logs | undefined = Reflect.get(api, 'logs');
  logs?.getLogger(SCOPE_NAME, VERSION).emit({
    eventName: VIOLATION_EVENT,
    severityNumber: SEVERITY_WARN,
    attributes: getEventAttributes(violation),
  });
}
