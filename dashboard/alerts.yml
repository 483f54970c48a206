# Written by `npm run dashboard` from alerts.ts. queries.ts says why these don't use increase().
groups:
  - name: toolroute
    rules:
      - alert: ToolRouteIllegalCallRan
        expr: |
          sum_over_time((sum by (toolroute_router, toolroute_rule, toolroute_next) (
            toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true", toolroute_blocked="false"} - (
              toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true", toolroute_blocked="false"} offset 1m
              or (last_over_time(toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true", toolroute_blocked="false"}[1h] offset 1m) unless on (job, instance) up offset 1m == 1)
            ) >= 0
            or toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true", toolroute_blocked="false"}
          ))[15m:1m] offset -1ms) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.toolroute_router }}: {{ $labels.toolroute_next }} broke the rule {{ $labels.toolroute_rule }} and was not blocked."
          runbook: docs/on-call.md in the ToolRoute repository

      - alert: ToolRouteCallInDoubt
        expr: |
          sum_over_time((sum by (toolroute_router, toolroute_next) (
            toolroute_calls_in_doubt_total - (
              toolroute_calls_in_doubt_total offset 1m
              or (last_over_time(toolroute_calls_in_doubt_total[1h] offset 1m) unless on (job, instance) up offset 1m == 1)
            ) >= 0
            or toolroute_calls_in_doubt_total
          ))[15m:1m] offset -1ms) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.toolroute_router }}: a call of {{ $labels.toolroute_next }} ended in doubt. Check whether it took effect, and resolve it."
          runbook: docs/on-call.md in the ToolRoute repository

      - alert: ToolRouteViolationShareHigh
        expr: |
          sum_over_time((sum by (toolroute_router, toolroute_rule) (
            toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true"} - (
              toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true"} offset 1m
              or (last_over_time(toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true"}[1h] offset 1m) unless on (job, instance) up offset 1m == 1)
            ) >= 0
            or toolroute_violations_total{toolroute_reason!="incomplete", toolroute_asked!="true"}
          ))[15m:1m] offset -1ms)
          / on (toolroute_router) group_left () (sum_over_time((sum by (toolroute_router) (
            toolroute_calls_total - (
              toolroute_calls_total offset 1m
              or (last_over_time(toolroute_calls_total[1h] offset 1m) unless on (job, instance) up offset 1m == 1)
            ) >= 0
            or toolroute_calls_total
          ))[15m:1m] offset -1ms) >= 20) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.toolroute_router }}: {{ $value | humanizePercentage }} of tool calls break the rule {{ $labels.toolroute_rule }}."
          runbook: docs/on-call.md in the ToolRoute repository

      - alert: ToolRouteRunIncomplete
        expr: |
          sum_over_time((sum by (toolroute_router, toolroute_rule, toolroute_next) (
            toolroute_violations_total{toolroute_reason="incomplete"} - (
              toolroute_violations_total{toolroute_reason="incomplete"} offset 1m
              or (last_over_time(toolroute_violations_total{toolroute_reason="incomplete"}[1h] offset 1m) unless on (job, instance) up offset 1m == 1)
            ) >= 0
            or toolroute_violations_total{toolroute_reason="incomplete"}
          ))[15m:1m] offset -1ms) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.toolroute_router }}: a run finished without {{ $labels.toolroute_next }} ({{ $labels.toolroute_rule }})."
          runbook: docs/on-call.md in the ToolRoute repository
