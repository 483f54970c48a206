import { getCallPosition, getOutstandingRules } from '../engine/evaluate.js';
import { classifyOutput, type Outcome } from '../engine/outcome.js';
import type { EvaluationContext } from '../engine/state.js';
import { throwInputError } from '../history/input.js';
import { qualifyCalls } from '../history/openai-responses.js';
import { MAX_STEP_CALLS, Replay } from '../replay/replay.js';
import type { CallEvent, RecordedResult, TranscriptEvent } from '../replay/transcript.js';
import { createMissingCall, createViolation } from '../reporting/create-violation.js';
import type { ToolRouteViolation } from '../reporting/violation.js';
import { getPrev } from '../rules/graph.js';
import { getPolicyContext, type Policy } from '../runtime/policy.js';
import { formatCount } from './format.js';
import { normalizeResults, type ResultOptions } from './normalize-results.js';
import { type FactOptions, loadServerFacts } from './server-facts.js';
import { type UncheckedRule, UncheckedRules } from './unchecked-rules.js';

export type { UncheckedRule };

export type CheckOptions = ResultOptions & FactOptions;

/** The result of checking one recorded conversation. */
export interface ConversationCheck {
  /** Every call, those to tools outside the policy too. */
  readonly calls: readonly CheckedCall[];
  readonly violations: TrajectoryViolation[];
  /** The rules that the record can't decide for some call, once each. No violation is reported for that call. */
  readonly unchecked: readonly UncheckedRule[];
  /** How many results of the policy's tools were assumed to be successes because they are absent or have no error flag. */
  readonly assumed: number;
  /** How many of those lack only the flag, and whether any result has one. A writer that flags failures omits none. */
  readonly unflagged: number;
  readonly hasErrorFlag: boolean;
  /** How many calls a trace shows only as history. They count for the rules, and are not among `calls`. */
  readonly earlier: number;
}

/** A call, without its input or output. */
export interface CheckedCall {
  readonly tool: string;
  /** The model response that made it, from 0. */
  readonly step: number;
  /** How many user messages came before it. */
  readonly turn: number;
  /** Whether its tool is in the policy. */
  readonly isRouted: boolean;
  /** The position that it was evaluated at, `null` being the start. One that was not evaluated has none. */
  readonly prev: string | null | undefined;
  readonly status: CallStatus;
}

/** `hidden` and `invalid` calls were rejected by the host, and `blocked` ones by the guard. */
export type CallStatus =
  'succeeded' | 'failed' | 'in doubt' | 'denied' | 'blocked' | 'hidden' | 'invalid' | 'no result';

/** A violation in a trajectory. */
export type TrajectoryViolation = ToolRouteViolation & {
  /** The call's index among all the trajectory's calls. For `incomplete`, the number of calls before the turn's end. */
  readonly index: number;
  /** For `parallel`, the tool that it could not run beside. */
  readonly beside?: string | undefined;
};

/** The calls of a trajectory are all held in memory. */
const MAX_CALLS = 100_000;

const STATUSES: Record<RecordedResult['kind'] | Outcome, CallStatus> = {
  returned: 'succeeded',
  text: 'succeeded',
  unrecorded: 'succeeded',
  succeeded: 'succeeded',
  threw: 'failed',
  failed: 'failed',
  aborted: 'in doubt',
  running: 'in doubt',
  doubt: 'in doubt',
  denied: 'denied',
  blocked: 'blocked',
  hidden: 'hidden',
  invalid: 'invalid',
};

