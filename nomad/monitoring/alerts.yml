# Prometheus alerts for one simfleet cluster. docs/runbooks.md says what to do about each.
# After a change, run: promtool test rules alerts_test.yml
#
# Most expressions drop the label "instance", so that an alert lasts through a change of leader.

groups:
  - name: simfleet
    rules:
      - alert: SimfleetDown
        expr: absent(simfleet_leader)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No replica of the dispatcher answers."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetdown

      # A standby takes over from a killed leader in about 20 s.
      - alert: SimfleetNoLeader
        expr: max(simfleet_leader) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Replicas of the dispatcher run, but none leads."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetnoleader

      - alert: SimfleetNoStandby
        expr: count(simfleet_leader) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Only one replica of the dispatcher answers."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetnostandby

      # A missing chunk job counts as a failed call of Nomad, and has an alert of its own.
      - alert: SimfleetServiceFailing
        expr: |
          sum by (service) (rate(simfleet_service_errors_total[1m])) > 0
          unless on (service) label_replace(simfleet_chunk_job_missing == 1, "service", "nomad", "", "")
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "The dispatcher's calls to {{ $labels.service }} keep failing."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetservicefailing

      - alert: SimfleetChunkJobMissing
        expr: max(simfleet_chunk_job_missing) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Nomad's job simfleet-chunk is missing or stopped, so no sim can run."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetchunkjobmissing

      - alert: SimfleetSimsFailing
        expr: sum(increase(simfleet_sims_failed_total{cause="cluster"}[15m])) >= 3
        labels:
          severity: critical
        annotations:
          summary: "Sims fail although SimC has not rejected their input."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetsimsfailing

      - alert: SimfleetStartGoalMissed
        expr: |
          max by (tier) (simfleet_longest_unserved_wait_seconds > simfleet_start_goal_seconds)
          unless on () simfleet_paused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Users of the tier {{ $labels.tier }} wait longer than its start goal."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetstartgoalmissed

      # An autoscaler has had time to boot nodes by then.
      - alert: SimfleetPoolTooSmall
        expr: max(simfleet_nodes_needed - simfleet_slots) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The pool has fewer slots than the queue needs."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetpooltoosmall

      # An autoscaler has had time to replace the node by then.
      - alert: SimfleetNodeSetAside
        expr: max by (node, reason) (simfleet_node_set_aside)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The node {{ $labels.node }} gets no work: {{ $labels.reason }}."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetnodesetaside

      - alert: SimfleetQueuePaused
        expr: max(simfleet_paused) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The queue has been left paused."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetqueuepaused

      - alert: SimfleetCertificateExpiring
        expr: min(simfleet_certificate_expiry_timestamp_seconds) - time() < 21 * 86400
        labels:
          severity: warning
        annotations:
          summary: "The API's certificate expires within three weeks, or has expired."
          runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetcertificateexpiring
