# Run with `promtool test rules alerts_test.yml`.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a stamp whose leader reports no more
    interval: 1m
    input_series:
      - {series: 'up{job="wasctl", stamp="east", node="a"}', values: 1x10}
      - {series: 'up{job="wasctl", stamp="west", node="b"}', values: 1x10}
      - {series: 'wasctl_stamp_health{stamp="east", node="a", state="ok"}', values: 1x3 stale}
      - {series: 'wasctl_stamp_health{stamp="west", node="b", state="ok"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: WasctlStampHasNoLeader, exp_alerts: []}
      - eval_time: 6m
        alertname: WasctlStampHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, stamp: east}
            exp_annotations:
              summary: "No node of stamp east reports for it: a majority of its voters is down, or cannot be scraped."

  - name: a node stays down while the leader changes
    interval: 1m
    input_series:
      - {series: 'wasctl_stamp_node_up{stamp="east", node="a", name="c"}', values: 1 0 0 stale}
      - {series: 'wasctl_stamp_node_up{stamp="east", node="b", name="c"}', values: _ _ _ 0 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: WasctlNodeDown, exp_alerts: []}
      - eval_time: 3m
        alertname: WasctlNodeDown
        exp_alerts:
          - exp_labels: {severity: warning, stamp: east, name: c}
            exp_annotations: {summary: Node c of stamp east is down.}

  - name: the stamp's failures count, and those of its clients do not
    interval: 1m
    input_series:
      - {series: 'wasctl_requests_total{stamp="east", door="s3", outcome="done"}', values: 0+900x20}
      - {series: 'wasctl_requests_total{stamp="east", door="s3", outcome="broken"}', values: 0+100x20}
      - {series: 'wasctl_requests_total{stamp="east", door="azure", outcome="broken"}', values: 0x20}
      - {series: 'wasctl_requests_total{stamp="east", door="azure", outcome="failed"}', values: 0+500x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: WasctlRequestsFailing
        exp_alerts:
          - exp_labels: {severity: critical, stamp: east, door: s3}
            exp_annotations: {summary: Stamp east fails 10% of s3 requests.}
