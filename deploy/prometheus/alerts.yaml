# A page is for what users feel now; a ticket can wait for the morning.
groups:
  - name: crashlab-alerts
    rules:
      - alert: CrashlabBudgetBurningFast
        expr: |
          (slo:crashlab_burn:ratio_rate1h > 14.4 and slo:crashlab_burn:ratio_rate5m > 14.4)
          or (slo:crashlab_burn:ratio_rate6h > 6 and slo:crashlab_burn:ratio_rate30m > 6)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The {{ $labels.slo }} objective's budget will be gone within days.
          runbook: docs/runbook.md#crashlabbudgetburningfast

      - alert: CrashlabBudgetBurningSlowly
        expr: slo:crashlab_burn:ratio_rate3d > 1 and slo:crashlab_burn:ratio_rate6h > 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.slo }} objective's budget will not last the month.
          runbook: docs/runbook.md#crashlabbudgetburningslowly

      - alert: CrashlabServiceDown
        expr: job:crashlab_replicas:sum == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica of {{ $labels.job }} is up.
          runbook: docs/runbook.md#crashlabservicedown

      - alert: CrashlabReplicaRestarting
        expr: |
          changes(process_start_time_seconds{job=~"crashlab-.+"}[30m]) > 2
          or resets(envoy_server_uptime{job="crashlab-envoy"}[30m]) > 2
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          runbook: docs/runbook.md#crashlabreplicarestarting

      - alert: CrashlabDatabaseDown
        expr: max(crashlab_dependency_up{dependency="database"}) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No replica of runs can reach the database.
          runbook: docs/runbook.md#crashlabdatabasedown

      - alert: CrashlabDependencyDown
        expr: crashlab_dependency_up == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has no working {{ $labels.dependency }}."
          runbook: docs/runbook.md#crashlabdependencydown

      - alert: CrashlabSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(crashlab_ledger_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One commit in a hundred takes over 250 ms.
          runbook: docs/runbook.md#crashlabslowcommits

      - alert: CrashlabRateLimitsNotShared
        expr: crashlab_rate_limit_store_up == 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, and limits rates alone."
          runbook: docs/runbook.md#crashlabratelimitsnotshared

      - alert: CrashlabShedding
        expr: sum by (service, kind) (rate(crashlab_shed_total[2m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.service }} service is full, and turns {{ $labels.kind }} away.
          runbook: docs/runbook.md#crashlabshedding

      - alert: CrashlabAnvilFailing
        expr: crashlab_anvil_up == 0 or increase(crashlab_anvil_restarts_total[15m]) > 2
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.chain }} anvil of {{ $labels.instance }} is down, or keeps dying.
          runbook: docs/runbook.md#crashlabanvilfailing

      - alert: CrashlabRunsSpoiled
        expr: sum(increase(crashlab_runs_spoiled_total[30m])) > 5
        labels: {severity: ticket}
        annotations:
          summary: Runs are ending without a score, by the lab's fault.
          runbook: docs/runbook.md#crashlabrunsspoiled
