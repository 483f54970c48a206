/** The time window and the series that a query covers. */
export interface QueryScope {
  readonly window: string;
  /** How often the counters are compared with their last value. */
  readonly step: string;
  readonly matchers: readonly string[];
  /** Matchers that apply only to violations, because the call counters have no rule label. */
  readonly ruleMatchers: readonly string[];
}

export const ROUTER = 'toolroute_router';
export const RULE = 'toolroute_rule';
export const CALLS = 'toolroute_calls_total';
export const CALLS_IN_DOUBT = 'toolroute_calls_in_doubt_total';
export const VIOLATIONS = 'toolroute_violations_total';

/** A run that ends without a required tool is a violation, but not a call. */
export const IS_CALL = 'toolroute_reason!="incomplete"';

/** The outcome of a call that broke a rule. A call that requested approval is neither blocked nor warned. */
export const BLOCKED = 'toolroute_blocked="true"';
export const ASKED = 'toolroute_asked="true"';
export const NOT_ASKED = 'toolroute_asked!="true"';
export const WARNED: string = `${IS_CALL}, ${NOT_ASKED}, toolroute_blocked="false"`;

/**
 * A counter's increase, summed by the labels in `by`.
 *
 * `increase()` misses the first event: a series' first sample is already 1, and it may never change again. This query
 * sums the difference at each step, and counts the full value of a series that is new or was reset. Its limits:
 *
 * - A series with a gap of over an hour, or that is scraped for the first time, counts in full when it appears.
 * - If a process restarts and a series is back at or above its old value by the next step, only the excess counts.
 */
function sumIncrease(metric: string, { window, step, matchers }: QueryScope, by: string): string {
  const series = matchers.length ? `${metric}{${matchers.join(', ')}}` : metric;
  // A series that was missing while its target was up is new. Otherwise it has a gap in its samples.
  const lastValueBeforeGap = `last_over_time(${series}[1h] offset ${step}) unless on (job, instance) up offset ${step} == 1`;
  // The offset keeps a step on the window's edge out of one of the two windows that Prometheus 2 would put it in.
  return `sum_over_time((sum by (${by}) (
  ${series} - (
    ${series} offset ${step}
    or (${lastValueBeforeGap})
  ) >= 0
  or ${series}
))[${window}:${step}] offset -1ms)`;
}

export const countCalls = (scope: QueryScope, by = ''): string => sumIncrease(CALLS, scope, by);

export const countCallsInDoubt = (scope: QueryScope, by = ''): string => sumIncrease(CALLS_IN_DOUBT, scope, by);

export const countViolations = (scope: QueryScope, by = '', ...matchers: string[]): string =>
  sumIncrease(VIOLATIONS, { ...scope, matchers: [...scope.matchers, ...scope.ruleMatchers, ...matchers] }, by);

/** The share of calls that broke a rule: 0 with no violations, and no value with no calls. */
export const computeViolationShare = (scope: QueryScope, by = ''): string =>
  `(${countViolations(scope, by, IS_CALL)}\nor 0 * ${countCalls(scope, by)})\n/ (${countCalls(scope, by)} > 0)`;
