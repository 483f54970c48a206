# promtool test rules dashboard/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: the first illegal call alerts, although its series never changes
    interval: 1m
    input_series:
      - series: &warned toolroute_violations_total{job="app", instance="a", toolroute_router="shop", toolroute_prev="search", toolroute_next="commit", toolroute_reason="order", toolroute_rule="commit.order", toolroute_blocked="false"}
        values: _x5 1x40
    alert_rule_test:
      - { eval_time: 4m, alertname: ToolRouteIllegalCallRan }
      - eval_time: 5m
        alertname: ToolRouteIllegalCallRan
        exp_alerts: &ran
          - exp_labels:
              severity: warning
              toolroute_router: shop
              toolroute_rule: commit.order
              toolroute_next: commit
            exp_annotations:
              summary: "shop: commit broke the rule commit.order and was not blocked."
              runbook: &runbook docs/on-call.md in the ToolRoute repository
      - { eval_time: 19m, alertname: ToolRouteIllegalCallRan, exp_alerts: *ran }
      - { eval_time: 20m, alertname: ToolRouteIllegalCallRan }
      - { eval_time: 5m, alertname: ToolRouteRunIncomplete }

  - name: the first call in doubt alerts, although the first sample of its series is already 1
    interval: 1m
    input_series:
      - series: toolroute_calls_in_doubt_total{job="app", instance="a", toolroute_router="shop", toolroute_next="refund"}
        values: _x5 1x24 2x10
    alert_rule_test:
      - { eval_time: 4m, alertname: ToolRouteCallInDoubt }
      - eval_time: 5m
        alertname: ToolRouteCallInDoubt
        exp_alerts: &inDoubt
          - exp_labels: { severity: warning, toolroute_router: shop, toolroute_next: refund }
            exp_annotations:
              summary: "shop: a call of refund ended in doubt. Check whether it took effect, and resolve it."
              runbook: *runbook
      - { eval_time: 20m, alertname: ToolRouteCallInDoubt }
      - { eval_time: 30m, alertname: ToolRouteCallInDoubt, exp_alerts: *inDoubt }

  - name: a failed scrape does not count an old violation again
    interval: 1m
    input_series:
      - { series: *warned, values: 1x29 stale _x9 1x10 }
      - series: &up up{job="app", instance="a"}
        values: 1x29 0x9 1x10
    alert_rule_test:
      - { eval_time: 41m, alertname: ToolRouteIllegalCallRan }

  - name: a gap in pushed metrics does not count an old violation again
    interval: 1m
    input_series:
      - { series: *warned, values: 1x29 _x10 1x10 }
    alert_rule_test:
      - { eval_time: 41m, alertname: ToolRouteIllegalCallRan }

  - name: after a restart, a series that reappears at its old value is a new violation
    interval: 1m
    input_series:
      - { series: *warned, values: 1x29 stale _x9 1x10 }
      - { series: *up, values: 1x29 0 1x19 }
    alert_rule_test:
      - { eval_time: 39m, alertname: ToolRouteIllegalCallRan }
      - { eval_time: 41m, alertname: ToolRouteIllegalCallRan, exp_alerts: *ran }

  - name: a series that drops to a lower value is a new violation
    interval: 1m
    input_series:
      - { series: *warned, values: 5x29 1x10 }
    alert_rule_test:
      - { eval_time: 29m, alertname: ToolRouteIllegalCallRan }
      - { eval_time: 31m, alertname: ToolRouteIllegalCallRan, exp_alerts: *ran }

  - name: a rule's share alerts above 5% of at least 20 calls, after 10 minutes
    interval: 1m
    input_series:
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="bad", toolroute_next="commit"}
        values: 0+10x30
      - series: toolroute_violations_total{job="app", instance="a", toolroute_router="bad", toolroute_prev="search", toolroute_next="commit", toolroute_reason="order", toolroute_rule="commit.order", toolroute_blocked="true"}
        values: 0+1x30
      - series: toolroute_violations_total{job="app", instance="a", toolroute_router="bad", toolroute_prev="search", toolroute_next="commit", toolroute_reason="check", toolroute_rule="rare", toolroute_blocked="true"}
        values: 0x20 1x10
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="borderline", toolroute_next="commit"}
        values: 0+20x30
      - series: toolroute_violations_total{job="app", instance="a", toolroute_router="borderline", toolroute_prev="search", toolroute_next="commit", toolroute_reason="order", toolroute_rule="commit.order", toolroute_blocked="true"}
        values: 0+1x30
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="quiet", toolroute_next="commit"}
        values: 0+1x30
      - series: toolroute_violations_total{job="app", instance="a", toolroute_router="quiet", toolroute_prev="search", toolroute_next="commit", toolroute_reason="order", toolroute_rule="commit.order", toolroute_blocked="true"}
        values: 0+1x30
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="idle", toolroute_next="commit"}
        values: 0x30
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="clean", toolroute_next="commit"}
        values: 0+10x30
    alert_rule_test:
      - { eval_time: 11m, alertname: ToolRouteViolationShareHigh }
      - eval_time: 30m
        alertname: ToolRouteViolationShareHigh
        exp_alerts:
          - exp_labels: { severity: warning, toolroute_router: bad, toolroute_rule: commit.order }
            exp_annotations:
              summary: "bad: 10% of tool calls break the rule commit.order."
              runbook: *runbook
      - { eval_time: 30m, alertname: ToolRouteIllegalCallRan }

  - name: a call that requested approval raises no alert
    interval: 1m
    input_series:
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="mail", toolroute_next="send"}
        values: 0+10x30
      - series: toolroute_violations_total{job="app", instance="a", toolroute_router="mail", toolroute_prev="<start>", toolroute_next="send", toolroute_reason="notAfter", toolroute_rule="leak", toolroute_blocked="false", toolroute_asked="true"}
        values: 0+5x30
    alert_rule_test:
      - { eval_time: 30m, alertname: ToolRouteIllegalCallRan }
      - { eval_time: 30m, alertname: ToolRouteViolationShareHigh }

  - name: an incomplete run has its own alert, and is not counted as a call
    interval: 1m
    input_series:
      - series: toolroute_calls_total{job="app", instance="a", toolroute_router="shop", toolroute_next="commit"}
        values: 0+10x30
      - series: toolroute_violations_total{job="app", instance="a", toolroute_router="shop", toolroute_prev="search", toolroute_next="review", toolroute_reason="incomplete", toolroute_rule="review.required", toolroute_blocked="false"}
        values: 0+5x30
    alert_rule_test:
      - eval_time: 30m
        alertname: ToolRouteRunIncomplete
        exp_alerts:
          - exp_labels:
              { severity: info, toolroute_router: shop, toolroute_rule: review.required, toolroute_next: review }
            exp_annotations:
              summary: "shop: a run finished without review (review.required)."
              runbook: *runbook
      - { eval_time: 30m, alertname: ToolRouteIllegalCallRan }
      - { eval_time: 30m, alertname: ToolRouteViolationShareHigh }
