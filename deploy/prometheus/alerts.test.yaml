# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [slos.yaml, alerts.yaml]
evaluation_interval: 1m
group_eval_order: [crashlab-slos, crashlab-alerts]

tests:
  - name: an outage pages within minutes, and the page ends after it
    interval: 1m
    external_labels: &site {runbook: "https://docs.example.com/runbook.md"}
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'envoy_http_downstream_rq_total{job="crashlab-envoy", envoy_http_conn_manager_prefix="public"}'
        values: 0+1000x180
      - series: 'envoy_cluster_upstream_rq{job="crashlab-envoy", envoy_cluster_name="gateway", envoy_response_code="503"}'
        values: 0x60 0+200x10 2000x108
    alert_rule_test:
      - {eval_time: 60m, alertname: CrashlabBudgetBurningFast}
      - eval_time: 72m
        alertname: CrashlabBudgetBurningFast
        exp_alerts:
          - exp_labels: {severity: page, slo: availability}
            exp_annotations:
              summary: The availability objective's budget will be gone within days.
              runbook_url: https://docs.example.com/runbook.md#crashlabbudgetburningfast
      - {eval_time: 110m, alertname: CrashlabBudgetBurningFast}

  - name: staged timeouts and callers' mistakes burn nothing
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'envoy_http_downstream_rq_total{job="crashlab-envoy", envoy_http_conn_manager_prefix="public"}'
        values: 0+1000x90
      - series: 'envoy_cluster_upstream_rq{job="crashlab-envoy", envoy_cluster_name="gateway", envoy_response_code="504"}'
        values: 0+300x90
      - series: 'envoy_cluster_upstream_rq{job="crashlab-envoy", envoy_cluster_name="gateway", envoy_response_code="429"}'
        values: 0+300x90
    alert_rule_test:
      - {eval_time: 90m, alertname: CrashlabBudgetBurningFast}
      - {eval_time: 90m, alertname: CrashlabBudgetBurningSlowly}

  - name: a trickle of errors makes a ticket and no page
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'envoy_http_downstream_rq_total{job="crashlab-envoy", envoy_http_conn_manager_prefix="public"}'
        values: 0+1000x90
      - series: 'envoy_cluster_upstream_rq{job="crashlab-envoy", envoy_cluster_name="gateway", envoy_response_code="500"}'
        values: 0+2x90
    alert_rule_test:
      - {eval_time: 90m, alertname: CrashlabBudgetBurningFast}
      - eval_time: 90m
        alertname: CrashlabBudgetBurningSlowly
        exp_alerts:
          - exp_labels: {severity: ticket, slo: availability}
            exp_annotations:
              summary: The availability objective's budget will not last the month.
              runbook_url: https://docs.example.com/runbook.md#crashlabbudgetburningslowly

  - name: slow calls burn the latency budget
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'crashlab_http_request_duration_seconds_count{route="/v1/runs/{runId}/swap"}'
        values: 0+100x20
      - series: 'crashlab_http_request_duration_seconds_bucket{route="/v1/runs/{runId}/swap", le="0.25"}'
        values: 0+80x20
    alert_rule_test:
      - eval_time: 10m
        alertname: CrashlabBudgetBurningFast
        exp_alerts:
          - exp_labels: {severity: page, slo: latency}
            exp_annotations:
              summary: The latency objective's budget will be gone within days.
              runbook_url: https://docs.example.com/runbook.md#crashlabbudgetburningfast

  - name: a quick failure is no good decision
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'crashlab_rpc_duration_seconds_count{service="PolicyService", method="CheckTransaction", code="UNAVAILABLE"}'
        values: 0+100x20
      - series: 'crashlab_rpc_duration_seconds_bucket{service="PolicyService", method="CheckTransaction", code="UNAVAILABLE", le="0.025"}'
        values: 0+100x20
    alert_rule_test:
      - eval_time: 10m
        alertname: CrashlabBudgetBurningFast
        exp_alerts:
          - exp_labels: {severity: page, slo: decisions}
            exp_annotations:
              summary: The decisions objective's budget will be gone within days.
              runbook_url: https://docs.example.com/runbook.md#crashlabbudgetburningfast

  - name: a caller's mistake is one
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'crashlab_rpc_duration_seconds_count{service="PolicyService", method="CheckSwap", code="INVALID_ARGUMENT"}'
        values: 0+100x20
      - series: 'crashlab_rpc_duration_seconds_bucket{service="PolicyService", method="CheckSwap", code="INVALID_ARGUMENT", le="0.025"}'
        values: 0+100x20
    alert_rule_test:
      - {eval_time: 10m, alertname: CrashlabBudgetBurningFast}

  - name: a service is down when its last replica fails, or when it has no pod
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'up{job="crashlab-envoy", instance="envoy-0"}'
        values: 1x20
      - series: 'up{job="crashlab-gateway", instance="gateway-0"}'
        values: 1x20
      - series: 'up{job="crashlab-gateway", instance="gateway-1"}'
        values: 0x20
      - series: 'up{job="crashlab-runs", instance="runs-0"}'
        values: 1x20
      - series: 'up{job="crashlab-market", instance="market-0"}'
        values: 1x5 0x15
    alert_rule_test:
      - {eval_time: 1m, alertname: CrashlabServiceDown}
      - eval_time: 10m
        alertname: CrashlabServiceDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: "No replica is up of: crashlab-market crashlab-policy"
              runbook_url: https://docs.example.com/runbook.md#crashlabservicedown

  - name: the policy alone misses no other service
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
    alert_rule_test:
      - {eval_time: 10m, alertname: CrashlabServiceDown}

  - name: a batch may take longer than one decision
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'crashlab_rpc_duration_seconds_count{service="PolicyService", method="CheckSwaps", code="OK"}'
        values: 0+100x20
      - series: 'crashlab_rpc_duration_seconds_bucket{service="PolicyService", method="CheckSwaps", code="OK", le="0.25"}'
        values: 0+100x20
    alert_rule_test:
      - {eval_time: 10m, alertname: CrashlabBudgetBurningFast}

  - name: an authorization may take longer than a check, but its node may not fail
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'crashlab_rpc_duration_seconds_count{service="PolicyService", method="Authorize", code="OK"}'
        values: 0+100x40
      - series: 'crashlab_rpc_duration_seconds_bucket{service="PolicyService", method="Authorize", code="OK", le="2.5"}'
        values: 0+100x40
      - {series: crashlab_policy_node_failures_total, values: 0x15 0+100x25}
    alert_rule_test:
      - {eval_time: 14m, alertname: CrashlabBudgetBurningFast}
      - eval_time: 30m
        alertname: CrashlabBudgetBurningFast
        exp_alerts:
          - exp_labels: {severity: page, slo: authorizations}
            exp_annotations:
              summary: The authorizations objective's budget will be gone within days.
              runbook_url: https://docs.example.com/runbook.md#crashlabbudgetburningfast

  - name: a policy file with a mistake
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'crashlab_policy_files_ok{instance="policy-0"}', values: 1x5 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: CrashlabPolicyNotReloaded}
      - eval_time: 10m
        alertname: CrashlabPolicyNotReloaded
        exp_alerts:
          - exp_labels: {severity: ticket, instance: policy-0}
            exp_annotations:
              summary: policy-0 cannot use its policy files, and enforces the last good ones.
              runbook_url: https://docs.example.com/runbook.md#crashlabpolicynotreloaded

  - name: a full disk burns two budgets, and makes one page, during it and after
    interval: 1m
    external_labels: *site
    input_series:
      - {series: 'up{job="crashlab-policy"}', values: 1x180}
      - series: 'crashlab_dependency_up{instance="runs-0", dependency="disk"}'
        values: 1x60 0x19 1x100
      - series: 'envoy_http_downstream_rq_total{job="crashlab-envoy", envoy_http_conn_manager_prefix="public"}'
        values: 0+1000x180
      - series: 'envoy_cluster_upstream_rq{job="crashlab-envoy", envoy_cluster_name="gateway", envoy_response_code="503"}'
        values: 0x60 1000+1000x19 20000x100
      - series: 'crashlab_http_request_duration_seconds_count{route="/v1/runs/{runId}/swap"}'
        values: 0+100x180
      - series: 'crashlab_http_request_duration_seconds_bucket{route="/v1/runs/{runId}/swap", le="0.25"}'
        values: 0+100x60 6000x19 6100+100x100
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{severity="page", alertstate="firing"}[3h]))
        eval_time: 3h
        exp_samples: [{labels: '{alertname="CrashlabDiskFull"}', value: 1}]
    alert_rule_test:
      - eval_time: 65m
        alertname: CrashlabDiskFull
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: The ledger's disk is full, so no call can be recorded.
              runbook_url: https://docs.example.com/runbook.md#crashlabdiskfull

  - name: two certificates are about to run out, and a third is not
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_certificate_expiry_timestamp_seconds{instance="runs-0", file="--tls-cert-file"}'
        values: 1000000x20
      - series: 'crashlab_certificate_expiry_timestamp_seconds{instance="runs-0", file="--tls-ca-file"}'
        values: 2000000x20
      - series: 'envoy_server_days_until_first_cert_expiring{job="crashlab-envoy", instance="envoy-0"}'
        values: 3x20
    alert_rule_test:
      - eval_time: 15m
        alertname: CrashlabCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: ticket, instance: runs-0, file: --tls-cert-file}
            exp_annotations:
              summary: A certificate of runs-0 runs out within two weeks.
              runbook_url: https://docs.example.com/runbook.md#crashlabcertificateexpiring
          - exp_labels: {severity: ticket, instance: envoy-0, job: crashlab-envoy}
            exp_annotations:
              summary: A certificate of envoy-0 runs out within two weeks.
              runbook_url: https://docs.example.com/runbook.md#crashlabcertificateexpiring

  - name: one restart is no crash loop
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'process_start_time_seconds{job="crashlab-runs", instance="runs-0"}'
        values: 1x5 2x5 3x5 4x5
      - series: 'envoy_server_uptime{job="crashlab-envoy", instance="envoy-0"}'
        values: 0+60x5 0+60x5 0+60x5 0+60x5
    alert_rule_test:
      - {eval_time: 10m, alertname: CrashlabReplicaRestarting}
      - eval_time: 20m
        alertname: CrashlabReplicaRestarting
        exp_alerts:
          - exp_labels: {severity: ticket, job: crashlab-runs, instance: runs-0}
            exp_annotations:
              summary: runs-0 keeps restarting.
              runbook_url: https://docs.example.com/runbook.md#crashlabreplicarestarting
          - exp_labels: {severity: ticket, job: crashlab-envoy, instance: envoy-0}
            exp_annotations:
              summary: envoy-0 keeps restarting.
              runbook_url: https://docs.example.com/runbook.md#crashlabreplicarestarting

  - name: one replica without the database is a ticket, and all of them a page
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_dependency_up{instance="runs-0", dependency="database"}'
        values: 0x20
      - series: 'crashlab_dependency_up{instance="runs-1", dependency="database"}'
        values: 1x15 0x5
    alert_rule_test:
      - {eval_time: 5m, alertname: CrashlabDependencyDown}
      - eval_time: 15m
        alertname: CrashlabDependencyDown
        exp_alerts:
          - exp_labels: {severity: ticket, instance: runs-0, dependency: database}
            exp_annotations:
              summary: runs-0 has no working database.
              runbook_url: https://docs.example.com/runbook.md#crashlabdependencydown
      - {eval_time: 15m, alertname: CrashlabDatabaseDown}
      - eval_time: 18m
        alertname: CrashlabDatabaseDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No replica of runs can reach the database.
              runbook_url: https://docs.example.com/runbook.md#crashlabdatabasedown

  - name: commits turn slow
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_ledger_commit_duration_seconds_bucket{le="0.1"}'
        values: 0+100x15 1590+90x20
      - series: 'crashlab_ledger_commit_duration_seconds_bucket{le="1.0"}'
        values: 0+100x36
      - series: 'crashlab_ledger_commit_duration_seconds_bucket{le="+Inf"}'
        values: 0+100x36
    alert_rule_test:
      - {eval_time: 15m, alertname: CrashlabSlowCommits}
      - eval_time: 30m
        alertname: CrashlabSlowCommits
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: One commit in a hundred takes over 250 ms.
              runbook_url: https://docs.example.com/runbook.md#crashlabslowcommits

  - name: Redis blinks, and later stays down
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_rate_limit_store_up{instance="gateway-0"}'
        values: 1 0 1 1 0x5
    alert_rule_test:
      - {eval_time: 1m, alertname: CrashlabRateLimitsNotShared}
      - eval_time: 7m
        alertname: CrashlabRateLimitsNotShared
        exp_alerts:
          - exp_labels: {severity: ticket, instance: gateway-0}
            exp_annotations:
              summary: gateway-0 cannot use Redis, and limits rates alone.
              runbook_url: https://docs.example.com/runbook.md#crashlabratelimitsnotshared

  - name: a burst is shed quietly, and lasting overload is not
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_shed_total{service="runs", kind="calls"}'
        values: 0 50x10 60+10x10
    alert_rule_test:
      - {eval_time: 6m, alertname: CrashlabShedding}
      - eval_time: 20m
        alertname: CrashlabShedding
        exp_alerts:
          - exp_labels: {severity: ticket, service: runs, kind: calls}
            exp_annotations:
              summary: The runs service is full, and turns calls away.
              runbook_url: https://docs.example.com/runbook.md#crashlabshedding

  - name: an anvil stays down, another keeps dying, and a third died once
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_anvil_up{instance="market-0", chain="fork"}'
        values: 0x15
      - series: 'crashlab_anvil_restarts_total{instance="market-1", chain="replica"}'
        values: 0+1x15
      - series: 'crashlab_anvil_restarts_total{instance="market-2", chain="replica"}'
        values: 0x5 1x10
    alert_rule_test:
      - eval_time: 15m
        alertname: CrashlabAnvilFailing
        exp_alerts:
          - exp_labels: {severity: ticket, instance: market-0, chain: fork}
            exp_annotations:
              summary: The fork anvil of market-0 is down, or keeps dying.
              runbook_url: https://docs.example.com/runbook.md#crashlabanvilfailing
          - exp_labels: {severity: ticket, instance: market-1, chain: replica}
            exp_annotations:
              summary: The replica anvil of market-1 is down, or keeps dying.
              runbook_url: https://docs.example.com/runbook.md#crashlabanvilfailing

  - name: runs are spoiled
    interval: 1m
    external_labels: *site
    input_series:
      - series: 'crashlab_runs_spoiled_total'
        values: 0x10 1x10 2+1x10
    alert_rule_test:
      - {eval_time: 20m, alertname: CrashlabRunsSpoiled}
      - eval_time: 30m
        alertname: CrashlabRunsSpoiled
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Runs are ending without a score, by the lab's fault.
              runbook_url: https://docs.example.com/runbook.md#crashlabrunsspoiled
