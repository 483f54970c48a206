import {
  countCalls,
  countCallsInDoubt,
  countViolations,
  IS_CALL,
  NOT_ASKED,
  type QueryScope,
  ROUTER,
  RULE,
  WARNED,
} from './queries.ts';

const alertScope: QueryScope = { window: '15m', step: '1m', matchers: [], ruleMatchers: [] };
const ruleAndTool = `${ROUTER}, ${RULE}, toolroute_next`;
const runbook = 'runbook: docs/on-call.md in the ToolRoute repository';
const formatLabel = (name: string): string => `{{ $labels.toolroute_${name} }}`;
const indentQuery = (query: string): string => query.replaceAll('\n', '\n          ');

/** The text of alerts.yml. */
export const alerts: string = `# Written by \`npm run dashboard\` from alerts.ts. queries.ts says why these don't use increase().
groups:
  - name: toolroute
    rules:
      - alert: ToolRouteIllegalCallRan
        expr: |
          ${indentQuery(countViolations(alertScope, ruleAndTool, WARNED))} > 0
        labels:
          severity: warning
        annotations:
          summary: "${formatLabel('router')}: ${formatLabel('next')} broke the rule ${formatLabel('rule')} and was not blocked."
          ${runbook}

      - alert: ToolRouteCallInDoubt
        expr: |
          ${indentQuery(countCallsInDoubt(alertScope, `${ROUTER}, toolroute_next`))} > 0
        labels:
          severity: warning
        annotations:
          summary: "${formatLabel('router')}: a call of ${formatLabel('next')} ended in doubt. Check whether it took effect, and resolve it."
          ${runbook}

      - alert: ToolRouteViolationShareHigh
        expr: |
          ${indentQuery(countViolations(alertScope, `${ROUTER}, ${RULE}`, IS_CALL, NOT_ASKED))}
          / on (${ROUTER}) group_left () (${indentQuery(countCalls(alertScope, ROUTER))} >= 20) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "${formatLabel('router')}: {{ $value | humanizePercentage }} of tool calls break the rule ${formatLabel('rule')}."
          ${runbook}

      - alert: ToolRouteRunIncomplete
        expr: |
          ${indentQuery(countViolations(alertScope, ruleAndTool, 'toolroute_reason="incomplete"'))} > 0
        labels:
          severity: info
        annotations:
          summary: "${formatLabel('router')}: a run finished without ${formatLabel('next')} (${formatLabel('rule')})."
          ${runbook}
`;
