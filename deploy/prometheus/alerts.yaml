# A page is for what users feel now; a ticket can wait for the morning.
# Links need the external label `runbook`: the address at which you keep docs/runbook.md.
groups:
  - name: crashlab-alerts
    rules:
      # One outage makes one page. This one names a single objective, and gives way to a page that
      # names a cause, until that outage has left the 30-minute window.
      - alert: CrashlabBudgetBurningFast
        expr: |
          (
            slo:crashlab_burn:fast{slo="availability"}
            or on () slo:crashlab_burn:fast{slo="latency"}
            or on () slo:crashlab_burn:fast
          )
          unless on () max_over_time(ALERTS{alertname=~"Crashlab(ServiceDown|DatabaseDown|DiskFull)", alertstate="firing"}[35m])
        for: 3m
        labels: {severity: page}
        annotations:
          summary: The {{ $labels.slo }} objective's budget will be gone within days.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabbudgetburningfast"

      - alert: CrashlabBudgetBurningSlowly
        expr: slo:crashlab_burn:ratio_rate3d > 1 and slo:crashlab_burn:ratio_rate6h > 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.slo }} objective's budget will not last the month.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabbudgetburningslowly"

      - alert: CrashlabServiceDown
        expr: min(job:crashlab_replicas:sum) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: >-
            No replica is up of:{{ range query "job:crashlab_replicas:sum == 0" | sortByLabel "job" }}
            {{ .Labels.job }}{{ end }}
          runbook_url: "{{ $externalLabels.runbook }}#crashlabservicedown"

      - alert: CrashlabReplicaRestarting
        expr: |
          changes(process_start_time_seconds{job=~"crashlab-.+"}[30m]) > 2
          or resets(envoy_server_uptime{job="crashlab-envoy"}[30m]) > 2
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          runbook_url: "{{ $externalLabels.runbook }}#crashlabreplicarestarting"

      - alert: CrashlabDatabaseDown
        expr: max(crashlab_dependency_up{dependency="database"}) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No replica of runs can reach the database.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabdatabasedown"

      - alert: CrashlabDiskFull
        expr: min(crashlab_dependency_up{dependency="disk"}) == 0 unless on () ALERTS{alertname="CrashlabDatabaseDown"}
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The ledger's disk is full, so no call can be recorded.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabdiskfull"

      - alert: CrashlabCertificateExpiring
        expr: |
          (crashlab_certificate_expiry_timestamp_seconds - time()) / 86400 < 14
          or envoy_server_days_until_first_cert_expiring{job="crashlab-envoy"} < 14
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A certificate of {{ $labels.instance }} runs out within two weeks.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabcertificateexpiring"

      - alert: CrashlabDependencyDown
        expr: crashlab_dependency_up == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has no working {{ $labels.dependency }}."
          runbook_url: "{{ $externalLabels.runbook }}#crashlabdependencydown"

      - alert: CrashlabPolicyNotReloaded
        expr: crashlab_policy_files_ok == 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot use its policy files, and enforces the last good ones."
          runbook_url: "{{ $externalLabels.runbook }}#crashlabpolicynotreloaded"

      - alert: CrashlabSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(crashlab_ledger_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One commit in a hundred takes over 250 ms.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabslowcommits"

      - alert: CrashlabRateLimitsNotShared
        expr: crashlab_rate_limit_store_up == 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, and limits rates alone."
          runbook_url: "{{ $externalLabels.runbook }}#crashlabratelimitsnotshared"

      - alert: CrashlabShedding
        expr: sum by (service, kind) (rate(crashlab_shed_total[2m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.service }} service is full, and turns {{ $labels.kind }} away.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabshedding"

      - alert: CrashlabAnvilFailing
        expr: crashlab_anvil_up == 0 or increase(crashlab_anvil_restarts_total[15m]) > 2
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.chain }} anvil of {{ $labels.instance }} is down, or keeps dying.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabanvilfailing"

      - alert: CrashlabRunsSpoiled
        expr: sum(increase(crashlab_runs_spoiled_total[30m])) > 5
        labels: {severity: ticket}
        annotations:
          summary: Runs are ending without a score, by the lab's fault.
          runbook_url: "{{ $externalLabels.runbook }}#crashlabrunsspoiled"
