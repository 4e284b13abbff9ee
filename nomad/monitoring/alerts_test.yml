# Run with: promtool test rules alerts_test.yml
# Each series has one value a minute.

rule_files:
  - alerts.yml

tests:
  - name: both replicas go
    interval: 1m
    input_series:
      - series: simfleet_leader{instance="a"}
        values: 1x4 stale
      - series: simfleet_leader{instance="b"}
        values: 0x9 stale
    alert_rule_test:
      - alertname: SimfleetDown
        eval_time: 9m
        exp_alerts: []
      - alertname: SimfleetDown
        eval_time: 11m
        exp_alerts: []
      - alertname: SimfleetDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No replica of the dispatcher answers."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetdown

  - name: a change of leader is quiet, and then nobody leads
    interval: 1m
    input_series:
      - series: simfleet_leader{instance="a"}
        values: 1 1 0x10
      - series: simfleet_leader{instance="b"}
        values: 0 0 0 1 1 1 0x6
    alert_rule_test:
      - alertname: SimfleetNoLeader
        eval_time: 2m
        exp_alerts: []
      - alertname: SimfleetNoLeader
        eval_time: 3m
        exp_alerts: []
      - alertname: SimfleetNoLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Replicas of the dispatcher run, but none leads."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetnoleader

  - name: the standby goes
    interval: 1m
    input_series:
      - series: simfleet_leader{instance="a"}
        values: 1x40
      - series: simfleet_leader{instance="b"}
        values: 0x14 stale
    alert_rule_test:
      - alertname: SimfleetNoStandby
        eval_time: 14m
        exp_alerts: []
      - alertname: SimfleetNoStandby
        eval_time: 20m
        exp_alerts: []
      - alertname: SimfleetNoStandby
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Only one replica of the dispatcher answers."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetnostandby

  - name: a burst of errors is quiet, and an outage is not
    interval: 1m
    input_series:
      - series: simfleet_service_errors_total{instance="a", service="s3"}
        values: 0 0 40x5 60+20x10
      - series: simfleet_service_errors_total{instance="a", service="nomad"}
        values: 3x20
    alert_rule_test:
      - alertname: SimfleetServiceFailing
        eval_time: 5m
        exp_alerts: []
      - alertname: SimfleetServiceFailing
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, service: s3}
            exp_annotations:
              summary: "The dispatcher's calls to s3 keep failing."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetservicefailing

  - name: a missing chunk job hides only Nomad
    interval: 1m
    input_series:
      - series: simfleet_service_errors_total{instance="a", service="s3"}
        values: 0+20x10
      - series: simfleet_service_errors_total{instance="a", service="nomad"}
        values: 0+20x10
      - series: simfleet_chunk_job_missing{instance="a"}
        values: 1x10
    alert_rule_test:
      - alertname: SimfleetServiceFailing
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, service: s3}
            exp_annotations:
              summary: "The dispatcher's calls to s3 keep failing."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetservicefailing

  - name: the job goes
    interval: 1m
    input_series:
      - series: simfleet_chunk_job_missing{instance="a"}
        values: 0x4 1x5
    alert_rule_test:
      - alertname: SimfleetChunkJobMissing
        eval_time: 4m
        exp_alerts: []
      - alertname: SimfleetChunkJobMissing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Nomad's job simfleet-chunk is missing or stopped, so no sim can run."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetchunkjobmissing

  - name: bad inputs and one crash are quiet, and three are not
    interval: 1m
    input_series:
      - series: simfleet_sims_failed_total{instance="a", cause="input"}
        values: 0+50x40
      - series: simfleet_sims_failed_total{instance="a", cause="cluster"}
        values: 0x4 1x9 2 3x25
    alert_rule_test:
      - alertname: SimfleetSimsFailing
        eval_time: 14m
        exp_alerts: []
      - alertname: SimfleetSimsFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Sims fail although SimC has not rejected their input."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetsimsfailing
      - alertname: SimfleetSimsFailing
        eval_time: 35m
        exp_alerts: []

  - name: each tier has its own goal
    interval: 1m
    input_series:
      - series: simfleet_longest_unserved_wait_seconds{instance="a", tier="premium"}
        values: 90x10
      - series: simfleet_start_goal_seconds{instance="a", tier="premium"}
        values: 10x10
      - series: simfleet_longest_unserved_wait_seconds{instance="a", tier="public"}
        values: 90x10
      - series: simfleet_start_goal_seconds{instance="a", tier="public"}
        values: 240x10
      - series: simfleet_paused{instance="a"}
        values: 0x10
    alert_rule_test:
      - alertname: SimfleetStartGoalMissed
        eval_time: 4m
        exp_alerts: []
      - alertname: SimfleetStartGoalMissed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, tier: premium}
            exp_annotations:
              summary: "Users of the tier premium wait longer than its start goal."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetstartgoalmissed

  - name: a paused queue misses no goal
    interval: 1m
    input_series:
      - series: simfleet_longest_unserved_wait_seconds{instance="a", tier="premium"}
        values: 90x10
      - series: simfleet_start_goal_seconds{instance="a", tier="premium"}
        values: 10x10
      - series: simfleet_paused{instance="a"}
        values: 1x10
    alert_rule_test:
      - alertname: SimfleetStartGoalMissed
        eval_time: 9m
        exp_alerts: []

  - name: a scale-out is quiet, and a shortage lasts through a change of leader
    interval: 1m
    input_series:
      - series: simfleet_nodes_needed{instance="a"}
        values: 20x9 50x9 stale
      - series: simfleet_slots{instance="a"}
        values: 0x4 20x14 stale
      - series: simfleet_nodes_needed{instance="b"}
        values: _x20 50x10
      - series: simfleet_slots{instance="b"}
        values: _x20 20x10
    alert_rule_test:
      - alertname: SimfleetPoolTooSmall
        eval_time: 16m
        exp_alerts: []
      - alertname: SimfleetPoolTooSmall
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The pool has fewer slots than the queue needs."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetpooltoosmall

  - name: one node is replaced, and one is not
    interval: 1m
    input_series:
      - series: simfleet_node_set_aside{instance="a", node="spot-1", job_id="x", reason="SimC does not start"}
        values: 1x20
      - series: simfleet_node_set_aside{instance="a", node="spot-2", job_id="y", reason="SimC does not start"}
        values: 1x5 stale
    alert_rule_test:
      - alertname: SimfleetNodeSetAside
        eval_time: 14m
        exp_alerts: []
      - alertname: SimfleetNodeSetAside
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, node: spot-1, reason: SimC does not start}
            exp_annotations:
              summary: "The node spot-1 gets no work: SimC does not start."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetnodesetaside

  - name: a rollout is quiet, and a forgotten pause is not
    interval: 1m
    input_series:
      - series: simfleet_paused{instance="a"}
        values: 1x19 0x4 1x40
    alert_rule_test:
      - alertname: SimfleetQueuePaused
        eval_time: 35m
        exp_alerts: []
      - alertname: SimfleetQueuePaused
        eval_time: 56m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The queue has been left paused."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetqueuepaused

  - name: three weeks and ten minutes are left at first
    interval: 1m
    input_series:
      - series: simfleet_certificate_expiry_timestamp_seconds{instance="a"}
        values: 1815000x20
    alert_rule_test:
      - alertname: SimfleetCertificateExpiring
        eval_time: 9m
        exp_alerts: []
      - alertname: SimfleetCertificateExpiring
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The API's certificate expires within three weeks, or has expired."
              runbook_url: https://github.com/simfleet/simfleet/blob/main/docs/runbooks.md#simfleetcertificateexpiring
