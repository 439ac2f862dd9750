# Example alerts for wasctl. They expect the labels job, stamp and node, as `wasctl metrics config` sets them.
# Only a stamp's leader has the wasctl_stamp, wasctl_jobs and wasctl_limit series, so the rules drop the node
# from those, and an alert outlasts an election.
groups:
  - name: wasctl-stamp
    rules:
      - alert: WasctlStampHasNoLeader
        expr: count by (stamp) (up{job="wasctl"}) unless on (stamp) wasctl_stamp_health
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node of stamp {{ $labels.stamp }} reports for it: a majority of its voters is down, or cannot be scraped."
      - alert: WasctlStampUnavailable
        expr: max by (stamp) (wasctl_stamp_health{state="unavailable"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Part of stamp {{ $labels.stamp }} cannot be read or written. See `wasctl status`."
      - alert: WasctlStampDegraded
        expr: max by (stamp) (wasctl_stamp_health{state="degraded"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Stamp {{ $labels.stamp }} has lost some of its redundancy. See `wasctl status`."
      - alert: WasctlLastCopy
        expr: >-
          max by (stamp) (wasctl_stamp_margin_nodes{of="data"}) == 0
          and on (stamp) wasctl_stamp_extents{state="degraded"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "One more failure loses data in stamp {{ $labels.stamp }}. Bring nodes back, or run `wasctl repair`."
      - alert: WasctlStampFillingUp
        expr: >-
          predict_linear((max by (stamp) (wasctl_stamp_free_bytes))[6h:5m], 3 * 86400) < 0
          and on (stamp) wasctl_stamp_free_bytes < wasctl_stamp_live_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "At this pace stamp {{ $labels.stamp }} is full in three days. Run `wasctl gc`, or add disks."
      - alert: WasctlJobFailed
        expr: max by (stamp) (wasctl_jobs{state="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A job of stamp {{ $labels.stamp }} has failed in the last hour. See `wasctl job list`."
      - alert: WasctlElections
        expr: max by (stamp, group) (changes(wasctl_raft_term[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.group }} voters of {{ $labels.stamp }} keep electing. Look for a slow disk or link."

  - name: wasctl-nodes
    rules:
      - alert: WasctlNodeDown
        expr: max by (stamp, name) (wasctl_stamp_node_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.name }} of stamp {{ $labels.stamp }} is down."
      - alert: WasctlNodeNotScraped
        expr: sum by (stamp) (wasctl_stamp_node_up) > count by (stamp) (wasctl_node_info)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Stamp {{ $labels.stamp }} has a node that is not scraped. Run `wasctl metrics config` again."
      - alert: WasctlDiskFailing
        expr: >-
          max by (stamp, node, disk) (wasctl_disk_up == 0
          or increase(wasctl_disk_failures_total[1h]) > 0)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.disk }} of {{ $labels.node }} is down, or has had errors. See `wasctl disk list`."
      - alert: WasctlDiskNearlyFull
        expr: wasctl_disk_free_bytes / wasctl_disk_size_bytes < 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.disk }} of {{ $labels.node }} has {{ $value | humanizePercentage }} free."
      - alert: WasctlDiskSlow
        expr: histogram_quantile(0.9, rate(wasctl_disk_operation_duration_seconds_bucket{operation="append"}[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the appends to {{ $labels.disk }} of {{ $labels.node }} take over half a second."
      - alert: WasctlShortOfDescriptors
        expr: process_open_fds{job="wasctl"} / process_max_fds{job="wasctl"} > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} is near its limit on open files."

  - name: wasctl-clients
    rules:
      - alert: WasctlRequestsFailing
        expr: >-
          sum by (stamp, door) (rate(wasctl_requests_total{outcome=~"broken|retry"}[5m]))
          / sum by (stamp, door) (rate(wasctl_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Stamp {{ $labels.stamp }} fails {{ $value | humanizePercentage }} of {{ $labels.door }} requests."
      - alert: WasctlReadsSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (stamp, door, le) (rate(wasctl_request_duration_seconds_bucket{class="read"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred {{ $labels.door }} reads of stamp {{ $labels.stamp }} takes over a second."
      - alert: WasctlThrottling
        expr: sum by (stamp) (rate(wasctl_partition_throttled_total[5m])) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Stamp {{ $labels.stamp }} keeps refusing the calls of its busiest accounts. See `wasctl top`."
      - alert: WasctlUsageNotRecorded
        expr: sum by (stamp) (rate(wasctl_meter_flush_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Stamp {{ $labels.stamp }} cannot record usage, so a restart would leave requests unbilled."
      - alert: WasctlLimitWarning
        expr: max by (stamp, scope, name, limit) (wasctl_limit_warning) == 1
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.scope }} {{ $labels.name }} is past its warning level for {{ $labels.limit }}."
      - alert: WasctlLimitNear
        expr: max by (stamp, scope, name, limit) (wasctl_limit_used_ratio) > 0.95
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.scope }} {{ $labels.name }} is at {{ $value | humanizePercentage }} of its {{ $labels.limit }}."

  - name: wasctl-replication
    rules:
      - alert: WasctlSecondaryBehind
        expr: max by (stamp, to) (wasctl_shipping_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Stamp {{ $labels.to }} is {{ $value | humanizeDuration }} behind {{ $labels.stamp }} for an account."
      - alert: WasctlShippingStopped
        expr: sum by (stamp, to) (wasctl_shipping_accounts{phase="waiting"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Stamp {{ $labels.stamp }} cannot ship to {{ $labels.to }}. See `wasctl account show`."
