# For `promtool test rules`: each alert fires in its trouble, and none does in a healthy pool.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy pool, with the small troubles of any day
    interval: 1m
    input_series:
      - {series: 'attestmill_partition_state{job="a", partition="0", state="restoring"}', values: 1x5 0x60}
      - {series: 'attestmill_partition_state{job="a", partition="0", state="stopped"}', values: 0x65}
      - {series: 'attestmill_broker_reachable{job="a"}', values: 1x9 0 1x55}
      - {series: 'attestmill_lag_unknown_seconds{job="a"}', values: 0x9 15 0x55}
      - {series: 'attestmill_open_transaction_seconds{job="a", partition="0"}', values: 0x9 4 0x55}
      - {series: 'attestmill_partition_lag{job="a", partition="0"}', values: 900000x3 40x62}
      - {series: 'attestmill_offsets_since_checkpoint{job="a", partition="0"}', values: 500x65}
      - {series: 'attestmill_last_checkpoint_timestamp_seconds{job="a", partition="0"}', values: 0+60x65}
      # An idle partition has no need of a checkpoint.
      - {series: 'attestmill_offsets_since_checkpoint{job="a", partition="1"}', values: 0x65}
      - {series: 'attestmill_last_checkpoint_timestamp_seconds{job="a", partition="1"}', values: 0x65}
      - {series: 'attestmill_policy_revision{job="a", partition="0"}', values: 1x9 2x56}
      - {series: 'attestmill_policy_revision{job="a", partition="1"}', values: 1x10 2x55}
      - {series: 'attestmill_policy_revision{job="another pool", partition="0"}', values: 7x65}
      - {series: 'attestmill_verdicts_total{job="a", type="assertion", outcome="accepted"}', values: 0+1000x65}
      - {series: 'attestmill_verdicts_total{job="a", type="assertion", outcome="rejected"}', values: 0+20x65}
      - {series: 'attestmill_verdicts_total{job="a", type="attestation", outcome="rejected"}', values: 0+1x65}
      - series: 'attestmill_verdicts_total{job="a", type="assertion", outcome="invalid", reason="duplicate_job"}'
        values: 0+50x65
      - {series: 'attestmill_verdict_latency_seconds_bucket{job="a", le="0.1"}', values: 0+1000x65}
      - {series: 'attestmill_verdict_latency_seconds_bucket{job="a", le="+Inf"}', values: 0+1000x65}
      - {series: 'attestmill_replies_total{job="a", result="sent"}', values: 0+1000x65}
      - {series: 'attestmill_http_requests_total{job="a", route="/attest/check", status="200"}', values: 0+1000x65}
      - {series: 'attestmill_http_requests_total{job="a", route="/attest/check", status="503"}', values: 0+1x65}
      - {series: 'attestmill_http_waiting_requests{job="a"}', values: 20x9 9000 20x55}
      - {series: 'attestmill_http_waiting_requests_max{job="a"}', values: 12288x65}
      - {series: 'attestmill_http_connections{job="a"}', values: 40x65}
      - {series: 'attestmill_replies_total{job="a", result="missing"}', values: 0x9 5x56}
      - {series: 'attestmill_verdicts_diverged_total{job="a"}', values: 0x65}
      - {series: 'attestmill_standby_state{job="a", partition="0", state="restoring"}', values: 1x5 0x60}
      - {series: 'attestmill_standby_state{job="a", partition="0", state="answering"}', values: 0x20 1x2 0x42}
      - {series: 'attestmill_standby_lag{job="a", partition="0"}', values: 900000x3 2000x62}
      # It took over once, and no job has come since.
      - {series: 'attestmill_standby_state{job="a", partition="1", state="answering"}', values: 1x65}
      - {series: 'attestmill_partition_lag{job="a", partition="1"}', values: 0x65}
      - {series: 'attestmill_apple_partitions{job="a", instance="replaced"}', values: 3x9 stale}
      - {series: 'attestmill_apple_partitions{job="a", instance="new"}', values: _x11 3x55}
      - {series: 'attestmill_apple_credentials_refused_total{job="a"}', values: 0x9 1x56}
      - {series: 'attestmill_apple_calls_total{job="a", service="receipts", status="200"}', values: 0+100x65}
      - {series: 'attestmill_apple_calls_total{job="a", service="receipts", status="404"}', values: 0+510x65}
      - {series: 'attestmill_receipts_refused_total{job="a", reason="old_key"}', values: 0+500x65}
      - {series: 'attestmill_receipts_refused_total{job="a", reason="not_found"}', values: 0+10x65}
      - {series: 'attestmill_devicecheck_results_total{job="a", outcome="ok"}', values: 0+100x65}
      - {series: 'attestmill_devicecheck_results_total{job="a", outcome="unavailable"}', values: 0+1x65}
      - {series: 'attestmill_receipts_overdue{job="a"}', values: 1000x30 0x35}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 1h, exp_samples: []}

  - name: every trouble of a pool that has workers
    interval: 1m
    input_series:
      - {series: 'attestmill_partition_state{job="a", partition="0", state="restoring"}', values: 1x420}
      - {series: 'attestmill_partition_state{job="a", partition="1", state="stopped"}', values: 1x420}
      - {series: 'attestmill_broker_reachable{job="a"}', values: 0x420}
      - {series: 'attestmill_lag_unknown_seconds{job="a"}', values: 0+60x420}
      - {series: 'attestmill_open_transaction_seconds{job="a", partition="0"}', values: 0+60x420}
      - {series: 'attestmill_partition_lag{job="a", partition="0"}', values: 0+1000x420}
      # It has never finished a checkpoint, so it has no time of one.
      - {series: 'attestmill_offsets_since_checkpoint{job="a", partition="2"}', values: 0+500x420}
      - {series: 'attestmill_policy_revision{job="a", partition="1"}', values: 1x420}
      - {series: 'attestmill_policy_revision{job="a", partition="2"}', values: 2x420}
      - {series: 'attestmill_verdicts_total{job="a", type="assertion", outcome="accepted"}', values: 0+1000x420}
      - {series: 'attestmill_verdicts_total{job="a", type="attestation", outcome="rejected"}', values: 0+20x420}
      - {series: 'attestmill_verdicts_total{job="a", outcome="invalid", reason="misrouted"}', values: 0+1x420}
      - {series: 'attestmill_verdicts_total{job="a", outcome="invalid", reason="malformed_job"}', values: 0+20x420}
      - {series: 'attestmill_verdict_latency_seconds_bucket{job="a", le="1.0"}', values: 0+950x420}
      - {series: 'attestmill_verdict_latency_seconds_bucket{job="a", le="2.5"}', values: 0+1000x420}
      - {series: 'attestmill_verdict_latency_seconds_bucket{job="a", le="+Inf"}', values: 0+1000x420}
      - {series: 'attestmill_replies_total{job="a", result="missing"}', values: 0+1x420}
      - {series: 'attestmill_verdicts_diverged_total{job="a"}', values: 1x420}
      - {series: 'attestmill_http_requests_total{job="a", route="/attest/check", status="200"}', values: 0+1000x420}
      - {series: 'attestmill_http_requests_total{job="a", route="/attest/check", status="503"}', values: 0+50x420}
      - {series: 'attestmill_http_waiting_requests{job="a"}', values: 9000x420}
      - {series: 'attestmill_http_waiting_requests_max{job="a"}', values: 12288x420}
      - {series: 'attestmill_http_connections{job="b"}', values: 40x9 stale}
      - {series: 'attestmill_standby_state{job="a", partition="1", state="answering"}', values: 1x420}
      - {series: 'attestmill_standby_state{job="a", partition="2", state="stopped"}', values: 1x420}
      - {series: 'attestmill_apple_partitions{job="b"}', values: 3x9 stale}
      - {series: 'attestmill_apple_credentials_refused_total{job="a"}', values: 0+0.2x420}
      - {series: 'attestmill_apple_calls_total{job="a", service="receipts", status="200"}', values: 0+1x420}
      - {series: 'attestmill_apple_calls_total{job="a", service="receipts", status="404"}', values: 0+10x420}
      - {series: 'attestmill_receipts_refused_total{job="a", reason="not_found"}', values: 0+10x420}
      - {series: 'attestmill_devicecheck_results_total{job="a", outcome="ok"}', values: 0+100x420}
      - {series: 'attestmill_devicecheck_results_total{job="a", outcome="unavailable"}', values: 0+10x420}
      - {series: 'attestmill_receipts_overdue{job="a"}', values: 5x420}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 7h
        exp_samples:
          - {labels: '{alertname="AttestmillPartitionStopped"}', value: 1}
          - {labels: '{alertname="AttestmillBrokerUnreachable"}', value: 1}
          - {labels: '{alertname="AttestmillLeaderSilent"}', value: 1}
          - {labels: '{alertname="AttestmillTransactionOpen"}', value: 1}
          - {labels: '{alertname="AttestmillRestoreSlow"}', value: 1}
          - {labels: '{alertname="AttestmillLagHigh"}', value: 1}
          - {labels: '{alertname="AttestmillVerdictsSlow"}', value: 1}
          - {labels: '{alertname="AttestmillCheckpointsStalled"}', value: 1}
          - {labels: '{alertname="AttestmillPolicyDiffers"}', value: 1}
          - {labels: '{alertname="AttestmillJobsMisrouted"}', value: 1}
          - {labels: '{alertname="AttestmillJobsInvalid"}', value: 1}
          - {labels: '{alertname="AttestmillRejectionsHigh"}', value: 1}
          - {labels: '{alertname="AttestmillRepliesLost"}', value: 1}
          - {labels: '{alertname="AttestmillVerdictsDiverged"}', value: 1}
          - {labels: '{alertname="AttestmillStandbyAnswering"}', value: 1}
          - {labels: '{alertname="AttestmillStandbyNotReady"}', value: 1}
          - {labels: '{alertname="AttestmillNoFront"}', value: 1}
          - {labels: '{alertname="AttestmillFrontUnavailable"}', value: 1}
          - {labels: '{alertname="AttestmillFrontCrowded"}', value: 1}
          - {labels: '{alertname="AttestmillNoGateway"}', value: 1}
          - {labels: '{alertname="AttestmillAppleRefusesCredentials"}', value: 1}
          - {labels: '{alertname="AttestmillDeviceCheckUnavailable"}', value: 1}
          - {labels: '{alertname="AttestmillReceiptsOverdue"}', value: 1}
          - {labels: '{alertname="AttestmillReceiptsRefused"}', value: 1}

  - name: the last worker goes
    interval: 1m
    input_series:
      - {series: 'attestmill_partition_state{job="a", partition="0", state="serving"}', values: 1x5 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="AttestmillNoWorkers"}', value: 1}
