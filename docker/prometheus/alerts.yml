# Each alert has a section under its name in docs/alerts.md. Sums are by `job`: give each pool a job of its own.
groups:
  - name: attestmill-workers
    rules:
      - alert: AttestmillNoWorkers
        expr: absent(attestmill_partition_state)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker holds a partition, so no job gets a verdict unless a standby answers."

      - alert: AttestmillPartitionStopped
        expr: attestmill_partition_state{state="stopped"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Partition {{ $labels.partition }} has stopped; /readyz of {{ $labels.instance }} says why."

      - alert: AttestmillBrokerUnreachable
        expr: attestmill_broker_reachable == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach a broker."

      - alert: AttestmillLeaderSilent
        expr: attestmill_lag_unknown_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: "The leader of some jobs does not answer {{ $labels.instance }}, so its lag is unknown."

      - alert: AttestmillTransactionOpen
        expr: attestmill_open_transaction_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: "Jobs of partition {{ $labels.partition }} wait behind a backend's open transaction."

      - alert: AttestmillRestoreSlow
        expr: attestmill_partition_state{state="restoring"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} has been restoring for 10 minutes, and its jobs wait."

      - alert: AttestmillLagHigh
        expr: sum by (job) (attestmill_partition_lag) > 100000
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanize }} jobs wait for a verdict."

      - alert: AttestmillVerdictsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(attestmill_verdict_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One verdict in a hundred takes over a second."

      - alert: AttestmillCheckpointsStalled
        expr: |
          attestmill_offsets_since_checkpoint > 0
          unless time() - attestmill_last_checkpoint_timestamp_seconds < 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} decides jobs and finishes no checkpoint."

      - alert: AttestmillPolicyDiffers
        expr: max by (job) (attestmill_policy_revision) != min by (job) (attestmill_policy_revision)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Partitions judge by different revisions of the policy."

      - alert: AttestmillJobsMisrouted
        expr: sum by (job) (rate(attestmill_verdicts_total{reason="misrouted"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A backend sends jobs to the wrong partitions."

      - alert: AttestmillJobsInvalid
        expr: |
          sum by (job) (rate(attestmill_verdicts_total{outcome="invalid", reason!~"duplicate_job|misrouted"}[5m]))
          / sum by (job) (rate(attestmill_verdicts_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs are a backend's mistake."

      - alert: AttestmillRejectionsHigh
        expr: |
          sum by (job, type) (rate(attestmill_verdicts_total{outcome="rejected", type=~"attestation|assertion|receipt"}[10m]))
          / sum by (job, type) (rate(attestmill_verdicts_total[10m])) > 0.1
          and sum by (job, type) (increase(attestmill_verdicts_total[10m])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.type }} jobs are rejected."

      - alert: AttestmillRepliesLost
        expr: sum by (job, result) (rate(attestmill_replies_total{result!="sent"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Copies for reply topics end as {{ $labels.result }}, so backends wait in vain."

  - name: attestmill-standbys
    rules:
      - alert: AttestmillVerdictsDiverged
        # Not a rate, which would miss a difference that came before the first scrape.
        expr: attestmill_verdicts_diverged_total > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} and another worker have given one job two verdicts."

      - alert: AttestmillStandbyAnswering
        # With no jobs, a standby that has taken over has no way to learn that the owner is back.
        expr: |
          attestmill_standby_state{state="answering"} == 1
          unless on (job, partition) attestmill_partition_lag == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} has no owner that keeps up, and rests on its standby."

      - alert: AttestmillStandbyNotReady
        expr: attestmill_standby_state{state=~"restoring|catching_up|stopped"} == 1 or attestmill_standby_lag > 20000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The standby of partition {{ $labels.partition }} could not take over at once."

  - name: attestmill-front
    rules:
      - alert: AttestmillNoFront
        expr: |
          count by (job) (last_over_time(attestmill_http_connections[1d]))
          unless count by (job) (attestmill_http_connections)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No HTTP front is running, though one was today."

      - alert: AttestmillFrontUnavailable
        expr: |
          sum by (job) (rate(attestmill_http_requests_total{status="503"}[5m]))
          / sum by (job) (rate(attestmill_http_requests_total{route!="/attest/challenge"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests get no verdict."

      - alert: AttestmillFrontCrowded
        expr: attestmill_http_waiting_requests / attestmill_http_waiting_requests_max > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds over half of the requests that may wait."

  - name: attestmill-gateway
    rules:
      - alert: AttestmillNoGateway
        expr: |
          count by (job) (last_over_time(attestmill_apple_partitions[1d]))
          unless count by (job) (attestmill_apple_partitions)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A gateway ran within the last day, and none runs now."

      - alert: AttestmillAppleRefusesCredentials
        expr: sum by (job) (increase(attestmill_apple_credentials_refused_total[15m])) > 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Apple refuses the gateway's key."

      - alert: AttestmillDeviceCheckUnavailable
        expr: |
          sum by (job) (rate(attestmill_devicecheck_results_total{outcome="unavailable"}[5m]))
          / sum by (job) (rate(attestmill_devicecheck_results_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of DeviceCheck requests get no answer from Apple."

      - alert: AttestmillReceiptsOverdue
        expr: sum by (job) (attestmill_receipts_overdue) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} receipts have been due for over an hour, so risk metrics grow stale."

      - alert: AttestmillReceiptsRefused
        expr: |
          sum by (job) (increase(attestmill_receipts_refused_total{reason!="old_key"}[1h])) > 100
          and sum by (job) (rate(attestmill_receipts_refused_total{reason!="old_key"}[1h]))
          > sum by (job) (rate(attestmill_apple_calls_total{service="receipts", status=~"200|304"}[1h]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Apple refuses most receipts, and not for their keys' age."
