import { getLegalTools, getOutstandingRules } from '../../engine/evaluate.js';
import {
  type CallRecord,
  createStepState,
  type EvaluationContext,
  findOpenCalls,
  isInDoubt,
  isRestricted,
  isRunning,
  isUnstarted,
  type RunState,
} from '../../engine/state.js';
import { Counter } from '../../offline/counter.js';
import { formatCount, formatNumber } from '../../offline/format.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import { toSingleLine } from '../../reporting/violation.js';
import type { CounterBucket } from '../../rules/counter.js';
import { USER } from '../../rules/rule.js';
import { WHOLE_INPUT } from '../../rules/values.js';
import { type CounterKeys, describeValues, groupCounterKeys } from './counter-keys.js';
import { describeLimits } from './limits.js';

const STATUSES: Record<CounterBucket['status'], string> = {
  succeeded: 'succeeded',
  failed: 'failed',
  denied: 'denied',
  doubt: 'in doubt',
  unproven: 'known only from history',
};

/** A run as text for a terminal. The calls in doubt come last, where they stay visible. */
export function describeRun(policy: CompiledPolicy, state: RunState, now: number): string {
  const context = { policy, state, now, userTexts: new Map(), step: createStepState('', state.position) };
  const counterKeys = groupCounterKeys(state);
  const sources = [...state.slices].flatMap(describeSource).sort();
  const describeCalls = (test: (call: CallRecord, now: number) => boolean): string[] =>
    findOpenCalls(state, (call) => test(call, now)).flatMap((call) => describeCall(call, now));
  const formatSection = (title: string, lines: string[]): string[] =>
    lines.length ? [`${title}:`, ...lines.map((line) => `  ${line}`)] : [`${title}: none`];

  return [
    describePosition(context, counterKeys),
    formatSection('Calls that ended', describeEnded(context, counterKeys)),
    formatSection('Limits used', describeLimits(context, counterKeys)),
    formatSection('Facts', [...state.facts].map(describeFact).sort()),
    ...(sources.length ? [formatSection('Provenance sources', sources)] : []),
    formatSection('Open calls', [...describeCalls(isRunning), ...describeCalls(isUnstarted)]),
    formatSection(
      'In doubt',
      describeCalls((call) => isInDoubt(call, now) && isRestricted(policy, call)),
    ),
  ]
    .map((lines) => lines.map(toSingleLine).join('\n'))
    .join('\n\n');
}

function describePosition(context: EvaluationContext, counterKeys: CounterKeys): string[] {
  const { policy, state } = context;
  const { prev, reopened } = state.position;
  const after = `after '${prev}'${reopened ? ', followed by a user message' : ''}`;
  const required = getOutstandingRules(context).map(({ target, text, obligation }) =>
    obligation?.after.length ? `${target} (${text})` : target,
  );
  const called = new Set<string>([...counterKeys.keys()].map((prefix) => JSON.parse(prefix)[0]));
  const unknown = [...called].filter((name) => !policy.targets.has(name));
  return [
    `Position: ${policy.graph.next.has(prev as string) ? after : 'the start'}`,
    `Legal next, with some input: ${getLegalTools(context, state.position).join(', ') || 'none'}`,
    ...(required.length ? [`Required, and not done: ${required.join(', ')}`] : []),
    ...(unknown.length ? [`In the run, and not in this router: ${unknown.join(', ')}`] : []),
  ];
}

/** Each tool's calls, and under those the values that its rules distinguish them by. */
function describeEnded({ policy, state }: EvaluationContext, counterKeys: CounterKeys): string[] {
  return [...policy.targets.values()].flatMap(({ name, counters }) =>
    (name === USER ? [] : counters.filter(({ sumPath }) => !sumPath)).flatMap((counter) =>
      (counterKeys.get(counter.prefix) ?? []).map((values) => {
        const totals = new Counter<CounterBucket['status']>();
        for (const { status, total } of state.counters.get(counter.prefix + values) ?? []) totals.add(status, total);
        const counts = [...totals].map(([status, total]) => `${formatNumber(total)} ${STATUSES[status] ?? status}`);
        return `${counter.paths.length ? ` ${describeValues(counter, values)}` : name}: ${counts.join(', ')}`;
      }),
    ),
  );
}

/** A `provenance` source stores only hashes, so this shows their number. */
function describeSource([key, slice]: [string, { readonly hashes?: readonly string[] }]): string[] {
  if (!slice.hashes) return [];
  const [tool, path] = JSON.parse(key);
  return [`${path ? `${path} of ${tool}` : tool}: ${formatCount(slice.hashes.length, 'hashed value')}`];
}

function describeFact([stored, json]: [string, string | undefined]): string {
  const [table, key] = JSON.parse(stored);
  return `${table} ${JSON.stringify(key)}: ${json}`;
}

function describeCall(call: CallRecord, now: number): string[] {
  const { tool, values = {}, token, id, time } = call;
  const read = Object.entries(values).flatMap(([path, json]) => (path === WHOLE_INPUT ? [] : `${path} = ${json}`));
  const details = [
    `token ${JSON.stringify(token)}`,
    id !== undefined && `tool call ${JSON.stringify(id)}`,
    time !== undefined && `at ${formatTime(time)}`,
    call.recordKeys && 'with reservations in shared records',
  ];
  return [
    `${tool}${read.length ? ` with ${read.join(', ')}` : ''}: ${describeStatus(call, now)}`,
    `  ${details.filter(Boolean).join(', ')}`,
  ];
}

function describeStatus(call: CallRecord, now: number): string {
  const { status, until } = call;
  if (isUnstarted(call)) return 'waiting to start, or for a person or a client';
  if (isRunning(call, now)) return until ? `running, with a lease until ${formatTime(until)}` : 'running';
  return `${status === 'running' ? 'it outlived its lease' : 'it threw, was cut short or returned an error'}, and counts toward limits`;
}

const formatTime = (ms: number): string => new Date(ms).toJSON();