/** Replays a conversation against a router or a policy. It calls no tool and no sink. */
export function checkEvents(
  source: Policy,
  recorded: readonly TranscriptEvent[],
  options: CheckOptions = {},
): ConversationCheck {
  const { policy, sinks } = getPolicyContext(source);
  const isFailure = ({ tool: name, input }: CallEvent, text: string): boolean => {
    const tool = policy.tools.get(name);
    return !!tool && classifyOutput(tool, input, text).outcome === 'failed';
  };
  const { events, results, hasErrorFlag } = normalizeResults(qualifyCalls(recorded, policy.tools), isFailure, options);
  const { locations, turnEndIndexes, earlier } = locateCalls(events);

  const origin = { router: sinks.router, routerVersion: sinks.routerVersion, runId: undefined, blocked: false };
  const violations: TrajectoryViolation[] = [];
  function reportObligations(context: EvaluationContext, index: number, isLastTurn: boolean): void {
    for (const rule of getOutstandingRules(context)) {
      // A later turn may still meet `required: true`.
      if (!isLastTurn && !rule.obligation?.after.length) continue;
      violations.push(Object.assign(createViolation(context, createMissingCall(context, rule), origin), { index }));
    }
  }

  const uncheckedRules = new UncheckedRules(policy);
  const outcomes = new Map<CallEvent, Outcome>();
  const hasTurnObligations = policy.rules.some(({ obligation }) => obligation?.after.length);
  let turn = 0;
  const { context } = new Replay(policy, {
    ...loadServerFacts(policy, options),
    onResult: (event, { outcome }) => outcomes.set(event, outcome),
    onTurnEnd(context) {
      const index = turnEndIndexes[turn++] as number;
      // A turn that a trace shows only as history is not reported on.
      if (hasTurnObligations && (index || !earlier)) reportObligations(context, index, false);
    },
    onVerdict(verdict) {
      const { event, call, context } = verdict;
      const location = locations.get(event);
      if (!location) return;
      location.prev = getPrev(policy.graph, getCallPosition(context, call));
      const failures = uncheckedRules.filterCertainFailures(verdict);
      if (!failures.length) return;
      const violation = createViolation(context, { ...call, failures }, origin);
      violations.push(Object.assign(violation, { index: location.index, beside: failures[0]?.beside }));
    },
  }).apply(events);
  reportObligations(context, locations.size, true);
  // An approved call is evaluated after the rest of its step.
  violations.sort((a, b) => a.index - b.index);

  const calls: CheckedCall[] = [];
  let [unrecorded, unflagged] = [0, 0];
  for (const [event, { step, turn, prev }] of locations) {
    const { tool } = event;
    const isRouted = policy.tools.has(tool);
    const result = results.get(event);
    const kind = result?.recordedResult.kind;
    const status = kind ? STATUSES[outcomes.get(event) ?? kind] : 'no result';
    if (kind === 'unrecorded') uncheckedRules.addUnrecorded(event);
    if (isRouted && result?.lacksErrorFlag && status === 'succeeded') {
      if (kind === 'unrecorded') unrecorded++;
      else if (!hasErrorFlag && !options.errorPattern) unflagged++;
    }
    calls.push({ tool, step, turn, isRouted, prev, status });
  }
  const assumed = unrecorded + unflagged;
  return { calls, violations, unchecked: uncheckedRules.rules, assumed, unflagged, hasErrorFlag, earlier };
}

interface CallLocation {
  readonly index: number;
  readonly step: number;
  readonly turn: number;
  prev: string | null | undefined;
}

interface CallLocations {
  readonly locations: Map<CallEvent, CallLocation>;
  /** For each user message, the number of calls before it. */
  readonly turnEndIndexes: number[];
  readonly earlier: number;
}

/** Numbers the calls that are reported on. It throws if there are too many. */
function locateCalls(events: readonly TranscriptEvent[]): CallLocations {
  const locations = new Map<CallEvent, CallLocation>();
  const turnEndIndexes: number[] = [];
  let [step, stepCallCount, earlier] = [-1, 0, 0];
  for (const event of events) {
    if (event.type === 'user') turnEndIndexes.push(locations.size);
    if (event.type === 'user' || event.type === 'step') stepCallCount = 0;
    if (event.type !== 'call') continue;
    if (event.earlier) earlier++;
    else {
      if (!stepCallCount++) step++;
      locations.set(event, { index: locations.size, step, turn: turnEndIndexes.length, prev: undefined });
    }
    if (stepCallCount > MAX_STEP_CALLS) {
      throwInputError(`A step is over the limit of ${formatCount(MAX_STEP_CALLS, 'call')}.`);
    }
    if (locations.size + earlier > MAX_CALLS) {
      throwInputError(`A trajectory is over the limit of ${formatCount(MAX_CALLS, 'call')}.`);
    }
  }
  return { locations, turnEndIndexes, earlier };
}
